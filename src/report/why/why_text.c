/* `why` for people: time by cause, then the worst stalls as trees. */
#include "report/why/why.h"

#include <inttypes.h>

enum {
    SHARE = 20,      /* a tree leaves out what is under this fraction of the stall */
    FULL_DEPTH = 8,  /* below this, a tree skips to the end of the chain */
    SHOWN_FRAMES = 8 /* of a stack */
};

static void write_causes(const struct ww_why *why)
{
    const struct ww_account *account = &why->account;
    struct ww_out *out = why->job->out;
    double percent = 100 / (double)(account->window.end - account->window.start);
    size_t shown = WW_MIN(account->charges.count, why->limit ? (size_t)why->limit : SIZE_MAX);
    int64_t rest = account->window.end - account->window.start;
    for (size_t i = 0; i < shown; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        ww_out_printf(out, "%11s %5.1f%%  %s%s\n", ww_say_duration(charge->ns).text,
                      (double)charge->ns * percent, ww_say_cause(account, charge).text,
                      charge->inferred ? " (inferred)" : "");
        rest -= charge->ns;
    }
    if (rest)
        ww_out_printf(out, "%11s %5.1f%%  %zu smaller causes; --limit 0 lists them\n",
                      ww_say_duration(rest).text, (double)rest * percent,
                      account->charges.count - shown);
    ww_write_doubt(out, &why->timeline, account->window.end - account->window.start,
                   account->inferred_ns, account->unknown_ns);
}

/* One stall's account, as it is drawn. */
struct tree {
    const struct ww_why *why;
    struct ww_finding finding;
    int64_t least;
    /* The links worth drawing, each with its first such child and its next such sibling. */
    struct branch {
        uint32_t child, sibling;
    } * branches;
};

static struct ww_out *indent(const struct tree *tree, size_t depth)
{
    ww_out_repeat(tree->why->job->out, ' ', 2 * depth);
    return tree->why->job->out;
}

static void write_stack(const struct tree *tree, size_t depth, const char *label, ww_name stack)
{
    const struct ww_job *job = tree->why->job;
    const char *frames = ww_telling_frames(ww_names_text(&job->trace->names, stack));
    if (!frames)
        return;
    ww_out_printf(indent(tree, depth), "%s%s ", ww_job_color(job, "\033[2m"), label);
    ww_out_stack(job->out, frames, SHOWN_FRAMES);
    ww_out_printf(job->out, "%s\n", ww_job_color(job, "\033[0m"));
}

static void write_charges(const struct tree *tree, uint32_t link, size_t depth)
{
    const struct ww_why *why = tree->why;
    const struct ww_account *account = &why->account;
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        bool is_main = charge == tree->finding.main;
        if (charge->link != link || (charge->ns < tree->least && !is_main))
            continue;
        struct ww_out *out = indent(tree, depth);
        ww_out_printf(out, "%s: ", ww_say_duration(charge->ns).text);
        if (charge->cause == WW_CAUSE_CPU)
            ww_out_printf(
                out, "waited for CPU %u behind %s", charge->cpu,
                ww_say_thread_fully(&why->timeline, charge->by, charge->longest_start).text);
        else
            ww_out_text(out, ww_say_charge(account, charge).text);
        ww_out_text(out, charge->inferred ? " (inferred)" : "");
        if (is_main)
            ww_out_printf(out, "   %s<- the cause%s", ww_job_color(why->job, "\033[1;31m"),
                          ww_job_color(why->job, "\033[0m"));
        ww_out_char(out, '\n');
        write_stack(tree, depth + 1, "at", charge->where.stack);
    }
}

static void write_link(const struct tree *tree, uint32_t index, size_t depth)
{
    const struct ww_why *why = tree->why;
    const struct ww_link *link = &why->account.links.items[index];
    struct ww_words where = ww_say_place(&why->timeline, link->where);
    ww_out_printf(
        indent(tree, depth), "%s: %s%s%swoken by %s\n", ww_say_duration(link->ns).text,
        *where.text ? "blocked" : "", where.text, *where.text ? ", " : "",
        ww_say_thread_fully(&why->timeline, link->thread, why->account.window.start).text);
    write_stack(tree, depth + 1, "at", link->where.stack);
    write_stack(tree, depth + 1, "woken from", link->where.waker_stack);
}

