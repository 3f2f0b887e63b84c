/* The critical path of --family, or else of the recorded command. viewer/path.js reads it. */
#include "report/view/view.h"

#include <inttypes.h>

/* Leaves `steps` empty if there is no such command. */
static struct ww_error *find_steps(struct ww_path *path)
{
    int32_t family = path->job->choice.family;
    struct ww_error *no_command = ww_path_find_subject(path, family);
    bool is_wanted = !no_command && (family || !path->inferred);
    ww_error_destroy(no_command);
    if (!is_wanted || !(path->explainer->timeline.facts.recorded & WW_RECORDED_WAKEUPS))
        return NULL;
    WW_TRY(ww_path_find_steps(path));
    return ww_path_find_rivals(path);
}

static void write_step(struct ww_view *view, const struct ww_step *step,
                       const struct ww_charge *charge)
{
    const struct ww_timeline *timeline = ww_view_timeline(view);
    const struct ww_process *next = step->rival.process;
    struct ww_out *out = &view->part;
    ww_out_printf(out,
                  "{\"thread\":%u,\"start\":%" PRId64 ",\"end\":%" PRId64 ",\"running\":%" PRId64
                  ",\"queued\":%" PRId64 ",\"sentence\":",
                  step->thread, step->window.start - timeline->window.start,
                  step->window.end - timeline->window.start, step->running_ns, step->queued_ns);
    ww_out_json_string(out, ww_path_say_charge(&view->path, charge).text);
    if (next) {
        ww_out_printf(out,
                      ",\"rival\":{\"slack\":%" PRId64 ",\"pid\":%d,\"name\":", step->rival.slack,
                      next->pid);
        ww_out_json_string(out, ww_say_name(ww_process_name(&timeline->tables->names, next)).text);
        ww_out_char(out, '}');
    }
    ww_out_char(out, '}');
}

static struct ww_error *write_steps(struct ww_view *view)
{
    const struct ww_path *path = &view->path;
    size_t *by_id = ww_path_charges_by_id(path);
    if (!by_id)
        return ww_error_no_memory();
    for (size_t i = 0, written = 0; i < path->steps.count; i++) {
        const struct ww_step *step = &path->steps.items[i];
        if (ww_window_length(step->window) < view->grain)
            continue;
        ww_out_text(&view->part, written++ ? "," : "");
        write_step(view, step, &path->explainer->account.charges.items[by_id[step->charge]]);
    }
    free(by_id);
    return NULL;
}

/* Where `whywait FILE` leads with the path, and also where the page has nothing else to show. */
static bool opens_page(const struct ww_view *view)
{
    const struct ww_incidents *incidents = &view->incidents;
    if (view->endpoints.list.count && view->endpoints.list.items->slow_count)
        return false;
    bool has_problem =
        ww_view_timeline(view)->kills.count ||
        (incidents->rows.count && incidents->rows.items->class == WW_INCIDENT_PROBLEM);
    return ww_path_leads(&view->path, incidents) || (view->path.steps.count > 1 && !has_problem);
}

static struct ww_error *write_path(struct ww_view *view)
{
    struct ww_path *path = &view->path;
    int32_t family = path->job->choice.family;
    WW_TRY(find_steps(path));
    bool leads = opens_page(view);
    /* One step that the stalls come before, as that of `sleep 10`, is not worth a row. */
    if (!path->steps.count || (path->steps.count == 1 && !family && !leads)) {
        path->steps.count = 0;
        return NULL;
    }
    struct ww_window window = ww_path_window(path);
    int64_t origin = ww_view_timeline(view)->window.start;
    WW_TRY(ww_path_write_text(path, WW_LEADING_PROCESSES));
    ww_out_printf(&view->part,
                  "\f{\"start\":%" PRId64 ",\"end\":%" PRId64
                  ",\"leads\":%s,\"family\":%d,\"limit\":%d,\"steps\":[",
                  window.start - origin, window.end - origin, leads ? "true" : "false", family,
                  WW_LEADING_PROCESSES);
    WW_TRY(write_steps(view));
    ww_out_text(&view->part, "]}");
    return NULL;
}

struct ww_error *ww_view_write_path(struct ww_view *view)
{
    /* The path has an explainer of its own, which borrows the timeline. */
    struct ww_explainer explainer = {.timeline = *ww_view_timeline(view)};
    struct ww_job job = *view->job;
    job.out = &view->part;
    job.style = WW_STYLE_COLOR;
    view->path = (struct ww_path){.job = &job, .explainer = &explainer};
    ww_explainer_start(&explainer);
    struct ww_error *error = write_path(view);
    view->path.job = NULL;
    view->path.explainer = NULL;
    explainer.timeline = (struct ww_timeline){0};
    ww_explainer_deinit(&explainer);
    return error;
}
