/* `stalls` for people: one line for each incident. */
#include "report/stalls/stalls.h"

#include <inttypes.h>

enum { WIDEST_VICTIMS = 28, LENGTH_COLUMNS = 11, ENDPOINTS_OF_INCIDENT = 3 };

struct listing {
    struct ww_job *job;
    const struct ww_incidents *incidents;
    const struct ww_timeline *timeline;
    size_t rows;  /* that are listed */
    size_t width; /* of the victims' column */
};

static void write_line(const struct listing *listing, const char *length, const char *victims,
                       const char *sentence)
{
    const struct ww_job *job = listing->job;
    ww_out_printf(job->out, "%*s  %s", LENGTH_COLUMNS, length, ww_job_color(job, "\033[1m"));
    size_t used = ww_out_name(job->out, victims);
    ww_out_text(job->out, ww_job_color(job, "\033[0m"));
    ww_out_repeat(job->out, ' ', WW_MAX(listing->width, used) - used + 2);
    ww_out_printf(job->out, "%s\n", sentence);
}

static void write_heading(const struct listing *listing)
{
    const struct ww_job *job = listing->job;
    const struct ww_facts *facts = &listing->timeline->facts;
    struct ww_window window = listing->timeline->window;
    int64_t stolen = 0;
    for (size_t cpu = 0; cpu < listing->timeline->cpus.count; cpu++)
        stolen += ww_cpu_track_stolen(&listing->timeline->cpus.items[cpu], window);
    ww_out_name(job->out, ww_trace_title(job->trace));
    ww_out_printf(job->out, ": %s, %u CPU%s, ", ww_say_duration(ww_window_length(window)).text,
                  facts->cpus, facts->cpus == 1 ? "" : "s");
    if (job->choice.family)
        ww_out_printf(job->out, "pid %d and its children, ", job->choice.family);
    double percent =
        100 * (double)stolen / (double)WW_MAX(ww_window_length(window) * facts->cpus, 1);
    if (percent >= 1)
        ww_out_printf(job->out, "%.0f%% stolen by the host, ", percent);
    if (facts->lost_events)
        ww_out_printf(job->out, "%" PRIu64 " events lost\n", facts->lost_events);
    else
        ww_out_printf(job->out, "%s events lost\n", facts->repairs[WW_REPAIR_LOSS] ? "some" : "no");
}

/* Says that nothing is wrong, and how much that is worth. */
static void write_all_clear(const struct listing *listing)
{
    const struct ww_incidents *incidents = listing->incidents;
    const struct ww_stall_rule *rule = &incidents->explainer->finder.rule;
    unsigned recorded = listing->timeline->facts.recorded;
    if (ww_facts_miss_switches(&listing->timeline->facts)) {
        ww_out_text(listing->job->out, "No stall can be told from a sample of the switches.\n");
        return;
    }
    if (!listing->rows && ww_window_length(listing->timeline->window) < rule->shortest) {
        ww_out_printf(listing->job->out,
                      "That is too short to hold a stall of %s; --min looks for shorter ones.\n",
                      ww_say_duration(rule->shortest).text);
        return;
    }
    const char *kinds = !(recorded & WW_RECORDED_WAKEUPS) ? "preemptions and uninterruptible waits"
                        : recorded & WW_RECORDED_OBJECTS
                            ? "waits for CPUs, disks, locks, pipes and replies"
                            : "waits for CPUs, disks and other threads";
    ww_out_printf(listing->job->out, "No stall of %s or more%s in the %s of %s thread%s.\n",
                  ww_say_duration(rule->shortest).text,
                  listing->rows ? ", beyond the ordinary," : "", rule->every_wait ? "waits" : kinds,
                  ww_say_count((int64_t)incidents->threads).text,
                  incidents->threads == 1 ? "" : "s");
}

static bool is_summed_up(const struct ww_incidents *incidents, size_t first, size_t after)
{
    return incidents->rows.items[first].class >= WW_INCIDENT_QUEUEING && after - first > 1;
}

