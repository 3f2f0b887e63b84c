#include "report/explaining.h"

#include "trace/timeline_loader.h"

#include <ctype.h>

static bool has_cpu(const void *choice, unsigned cpu)
{
    return ww_choice_has_cpu(choice, cpu);
}

static bool has_thread(const void *job, const struct ww_thread *thread)
{
    return ww_job_has_thread(job, thread);
}

struct ww_error *ww_job_family(struct ww_job *job)
{
    int64_t family = job->choice.family;
    WW_TRY(ww_job_integer(job, "family", 1, INT32_MAX, &family));
    job->choice.family = (int32_t)family;
    return NULL;
}

struct ww_error *ww_job_stall_rule(const struct ww_job *job, struct ww_stall_rule *rule)
{
    *rule = (struct ww_stall_rule){WW_DEFAULT_SHORTEST_STALL, ww_job_option(job, "all") != NULL,
                                   job->choice.cpus.list.count ? has_cpu : NULL, &job->choice,
                                   ww_job_option(job, "min") != NULL};
    return ww_job_duration(job, "min", &rule->shortest);
}

struct ww_error *ww_job_load_explainer(struct ww_job *job, struct ww_explainer *explainer)
{
    WW_TRY(ww_job_stall_rule(job, &explainer->finder.rule));
    WW_TRY(ww_timeline_load(&explainer->timeline, job->trace));
    ww_explainer_start(explainer);
    return NULL;
}

struct ww_incidents ww_job_incidents(struct ww_job *job, struct ww_explainer *explainer)
{
    return (struct ww_incidents){.explainer = explainer, .has_thread = has_thread, .context = job};
}

struct ww_endpoints ww_job_endpoints(struct ww_job *job, struct ww_explainer *explainer)
{
    bool chooses = ww_choice_names_threads(&job->choice);
    return (struct ww_endpoints){
        .explainer = explainer, .has_thread = chooses ? has_thread : NULL, .context = job};
}

struct ww_error *ww_job_require_requests(const struct ww_job *job,
                                         const struct ww_timeline *timeline)
{
    return timeline->facts.recorded & WW_RECORDED_REQUESTS
               ? NULL
               : ww_error_new(WW_ERROR_USAGE,
                              "%s has no requests; on the server, as root, `whywait record -a "
                              "--labels -d 10s` records them",
                              ww_trace_title(job->trace));
}

void ww_write_label_advice(struct ww_out *out, const struct ww_endpoints *endpoints)
{
    if (endpoints->list.count && endpoints->list.items->slow_count && !endpoints->has_labels)
        ww_out_text(out, "`whywait record --labels` tells requests apart by path or query, except "
                         "over TLS.\n");
}

/* How unlike two names are: first by the edits that turn `asked` into some part of `name`, in any
 * case, and then by the difference in length, so that a whole match comes first. */
static size_t distance(const char *asked, const char *name)
{
    enum { LONGEST = 64 };
    size_t size = strnlen(asked, LONGEST);
    size_t name_size = strnlen(name, LONGEST);
    size_t costs[LONGEST + 1];
    size_t best = size;
    for (size_t i = 0; i <= size; i++)
        costs[i] = i;
    for (size_t j = 0; j < name_size; j++) {
        for (size_t i = 1, diagonal = 0; i <= size; i++) {
            bool differs = tolower((unsigned char)asked[i - 1]) != tolower((unsigned char)name[j]);
            size_t cost = WW_MIN(diagonal + differs, WW_MIN(costs[i], costs[i - 1]) + 1);
            diagonal = costs[i];
            costs[i] = cost;
        }
        best = WW_MIN(best, costs[size]);
    }
    return best * LONGEST + WW_MAX(size, name_size) - WW_MIN(size, name_size);
}

static struct ww_error *refuse_name(const struct ww_timeline *timeline, const char *asked)
{
    enum { NEAREST = 5 };
    struct near {
        const char *name;
        size_t distance;
    } nearest[NEAREST + 1] = {0};
    for (size_t i = 1; i < timeline->tracks.count; i++) {
        struct near near = {ww_timeline_name(timeline, i), 0};
        for (size_t j = 0; j < NEAREST; j++)
            near.name = nearest[j].name == near.name ? NULL : near.name;
        if (!near.name || !ww_timeline_thread(timeline, i)->seen)
            continue;
        near.distance = distance(asked, near.name);
        size_t at = NEAREST;
        for (; at && (!nearest[at - 1].name || nearest[at - 1].distance > near.distance); at--)
            nearest[at] = nearest[at - 1];
        nearest[at] = near;
    }
    struct ww_sentence names = {0};
    for (size_t i = 0; i < NEAREST && nearest[i].name; i++)
        ww_sentence_add(&names, "%s%s", i ? ", " : "; the nearest are ",
                        ww_say_name(nearest[i].name).text);
    return ww_error_new(WW_ERROR_USAGE, "no thread matches '%s'%s", asked, names.text);
}

static struct ww_error *refuse_container(const struct ww_objects *objects, const char *asked)
{
    enum { ENOUGH = 600 };
    struct ww_sentence names = {0};
    struct ww_map listed = {0};
    size_t more = 0;
    /* Containers come first, since a machine has many units. */
    for (int units = 0; units < 2; units++)
        for (uint32_t id = 1; id <= objects->cgroups.count; id++) {
            const struct ww_container *container = ww_container_of(objects, id);
            const char *name = ww_container_name(objects, container);
            if (!name || ww_is_container(container) == units ||
                ww_map_get(&listed, (uintptr_t)name) || !ww_map_put(&listed, (uintptr_t)name, 1))
                continue;
            if (names.used < ENOUGH)
                ww_sentence_add(&names, "%s%s", names.used ? ", " : "", ww_say_name(name).text);
            else
                more++;
        }
    ww_map_deinit(&listed);
    if (more)
        ww_sentence_add(&names, " and %zu more", more);
    return ww_error_new(WW_ERROR_USAGE, "no pod, container or unit matches '%s'; the trace has %s",
                        asked, names.used ? names.text : "none");
}

