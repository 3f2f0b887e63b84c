/* The shape of a statement: its text with `?` for each literal, and without comments. */
#ifndef WW_LIVE_LABELS_SQL_H
#define WW_LIVE_LABELS_SQL_H

#include "live/labels/protocol.h"

enum ww_sql_dialect { WW_POSTGRES, WW_MYSQL };

/* Fills `shape`, of WW_LABEL_SIZE. It is empty unless the text begins as a statement does. `size`
 * is at most WW_TURN_WINDOW, and `is_cut` says that the text went on. */
void ww_shape_sql(const uint8_t *text, size_t size, bool is_cut, enum ww_sql_dialect dialect,
                  char *shape);

/* Labels a turn that only prepares a statement of that shape. */
void ww_label_preparation(const struct ww_turn_start *turn, const char *shape);
/* Labels a turn that executes the statement of that name. `shown` stands for one that is not known.
 */
void ww_label_execution(const struct ww_turn_start *turn, const void *name, size_t size,
                        const char *shown);

#endif