static struct ww_words say_victims(const struct ww_incidents *incidents, size_t first, size_t after)
{
    const struct ww_endpoint *endpoint = incidents->rows.items[first].endpoint;
    if (endpoint)
        return ww_say_service(&incidents->explainer->timeline, endpoint);
    struct ww_words words = ww_say_victims(incidents, first, after);
    if (is_summed_up(incidents, first, after))
        snprintf(words.text, sizeof words.text, "%zu threads", after - first);
    return words;
}

/* On a phone every app has a RenderThread and binder threads, so their names do not say whose. */
static void add_app(struct ww_sentence *sentence, const struct ww_timeline *timeline, size_t index)
{
    const struct ww_thread *thread = ww_timeline_thread(timeline, index);
    const char *app = ww_process_name(&timeline->tables->names, thread->process);
    if (app && ww_facts_are_androids(&timeline->facts) &&
        strcmp(ww_say_process(app).text, ww_say_thread(timeline, index).text) != 0)
        ww_sentence_add(sentence, "in %s: ", ww_say_process(app).text);
}

/* The row whose sentence stands for those of a line. */
static struct ww_stall_row *lead_of_line(const struct ww_incidents *incidents, size_t first)
{
    struct ww_stall_row *rows = incidents->rows.items;
    struct ww_stall_row *lead = &rows[first];
    size_t after = lead->class == WW_INCIDENT_PROBLEM ? first : ww_line_end(incidents, first);
    for (size_t i = first; i < after; i++)
        if (ww_group_headline(&rows[i].worst.group) > ww_group_headline(&lead->worst.group))
            lead = &rows[i];
    return lead;
}

struct ww_error *ww_stalls_tell_lines(struct ww_incidents *incidents, size_t limit)
{
    for (size_t row = 0, count = 0; row < incidents->rows.count && (!limit || count < limit);
         row = ww_line_end(incidents, row), count++)
        WW_TRY(ww_tell_row(incidents, lead_of_line(incidents, row)));
    return NULL;
}

static void write_incident(const struct listing *listing, size_t first, size_t after)
{
    const struct ww_stall_row *rows = listing->incidents->rows.items;
    const struct ww_stall_row *lead = lead_of_line(listing->incidents, first);
    struct ww_sentence sentence = {0};
    if (lead->class != WW_INCIDENT_PROBLEM) {
        ww_sentence_add(&sentence,
                        lead->class == WW_INCIDENT_QUEUEING ? "ordinary queueing" : "housekeeping");
        if (is_summed_up(listing->incidents, first, after))
            ww_sentence_add(
                &sentence, "; at worst %s",
                ww_say_thread(listing->timeline, lead->worst.group.longest.thread).text);
        ww_sentence_add(&sentence, ": ");
    } else if (!lead->deadline) {
        add_app(&sentence, listing->timeline, lead->worst.group.longest.thread);
    }
    ww_sentence_add(&sentence, "%s%s", lead->worst.group.adds_up ? "in all: " : "", lead->sentence);
    write_line(listing, ww_say_duration(ww_group_headline(&lead->worst.group)).text,
               say_victims(listing->incidents, first, after).text, sentence.text);
    /* One cause can slow several endpoints, each in its own way. */
    for (size_t i = first + 1;
         i < WW_MIN(after, first + ENDPOINTS_OF_INCIDENT) && ww_row_leads(&rows[i]) &&
         rows[i].endpoint && !rows[i].only_relays && !rows[i].serves_another;
         i++)
        write_line(listing, ww_say_duration(ww_group_headline(&rows[i].worst.group)).text,
                   say_victims(listing->incidents, i, after).text, rows[i].sentence);
}

struct service {
    const struct ww_endpoint *named;
    struct ww_histogram times;
    bool is_healthy;
};

static int busiest_first(const void *left, const void *right)
{
    const struct service *a = left;
    const struct service *b = right;
    return a->times.count != b->times.count ? WW_COMPARE(b->times.count, a->times.count)
                                            : WW_COMPARE(a->named->service, b->named->service);
}

