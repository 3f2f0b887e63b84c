/* What the page is told beyond the intervals. Times count from the start of the window. */
#include "report/view/view.h"

#include <inttypes.h>

size_t ww_view_text_number(struct ww_view *view, const char *text)
{
    uint64_t number = text ? ww_map_get(&view->text_numbers, (uintptr_t)text) : 0;
    if (text && !number)
        view->failed |=
            !WW_VEC_PUSH(&view->texts, text) ||
            !ww_map_put(&view->text_numbers, (uintptr_t)text, number = view->texts.count);
    return (size_t)number;
}

static void write_texts(struct ww_out *out, const char *key, const char *const *texts, size_t count)
{
    ww_out_printf(out, ",\"%s\":[", key);
    for (size_t i = 0; i < count; i++) {
        ww_out_text(out, i ? "," : "");
        ww_out_json_string(out, texts[i]);
    }
    ww_out_char(out, ']');
}

/* Those of the options in a comma-separated list that were given, with their values. */
static void write_options(struct ww_view *view, const char *key, const char *names)
{
    const struct ww_job *job = view->job;
    const char *comma = "";
    ww_out_printf(&view->part, ",\"%s\":[", key);
    for (size_t i = 0; i < job->setting_count; i++) {
        const struct ww_setting *setting = &job->settings[i];
        if (ww_word_index(names, setting->name, strlen(setting->name)) == WW_NONE)
            continue;
        ww_out_printf(&view->part, "%s\"--%s\",", comma, setting->name);
        ww_out_json_string(&view->part, setting->value);
        comma = ",";
    }
    ww_out_char(&view->part, ']');
}

/* By detail, four texts: the reason, call, object and stack. They are 0 unless the window has it.
 */
static struct ww_error *write_details(struct ww_view *view)
{
    const struct ww_timeline *timeline = ww_view_timeline(view);
    struct ww_tables *tables = timeline->tables;
    bool *used = calloc(timeline->details.count, sizeof *used);
    if (!used)
        return ww_error_no_memory();
    for (size_t thread = 0; thread < timeline->tracks.count; thread++) {
        const struct ww_thread_track *track = &timeline->tracks.items[thread];
        struct ww_index_range range = ww_track_range(track, timeline->window);
        for (size_t i = range.first; i < range.after; i++)
            used[ww_track_detail_index(track, i)] = true;
    }
    ww_out_text(&view->part, ",\"details\":[");
    for (size_t i = 0; i < timeline->details.count; i++) {
        const struct ww_wait_detail *detail = &timeline->details.items[used[i] ? i : 0];
        const char *texts[] = {
            ww_timeline_text(timeline, detail->site.reason),
            ww_timeline_text(timeline, ww_site_call(&tables->stacks, &detail->site)),
            ww_object_text(&tables->objects, ww_detail_object(detail)),
            ww_telling_frames(ww_stack_text(&tables->stacks, detail->site.stack))};
        for (size_t j = 0; j < WW_LENGTH(texts); j++)
            ww_out_printf(&view->part, "%s%zu", i || j ? "," : "",
                          ww_view_text_number(view, texts[j]));
    }
    ww_out_char(&view->part, ']');
    free(used);
    return NULL;
}

static void write_cpus(struct ww_view *view)
{
    ww_out_text(&view->part, ",\"cpuIsChosen\":[");
    for (unsigned cpu = 0; cpu < ww_view_timeline(view)->cpus.count; cpu++)
        ww_out_printf(&view->part, "%s%d", cpu ? "," : "",
                      ww_choice_has_cpu(&view->job->choice, cpu));
    ww_out_char(&view->part, ']');
}

static void write_flag(struct ww_out *out, const char *key, bool flag)
{
    ww_out_printf(out, ",\"%s\":%s", key, flag ? "true" : "false");
}

static void write_heading(struct ww_view *view)
{
    struct ww_out *out = &view->part;
    const struct ww_trace *trace = view->job->trace;
    const struct ww_facts *facts = &trace->facts;
    struct ww_window window = ww_view_timeline(view)->window;
    bool is_whole = window.start <= facts->start && window.end >= facts->end;
    bool has_module = ww_window_length(view->kept) > 0;
    ww_out_text(out, "{\"title\":");
    ww_out_json_string(out, ww_trace_title(trace));
    ww_out_text(out, ",\"path\":");
    ww_out_json_string(out, trace->path);
    ww_out_text(out, ",\"os\":");
    ww_out_json_string(out, facts->os);
    /* The origin is text, since JavaScript's numbers have only 53 bits. */
    ww_out_printf(out,
                  ",\"origin\":\"%" PRId64 "\",\"length\":%" PRId64 ",\"traceLength\":%" PRId64
                  ",\"switches\":%" PRIu64 ",\"lostEvents\":%" PRIu64 ",\"grain\":%" PRId64,
                  window.start, ww_window_length(window), facts->end - facts->start,
                  is_whole ? facts->switches : view->switches, facts->lost_events, view->grain);
    ww_out_printf(out, ",\"switchesFromIdle\":%" PRIu64, view->switches_from_idle);
    write_flag(out, "hasLoss", facts->lost_events || facts->repairs[WW_REPAIR_LOSS]);
    write_flag(out, "hasWakeups", facts->recorded & WW_RECORDED_WAKEUPS);
    write_flag(out, "hasModule", has_module);
    write_flag(out, "isExcerpt",
               has_module && ww_window_length(view->kept) < facts->end - facts->start);
}

struct ww_error *ww_view_write_facts(struct ww_view *view)
{
    const struct ww_warnings *warnings = &view->job->warnings;
    write_heading(view);
    write_options(view, "filters", "pid,tid,name,port,cgroup,container,family,cpu");
    write_options(view, "readOptions", "input-format,timebase");
    write_options(view, "symbolOptions", "kallsyms,vmlinux,symfs");
    write_texts(&view->part, "warnings", (const char *const *)warnings->messages.items,
                warnings->messages.count);
    write_cpus(view);
    ww_view_write_threads(view);
    WW_TRY(write_details(view));
    WW_TRY(ww_view_write_stalls(view));
    WW_TRY(ww_view_write_endpoints(view));
    WW_TRY(ww_view_write_lanes(view));
    write_texts(&view->part, "texts", view->texts.items, view->texts.count);
    ww_out_char(&view->part, '}');
    return NULL;
}