static struct ww_error *refuse_cgroups(void)
{
    return ww_error_new(
        WW_ERROR_USAGE,
        "the trace does not say which cgroup a thread is in; `whywait record` does");
}

struct ww_error *ww_job_require_containers(const struct ww_job *job, const struct ww_tables *tables)
{
    const struct ww_objects *objects = &tables->objects;
    for (size_t i = 0; i < job->choice.containers.count; i++) {
        const char *asked = job->choice.containers.items[i];
        uint32_t id = (uint32_t)objects->cgroups.count;
        while (id && !ww_container_matches(asked, objects, id))
            id--;
        if (!id)
            return objects->cgroups.count ? refuse_container(objects, asked) : refuse_cgroups();
    }
    return NULL;
}

struct ww_error *ww_job_require_threads(const struct ww_job *job,
                                        const struct ww_timeline *timeline)
{
    const struct ww_choice *choice = &job->choice;
    bool matched = false;
    WW_TRY(ww_job_require_containers(job, timeline->tables));
    for (size_t i = 1; i < timeline->tracks.count; i++) {
        if (!ww_job_has_thread(job, ww_timeline_thread(timeline, i)))
            continue;
        matched = true;
        if (ww_window_length(ww_timeline_life(timeline, i)) > 0)
            return NULL;
    }
    if (!ww_choice_names_threads(choice))
        return NULL;
    if (matched)
        return ww_error_new(WW_ERROR_USAGE, "that thread did not live in the window; `whywait "
                                            "threads` gives its start and end");
    if (choice->cgroups.count && !(timeline->facts.recorded & WW_RECORDED_CGROUPS))
        return refuse_cgroups();
    if (choice->names.count && !choice->pids.list.count && !choice->tids.list.count &&
        !ww_choice_names_cgroups(choice) && !choice->family && !choice->ports.list.count)
        return refuse_name(timeline, choice->names.items[0]);
    return ww_error_new(WW_ERROR_USAGE,
                        "no thread has that --tid, --pid, --name, --port, --cgroup, --container or "
                        "--family; `whywait threads` lists them");
}

struct work_choice {
    const struct ww_job *job;
    const struct ww_timeline *timeline;
    const char *pattern; /* or NULL */
    bool only_late;
};

static bool wants_work(const void *context, const struct ww_work *work)
{
    const struct work_choice *choice = context;
    const struct ww_job *job = choice->job;
    return (work->late || !choice->only_late) &&
           (!choice->pattern || ww_name_matches(choice->pattern, work->name)) &&
           (work->thread
                ? ww_job_has_thread(job, ww_timeline_thread(choice->timeline, work->thread))
                : ww_choice_matches(&job->choice, WW_NONE, work->pid, NULL, NULL));
}

struct ww_error *ww_job_find_work(const struct ww_job *job, struct ww_explainer *explainer,
                                  struct ww_works *works)
{
    const struct ww_facts *facts = &explainer->timeline.facts;
    struct work_choice choice = {job, &explainer->timeline, ww_job_option(job, "span"),
                                 ww_job_option(job, "late") != NULL};
    if (!(facts->recorded & (WW_RECORDED_SPANS | WW_RECORDED_FRAMES)) &&
        !((facts->recorded & WW_RECORDED_MESSAGES) && ww_facts_are_androids(facts)))
        return ww_error_new(WW_ERROR_INPUT,
                            "%s holds no application markers; record ftrace's print events, as "
                            "atrace and Perfetto do",
                            ww_trace_title(job->trace));
    WW_TRY(ww_find_work(&explainer->waits, (struct ww_work_filter){false, wants_work, &choice},
                        works));
    if (!works->count && choice.pattern && !choice.only_late)
        return ww_error_new(WW_ERROR_USAGE,
                            "no finished span matches '%s'; try a glob such as '*%s*'",
                            choice.pattern, choice.pattern);
    return NULL;
}

void ww_wait_cells(struct ww_waits *waits, const struct ww_wait *wait,
                   struct ww_value cells[WW_WAIT_CELLS])
{
    struct ww_wait_texts texts = ww_describe_wait(waits, wait);
    cells[0] = ww_string(texts.call);
    cells[1] = ww_string(texts.object);
    cells[2] = ww_string(texts.code);
    cells[3] = ww_string(texts.span);
}

void ww_write_doubt(struct ww_out *out, const struct ww_timeline *timeline, int64_t total_ns,
                    int64_t inferred_ns, int64_t unknown_ns)
{
    double percent = 100 / (double)WW_MAX(total_ns, 1);
    if ((double)(inferred_ns + unknown_ns) * percent < 1)
        return;
    const char *advice = ww_advise_on_doubt(timeline, inferred_ns > unknown_ns);
    ww_out_printf(out, "Of this time %.0f%% is inferred and %.0f%% unknown%s%s.\n",
                  (double)inferred_ns * percent, (double)unknown_ns * percent,
                  advice ? ". To settle it, " : "", advice ? advice : "");
}