/* The busiest services that had neither a slow request nor a long poll get a line each. */
static struct ww_error *write_healthy_services(const struct listing *listing)
{
    enum { SHOWN = 3, FEWEST_REQUESTS = 10 };
    const struct ww_endpoints *endpoints = &listing->incidents->endpoints;
    WW_VEC(struct service) services = {0};
    struct ww_map numbers = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < endpoints->list.count; i++) {
        const struct ww_endpoint *endpoint = &endpoints->list.items[i];
        uint64_t number = ww_map_get(&numbers, endpoint->service);
        ok = number || (WW_VEC_PUSH(&services, (struct service){endpoint, .is_healthy = true}) &&
                        ww_map_put(&numbers, endpoint->service, number = services.count));
        ok = ok && ww_histogram_merge(&services.items[number - 1].times, &endpoint->times);
        if (ok && (endpoint->slow_count || endpoint->parked_count || endpoint->unanswered.count))
            services.items[number - 1].is_healthy = false;
    }
    WW_VEC_SORT(&services, busiest_first);
    double seconds = (double)WW_MAX(ww_window_length(listing->timeline->window), 1) / 1e9;
    for (size_t i = 0, shown = 0; i < services.count; i++) {
        struct service *service = &services.items[i];
        if (ok && service->is_healthy && service->times.count >= FEWEST_REQUESTS && shown++ < SHOWN)
            ww_out_printf(
                listing->job->out, "%s is healthy: %s requests a second, p99 %s.\n",
                ww_say_service(listing->timeline, service->named).text,
                ww_say_count((int64_t)((double)service->times.count / seconds + 0.5)).text,
                ww_say_duration(ww_histogram_percentile(&service->times, 99)).text);
        ww_histogram_deinit(&service->times);
    }
    free(services.items);
    ww_map_deinit(&numbers);
    return ok ? NULL : ww_error_no_memory();
}

static void write_kills(const struct listing *listing)
{
    enum { SHOWN = 3 }; /* a phone that is short of memory kills dozens */
    size_t count = 0;
    for (size_t i = 0; i < listing->timeline->kills.count; i++) {
        const struct ww_kill *kill = &listing->timeline->kills.items[i];
        struct ww_sentence sentence = {0};
        ww_sentence_add(&sentence, "out of memory%s%s", kill->actor ? ", triggered by " : "",
                        kill->actor ? ww_say_thread(listing->timeline, kill->actor->index).text
                                    : "");
        if (ww_kill_is_chosen(listing->job, kill) && count++ < SHOWN)
            write_line(listing, "killed", ww_say_name(ww_victim_name(listing->job, kill)).text,
                       sentence.text);
    }
    if (count > SHOWN)
        write_line(listing, "killed", ww_say_count((int64_t)(count - SHOWN)).text,
                   "more; --format json lists them");
}

/* Only the leading incidents get advice, and no advice is repeated. */
static void write_advice(const struct listing *listing)
{
    enum { ADVISED = 3 };
    const struct ww_incidents *incidents = listing->incidents;
    const char *given[ADVISED] = {0};
    for (size_t i = 0, count = 0; i < listing->rows && count < ADVISED;
         i = ww_incident_end(incidents, i), count++) {
        const struct ww_stall_row *row = &incidents->rows.items[i];
        given[count] = row->class == WW_INCIDENT_PROBLEM ? row->advice : NULL;
        if (given[count] && (count < 1 || given[count] != given[0]) &&
            (count < 2 || given[count] != given[1]))
            ww_out_printf(
                listing->job->out, "What usually helps %s: %s.\n",
                row->endpoint
                    ? ww_say_service(listing->timeline, row->endpoint).text
                    : ww_say_thread(listing->timeline, row->worst.group.longest.thread).text,
                row->advice);
    }
}

