/* The tables `request` and `call`. They share their numbers, which are those of the turns. */
#include "explain/incident/endpoints.h"
#include "explain/role/requests.h"
#include "export/database_parts.h"

static void insert_request(struct ww_filler *filler, struct ww_waits *waits,
                           const struct ww_request *request)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_turn *turn = ww_timeline_turn(timeline, request->number);
    struct ww_endpoint endpoint = ww_endpoint_of(timeline, request);
    ww_sql_insert(
        filler, WW_SQL_REQUEST,
        (struct ww_value[]){
            ww_integer(request->number), ww_integer(request->extent.start),
            ww_integer(request->extent.end), ww_integer(ww_window_length(request->extent)),
            WW_SQL_WHO(filler, ww_timeline_thread_if(timeline, request->thread)),
            ww_integer_if(endpoint.port, endpoint.port),
            ww_string(ww_timeline_text(timeline, endpoint.path)),
            ww_string(ww_timeline_text(timeline, endpoint.label)), ww_integer(request->queued_ns),
            ww_integer(request->is_open), ww_integer(ww_count_calls(waits, request->number)),
            ww_integer(ww_turn_connection(timeline, turn)->object),
            ww_integer((turn->flags & WW_TURN_OVERLAPS) != 0)});
}

/* Null unless that turn has a row in `request`. */
static struct ww_value request_cell(struct ww_waits *waits, uint32_t number)
{
    struct ww_request request;
    return ww_integer_if(number && ww_request_of_turn(waits, number, &request), number);
}

static void insert_call(struct ww_filler *filler, struct ww_waits *waits, uint32_t number)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_turn *call = ww_timeline_turn(timeline, number);
    if ((call->flags & (WW_TURN_IS_CALL | WW_TURN_IS_PLUMBING)) != WW_TURN_IS_CALL ||
        call->end < timeline->window.start || call->start > timeline->window.end)
        return;
    const struct ww_connection *connection = ww_turn_connection(timeline, call);
    ww_sql_insert(
        filler, WW_SQL_CALL,
        (struct ww_value[]){
            ww_integer(number), ww_integer(call->start), ww_integer(call->end),
            ww_integer(call->end - call->start),
            WW_SQL_WHO(filler, ww_timeline_thread_if(timeline, call->writer)),
            ww_integer_if(connection->port, connection->port),
            ww_string(ww_timeline_text(timeline, call->label)),
            ww_integer((call->flags & WW_TURN_IS_OPEN) != 0), ww_integer(connection->object),
            request_cell(waits, ww_owner_of(waits, number).request),
            request_cell(waits, call->peer), ww_integer(ww_owner_is_guessed(waits, number))});
}

void ww_sql_fill_requests(struct ww_filler *filler, struct ww_waits *waits)
{
    for (uint32_t number = 1; number < waits->timeline->turn_indices.count && !filler->error;
         number++) {
        struct ww_request request;
        if (filler->inserts[WW_SQL_REQUEST] && ww_request_of_turn(waits, number, &request))
            insert_request(filler, waits, &request);
        else if (filler->inserts[WW_SQL_CALL])
            insert_call(filler, waits, number);
    }
    if (waits->failed)
        ww_error_keep(&filler->error, ww_error_no_memory());
}
