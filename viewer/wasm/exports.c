/* The functions that the page calls in its WebAssembly module; see viewer/explainer.js.
 *
 * Each writes its result to standard output and returns true, or writes an error's message after a
 * vertical tab and returns false. Times count from the start of the page's window. They are
 * doubles, which JavaScript passes as plain numbers and which are exact within WW_MAX_SPAN. */
#include "report/view/answer.h"
#include "report/view/image.h"
#include "report/view/tracks.h"

#define EXPORTED __attribute__((visibility("default")))

/* A module serves one page, and is never torn down. `why` needs only the tables of a trace. */
static struct ww_trace trace;
static struct ww_job job;
static struct ww_why why;
static struct ww_out out;

static bool finish(struct ww_error *error)
{
    if (error)
        ww_out_printf(&out, "\v%s", ww_error_message(error));
    ww_error_destroy(ww_out_flush(&out));
    ww_error_destroy(error);
    return !error;
}

static int64_t on_clock(double time)
{
    return why.explainer.timeline.window.start + (int64_t)time;
}

/* Room for the image. NULL without memory. */
EXPORTED void *allocate(size_t size)
{
    return malloc(size);
}

/* Reads and frees the image, and writes the tracks. */
EXPORTED bool load(uint8_t *image, size_t size, double shortest_stall, bool every_wait)
{
    struct ww_explainer *explainer = &why.explainer;
    struct ww_error *error = ww_image_read(image, size, &explainer->timeline, &trace.tables);
    free(image);
    out.stream = stdout;
    if (error)
        return finish(error);
    trace.facts = explainer->timeline.facts;
    explainer->finder.rule =
        (struct ww_stall_rule){.shortest = (int64_t)shortest_stall, .every_wait = every_wait};
    ww_explainer_start(explainer);
    ww_prepare_answers(&why, &job, &trace, &out);
    ww_write_tracks(&out, &explainer->timeline, 0);
    return finish(NULL);
}

EXPORTED bool answer(uint32_t thread, double start, double end)
{
    return finish(
        ww_write_answer(&why, thread, (struct ww_window){on_clock(start), on_clock(end)}));
}

EXPORTED bool wait_at(uint32_t thread, double time)
{
    return finish(ww_write_wait_at(&why, thread, on_clock(time)));
}

EXPORTED bool answer_request(uint32_t number)
{
    return finish(ww_write_request_answer(&why, number));
}