static struct ww_error *write_unclassed(struct listing *listing)
{
    enum { SHOWN = 3 };
    const struct ww_incidents *incidents = listing->incidents;
    struct ww_explainer *explainer = incidents->explainer;
    struct ww_out *out = listing->job->out;
    size_t count = incidents->unclassed.count;
    const struct ww_facts *facts = &listing->timeline->facts;
    /* Without wake-ups, the last line says what to record. */
    const char *advice =
        facts->recorded & WW_RECORDED_WAKEUPS ? ww_advise_on_unclassed(facts) : NULL;
    if (!count)
        return NULL;
    for (size_t i = 0; i < WW_MIN(count, SHOWN); i++) {
        struct ww_words name =
            ww_say_thread(listing->timeline, incidents->unclassed.items[i].thread);
        listing->width = WW_MIN(WW_MAX(listing->width, strlen(name.text)), WIDEST_VICTIMS);
    }
    ww_out_printf(out,
                  "%s thread%s had a wait that could not be classed, and may be idleness%s%s%s\n",
                  ww_say_count((int64_t)count).text, count == 1 ? "" : "s", advice ? " (" : "",
                  advice ? advice : "", advice ? "):" : ":");
    for (size_t i = 0; i < WW_MIN(count, SHOWN); i++) {
        struct ww_worst_stall alone = {.group.longest = incidents->unclassed.items[i],
                                       .period = WW_NONE};
        const struct ww_wait *wait = &alone.group.longest;
        struct ww_finding finding;
        WW_TRY(ww_explain_wait(explainer, wait, &finding));
        write_line(listing, ww_say_duration(ww_wait_length(wait)).text,
                   ww_say_thread(listing->timeline, wait->thread).text,
                   ww_say_finding(&explainer->account, &finding, &alone).text);
    }
    return NULL;
}

static void write_doubt(const struct listing *listing)
{
    const struct ww_timeline *timeline = listing->timeline;
    int64_t total_ns = 0;
    int64_t inferred_ns = 0;
    int64_t unknown_ns = 0;
    for (size_t i = 0; i < listing->rows; i++) {
        const struct ww_stall_row *row = &listing->incidents->rows.items[i];
        total_ns += row->explained_ns;
        inferred_ns += row->inferred_ns;
        unknown_ns += row->unknown_ns;
    }
    ww_write_doubt(listing->job->out, timeline, total_ns, inferred_ns, unknown_ns);
    if (!(timeline->facts.recorded & WW_RECORDED_WAKEUPS) && unknown_ns * 100 <= total_ns)
        ww_out_printf(listing->job->out, "Waits for other threads cannot be seen; %s.\n",
                      ww_advise_on_doubt(timeline, false));
}

struct ww_error *ww_stalls_write_text(struct ww_job *job, const struct ww_incidents *incidents,
                                      size_t limit)
{
    struct listing listing = {job, incidents, &incidents->explainer->timeline, 0, 0};
    for (size_t count = 0, after; listing.rows < incidents->rows.count && (!limit || count < limit);
         count++, listing.rows = after) {
        after = ww_line_end(incidents, listing.rows);
        listing.width =
            WW_MAX(listing.width, strlen(say_victims(incidents, listing.rows, after).text));
    }
    listing.width = WW_MIN(listing.width, WIDEST_VICTIMS);
    bool has_problem = listing.rows && incidents->rows.items->class < WW_INCIDENT_QUEUEING;
    write_heading(&listing);
    write_kills(&listing);
    if (!has_problem)
        write_all_clear(&listing);
    for (size_t row = 0; row < listing.rows; row = ww_line_end(incidents, row))
        write_incident(&listing, row, ww_line_end(incidents, row));
    size_t found = incidents->stalled_threads + incidents->deadline_rows + incidents->request_rows;
    if (listing.rows < found)
        ww_out_printf(job->out, "%zu more threads stalled; --limit lists them.\n",
                      found - listing.rows);
    write_advice(&listing);
    WW_TRY(write_healthy_services(&listing));
    if (has_problem && ww_row_leads(incidents->rows.items))
        ww_write_label_advice(job->out, &incidents->endpoints);
    WW_TRY(write_unclassed(&listing));
    write_doubt(&listing);
    if (has_problem && (job->style & WW_STYLE_TERMINAL) && incidents->rows.items->endpoint)
        ww_out_printf(job->out, "For the chain behind one: whywait why %s --request %u\n",
                      ww_say_name(job->trace->path).text,
                      incidents->rows.items->worst.group.longest.turn);
    else if (has_problem && (job->style & WW_STYLE_TERMINAL))
        ww_out_printf(
            job->out, "For the chain behind one: whywait why %s --tid %" PRId64 "\n",
            ww_say_name(job->trace->path).text,
            ww_timeline_thread(listing.timeline, incidents->rows.items->worst.group.longest.thread)
                ->tid);
    return NULL;
}
