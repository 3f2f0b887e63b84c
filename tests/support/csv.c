#include "support/csv.h"

#include "support/check.h"

#include <stdlib.h>
#include <string.h>

static const char *next_line(const char *line)
{
    return line + strcspn(line, "\n") + 1;
}

static const char *cell_in(const char *csv, const char *line, const char *key)
{
    static char cell[256];
    for (size_t size;
         size = strcspn(csv, ",\n"), size != strlen(key) || memcmp(csv, key, size) != 0;
         csv += size + 1) {
        if (csv[size] != ',')
            fail_msg("no column %s", key);
        line += strcspn(line, ",") + 1;
    }
    snprintf(cell, sizeof cell, "%.*s", (int)strcspn(line, ",\n"), line);
    return cell;
}

size_t csv_rows(const char *csv)
{
    size_t rows = 0;
    while (*(csv = next_line(csv)))
        rows++;
    return rows;
}

const char *csv_cell(const char *csv, size_t row, const char *key)
{
    const char *line = next_line(csv);
    assert_true(row < csv_rows(csv));
    while (row--)
        line = next_line(line);
    return cell_in(csv, line, key);
}

int64_t csv_number(const char *csv, size_t row, const char *key)
{
    const char *cell = csv_cell(csv, row, key);
    return *cell ? strtoll(cell, NULL, 10) : -1;
}

int64_t csv_sum(const char *csv, const char *key)
{
    int64_t sum = 0;
    for (const char *line = next_line(csv); *line; line = next_line(line))
        sum += strtoll(cell_in(csv, line, key), NULL, 10);
    return sum;
}
