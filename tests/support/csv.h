/* Reading the CSV of a report, where no cell is quoted. Rows count from 0, below the header. */
#ifndef WW_TESTS_CSV_H
#define WW_TESTS_CSV_H

#include <stddef.h>
#include <stdint.h>

size_t csv_rows(const char *csv);
/* The text is static. */
const char *csv_cell(const char *csv, size_t row, const char *key);
/* -1 for null. */
int64_t csv_number(const char *csv, size_t row, const char *key);
/* Over all rows; null counts as 0. */
int64_t csv_sum(const char *csv, const char *key);

#endif
