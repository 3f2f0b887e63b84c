/* Draws one stall's account as a tree. */
#include "report/why/why.h"

enum {
    SHARE = 20,       /* a tree leaves out what is under one part in this many of the stall */
    FULL_DEPTH = 8,   /* below this, a tree skips to the end of the chain */
    SHOWN_FRAMES = 8, /* of a stack, unless all are asked for */
};

struct tree {
    struct ww_why *why;
    const struct ww_finding *finding;
    int64_t least;
    double scale; /* from the waits that were sampled to all */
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

/* The kernel says what it was by its first telling frame. Of the program's frames, those from the
 * function that called into the runtime outwards say why. */
static bool is_shown(const struct ww_tables *tables, const struct ww_frame *frame, size_t level,
                     struct ww_stack_reading reading, size_t depth, size_t shown)
{
    bool has_user_frames = reading.user_level < depth;
    if (level < reading.user_level)
        return !ww_is_kernel_plumbing(ww_names_text(&tables->names, frame->function)) &&
               (!has_user_frames || (shown < 2 && !(frame->flags & WW_FRAME_UNNAMED)));
    return !reading.code || !ww_is_library_frame(&tables->names, frame) ||
           (level + 1 == reading.code_level && !(frame->flags & WW_FRAME_UNNAMED));
}

/* Whether both are nameless places in one module, such as "ntoskrnl.exe+0x232fa3". */
static bool repeats_module(const struct ww_names *names, const struct ww_frame *frame,
                           const struct ww_frame *inner)
{
    const char *text = ww_names_text(names, frame->function);
    const char *plus = strrchr(text, '+');
    return inner && frame->flags & inner->flags & WW_FRAME_UNNAMED && plus &&
           strncmp(text, ww_names_text(names, inner->function), (size_t)(plus - text) + 1) == 0;
}

static void write_stack(const struct tree *tree, size_t indentation, const char *label,
                        ww_stack stack)
{
    const struct ww_job *job = tree->why->job;
    const struct ww_tables *tables = &job->trace->tables;
    struct ww_stack_reading reading = ww_read_stack(&tree->why->explainer.waits.stacks, stack);
    size_t depth = ww_stack_depth(&tables->stacks, stack);
    size_t shown = 0;
    const struct ww_frame *inner = NULL; /* the last that was shown, in a stack that is too long */
    for (size_t level = 0; level < depth; level++) {
        const struct ww_frame *frame = ww_stack_frame(&tables->stacks, stack, level);
        bool before_code = reading.code && level < reading.code_level;
        if (!tree->why->all_frames && (!is_shown(tables, frame, level, reading, depth, shown) ||
                                       (before_code && shown >= SHOWN_FRAMES / 2) ||
                                       repeats_module(&tables->names, frame, inner)))
            continue;
        inner = depth > SHOWN_FRAMES ? frame : NULL;
        if (!shown++)
            ww_out_printf(indent(tree, indentation), "%s%s ", ww_job_color(job, "\033[2m"), label);
        else
            ww_out_text(job->out, " <- ");
        if (shown > SHOWN_FRAMES && !tree->why->all_frames) {
            ww_out_text(job->out, "...");
            break;
        }
        ww_out_name(job->out, ww_names_text(&tables->names, frame->function));
        if (frame->file && (tree->why->all_frames || level == reading.code_level))
            ww_out_printf(job->out, frame->line ? " (%s:%u)" : " (%s)",
                          ww_say_name(ww_names_text(&tables->names, frame->file)).text,
                          frame->line);
    }
    if (shown)
        ww_out_printf(job->out, "%s\n", ww_job_color(job, "\033[0m"));
}

static struct ww_words say_time(const struct tree *tree, int64_t ns)
{
    return ww_say_duration((int64_t)((double)ns * tree->scale + 0.5));
}

static void write_charges(const struct tree *tree, uint32_t link, size_t depth)
{
    const struct ww_why *why = tree->why;
    const struct ww_account *account = &why->explainer.account;
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        /* Of a request's repeated calls, their number is the cause. */
        bool is_main = charge == tree->finding->main &&
                       !(tree->finding == &why->request.finding && why->request.repeated_calls);
        if (charge->link != link || (charge->ns < tree->least && !is_main))
            continue;
        struct ww_out *out = indent(tree, depth);
        ww_out_printf(out, "%s: ", say_time(tree, charge->ns).text);
        if (charge->cause == WW_CAUSE_CPU)
            ww_out_printf(
                out, "waited for CPU %u behind %s", charge->cpu,
                ww_say_thread_fully(&why->explainer.timeline, charge->by, charge->longest_start)
                    .text);
        else
            ww_out_text(out, ww_say_charge(account, charge).text);
        ww_out_text(out, charge->inferred ? " (inferred)" : "");
        if (is_main)
            ww_out_printf(out, "   %s<- the cause%s", ww_job_color(why->job, "\033[1;31m"),
                          ww_job_color(why->job, "\033[0m"));
        ww_out_char(out, '\n');
        write_stack(tree, depth + 1, "at", ww_charge_code(account, charge).stack);
    }
}

static void write_link(const struct tree *tree, uint32_t index, size_t depth)
{
    struct ww_explainer *explainer = &tree->why->explainer;
    const struct ww_link *link = &explainer->account.links.items[index];
    const struct ww_wait_detail *detail = ww_wait_detail(&explainer->timeline, &link->wait);
    struct ww_words name =
        ww_say_thread_fully(&explainer->timeline, link->thread, link->wait.start);
    ww_out_printf(indent(tree, depth), "%s: %s\n", say_time(tree, link->ns).text,
                  ww_say_link(&explainer->account, link, name.text).text);
    write_stack(tree, depth + 1, "at", detail->site.stack);
    write_stack(tree, depth + 1, "woken from", detail->waker_stack);
}

/* Draws depth first. Siblings are few, since each holds a fair share, so `pending` stays small. */
static void write_branches(const struct tree *tree)
{
    struct pending {
        uint32_t link;
        size_t depth;
    } pending[SHARE + 3] = {{0, 0}};
    uint32_t main = tree->finding->main->link;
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

struct ww_error *ww_why_write_tree(struct ww_why *why, const struct ww_finding *finding,
                                   int64_t total_ns)
{
    const struct ww_account *account = &why->explainer.account;
    struct tree tree = {why, finding, ww_account_total(account) / SHARE + 1,
                        (double)total_ns / (double)ww_account_total(account),
                        calloc(account->links.count, sizeof *tree.branches)};
    if (!tree.branches)
        return ww_error_no_memory();
    uint32_t towards_main = finding->main->link;
    for (uint32_t i = (uint32_t)account->links.count; --i;) {
        const struct ww_link *link = &account->links.items[i];
        if (link->ns < tree.least && i != towards_main)
            continue;
        towards_main = i == towards_main ? link->parent : towards_main;
        tree.branches[i].sibling = tree.branches[link->parent].child;
        tree.branches[link->parent].child = i;
    }
    write_branches(&tree);
    free(tree.branches);
    return NULL;
}
