/* `whywait dump -p PID` for a program's own watchdog. */
#include "api/arguments.h"
#include "base/system.h"

#include <inttypes.h>

struct ww_error *ww_dump_threads(int32_t pid, FILE *stream)
{
    char number[16];
    struct ww_query *query;
    WW_REQUIRE(stream);
    snprintf(number, sizeof number, "%" PRId32, pid ? pid : ww_own_pid());
    WW_TRY(ww_query_create("dump", &query));
    struct ww_error *error = ww_query_set(query, "pid", number);
    if (!error)
        error = ww_query_write(query, stream, 0);
    ww_query_destroy(query);
    return error;
}
