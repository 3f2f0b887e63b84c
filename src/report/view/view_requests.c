/* The page's list of services and labels, each with all its requests. */
#include "report/view/view.h"

#include <inttypes.h>

enum { PREPARED_ENDPOINTS = 20, PREPARED_OF_EACH = 3 };

static void write_percentile(struct ww_out *out, const struct ww_histogram *times, int percent)
{
    if (times->count)
        ww_out_printf(out, ",\"p%d\":%" PRId64, percent, ww_histogram_percentile(times, percent));
}

/* As in the text of `requests`, only a slow service and one with long polls have a sentence. */
static struct ww_error *write_endpoint(struct ww_view *view, const struct ww_endpoint *endpoint)
{
    struct ww_out *out = &view->part;
    struct ww_sentence sentence = {0};
    if (endpoint->slow_count || endpoint->parked_count)
        WW_TRY(ww_tell_endpoint(&view->why.explainer, endpoint, &sentence));
    ww_out_text(out, "{\"name\":");
    ww_out_json_string(out, ww_say_endpoint(ww_view_timeline(view), endpoint).text);
    ww_out_text(out, ",\"sentence\":");
    ww_out_json_string(out, sentence.text);
    write_percentile(out, &endpoint->times, 50);
    write_percentile(out, &endpoint->times, 99);
    ww_out_printf(
        out,
        ",\"label\":%zu,\"count\":%" PRId64 ",\"openCount\":%" PRId64 ",\"slowCount\":%" PRId64
        ",\"slowest\":%u}",
        ww_view_text_number(view, ww_timeline_text(ww_view_timeline(view), endpoint->label)),
        (int64_t)endpoint->times.count, endpoint->open_count, endpoint->slow_count,
        endpoint->slowest.count ? *endpoint->slowest.numbers : 0);
    return NULL;
}

/* Six numbers for each; see readRequests in viewer/requests.js. */
static void write_requests(struct ww_view *view, const struct ww_map *endpoint_numbers)
{
    const struct ww_timeline *timeline = ww_view_timeline(view);
    struct ww_request last = {.extent = timeline->window};
    ww_out_text(&view->part, ",\"requests\":[");
    for (uint32_t number = 1; number < timeline->turn_indices.count; number++) {
        struct ww_request request;
        if (!ww_request_of_turn(&view->why.explainer.waits, number, &request) ||
            !ww_endpoints_want(&view->endpoints, &request))
            continue;
        struct ww_endpoint named = ww_endpoint_of(timeline, &request);
        ww_out_printf(&view->part, "%s%u,%" PRId64 ",%" PRId64 ",%" PRIu64 ",%u,%d",
                      last.number ? "," : "", number - last.number,
                      request.extent.start - last.extent.start, ww_window_length(request.extent),
                      ww_map_get(endpoint_numbers, ww_endpoint_key(&named)), request.thread,
                      request.is_open);
        last = request;
    }
    ww_out_char(&view->part, ']');
}

struct ww_error *ww_view_write_endpoints(struct ww_view *view)
{
    struct ww_explainer *explainer = &view->why.explainer;
    struct ww_map numbers = {0};
    struct ww_error *error = NULL;
    explainer->account.steps = 0;
    ww_out_printf(&view->part, ",\"slowRequest\":%" PRId64 ",\"endpoints\":[",
                  ww_slow_request_ns(&explainer->finder.rule));
    for (size_t i = 0; !error && i < view->endpoints.list.count; i++) {
        const struct ww_endpoint *endpoint = &view->endpoints.list.items[i];
        ww_out_text(&view->part, i ? "," : "");
        view->failed |= !ww_map_put(&numbers, ww_endpoint_key(endpoint), i + 1);
        error = write_endpoint(view, endpoint);
    }
    ww_out_char(&view->part, ']');
    write_requests(view, &numbers);
    ww_map_deinit(&numbers);
    return error;
}

struct ww_error *ww_view_write_request_answers(struct ww_view *view)
{
    int64_t origin = ww_view_timeline(view)->window.start;
    for (size_t i = 0; i < WW_MIN(view->endpoints.list.count, PREPARED_ENDPOINTS); i++) {
        const struct ww_request_sample *slowest = &view->endpoints.list.items[i].slowest;
        for (size_t j = 0; j < WW_MIN(slowest->count, PREPARED_OF_EACH); j++) {
            struct ww_request request;
            if (!ww_request_of_turn(&view->why.explainer.waits, slowest->numbers[j], &request))
                continue;
            ww_out_printf(&view->part, "%u,%" PRId64 ",%" PRId64 ",%u\v", request.thread,
                          request.extent.start - origin, request.extent.end - origin,
                          request.number);
            WW_TRY(ww_write_request_answer(&view->why, request.number));
            ww_out_char(&view->part, '\v');
        }
    }
    return NULL;
}