/* Draws depth first. Siblings are few, since each holds a fair share, so `pending` stays small. */
static void write_branches(const struct tree *tree)
{
    struct pending {
        uint32_t link;
        size_t depth;
    } pending[SHARE + 3] = {{0, 0}};
    uint32_t main = tree->finding.main->link;
    for (size_t count = 1; count;) {
        struct pending at = pending[--count];
        const struct branch *branch = &tree->branches[at.link];
        if (branch->sibling)
            pending[count++] = (struct pending){branch->sibling, at.depth};
        size_t skipped = 0;
        for (; at.depth > FULL_DEPTH && at.link != main && branch->child &&
               !tree->branches[branch->child].sibling;
             skipped++)
            branch = &tree->branches[at.link = branch->child];
        if (skipped)
            ww_out_printf(indent(tree, at.depth), "... through %zu more threads ...\n", skipped);
        if (at.link)
            write_link(tree, at.link, at.depth);
        write_charges(tree, at.link, at.depth + 1);
        if (branch->child)
            pending[count++] = (struct pending){branch->child, at.depth + 1};
    }
}

static struct ww_error *write_tree(struct ww_why *why, const struct ww_stall *stall,
                                   const struct ww_worst_stall *worst)
{
    const struct ww_job *job = why->job;
    const struct ww_account *account = &why->account;
    struct tree tree = {.why = why, .least = (stall->end - stall->start) / SHARE + 1};
    WW_TRY(ww_stall_judge(&why->account, stall, &tree.finding));
    if (!(tree.branches = calloc(account->links.count, sizeof *tree.branches)))
        return ww_error_no_memory();
    uint32_t towards_main = tree.finding.main->link;
    for (uint32_t i = (uint32_t)account->links.count; --i;) {
        const struct ww_link *link = &account->links.items[i];
        if (link->ns < tree.least && i != towards_main)
            continue;
        towards_main = i == towards_main ? link->parent : towards_main;
        tree.branches[i].sibling = tree.branches[link->parent].child;
        tree.branches[link->parent].child = i;
    }
    ww_out_printf(job->out, "\n%s%s waited %s at %s%s: %s\n", ww_job_color(job, "\033[1m"),
                  ww_say_thread_fully(&why->timeline, stall->thread, stall->start).text,
                  ww_say_duration(stall->end - stall->start).text, ww_say_time(stall->start).text,
                  ww_job_color(job, "\033[0m"), ww_say_finding(account, &tree.finding, worst).text);
    write_branches(&tree);
    free(tree.branches);
    return NULL;
}

struct ww_error *ww_why_write_text(struct ww_why *why)
{
    const struct ww_job *job = why->job;
    struct ww_stall_finder *finder = &why->finder;
    struct ww_window window = why->account.window;
    uint32_t subject = why->account.links.items[0].thread;
    if (why->span.thread) {
        ww_out_name(job->out, ww_names_text(&job->trace->names, why->span.name));
        ww_out_printf(job->out, ", the slowest of %" PRIu64 ", on ", why->span_count);
        finder->every_wait = true; /* inside a span, any wait is time lost */
        if (!ww_job_option(job, "min"))
            finder->shortest = WW_MIN(finder->shortest, (window.end - window.start) / 10 + 1);
    }
    ww_out_printf(job->out, "%s: %s from %s\n",
                  ww_say_thread_fully(&why->timeline, subject, window.end).text,
                  ww_say_duration(window.end - window.start).text, ww_say_time(window.start).text);
    write_causes(why);
    WW_TRY(ww_find_stalls(finder, subject));
    /* A window around one wait hides the thread's habits, and says that this wait is meant. */
    if (!finder->stalls.count && why->timeline.lines.items[subject].intervals.count < 8) {
        bool every_wait = finder->every_wait;
        finder->every_wait |= job->trace_options.window.start || job->trace_options.window.end;
        WW_TRY(ww_find_stalls(finder, subject));
        finder->every_wait = every_wait;
    }
    if (!finder->stalls.count) {
        ww_out_printf(job->out, "No stall of %s or more.\n",
                      ww_say_duration(finder->shortest).text);
        return NULL;
    }
    struct ww_worst_stall worst = ww_worst_of_stalls(finder);
    WW_VEC_SORT(&finder->stalls, ww_longest_stall_first);
    for (size_t i = 0; i < WW_MIN(finder->stalls.count, (size_t)why->tree_limit); i++)
        WW_TRY(write_tree(why, &finder->stalls.items[i], i ? NULL : &worst));
    if (worst.count > why->tree_limit)
        ww_out_printf(job->out, "\n%" PRId64 " stalls took %s in all; --stalls N draws more.\n",
                      worst.count, ww_say_duration(worst.total_ns).text);
    return NULL;
}
