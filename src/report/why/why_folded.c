/* `why` as folded stacks, for one flame graph of a wait through its whole chain. */
#include "report/why/why.h"
#include "write/folded.h"

static void write_thread(const struct ww_why *why, size_t thread)
{
    const char *name = ww_timeline_name(&why->explainer.timeline, thread);
    struct ww_words nameless = ww_say_thread(&why->explainer.timeline, thread);
    ww_out_folded_frame(why->job->out, name ? name : nameless.text, SIZE_MAX);
}

/* From the outermost frame in. The kernel's plumbing is left out unless all frames are asked for.
 */
static void write_frames(const struct ww_why *why, ww_stack stack)
{
    const struct ww_tables *tables = why->explainer.timeline.tables;
    for (size_t level = ww_stack_depth(&tables->stacks, stack); level--;) {
        const char *function =
            ww_names_text(&tables->names, ww_stack_frame(&tables->stacks, stack, level)->function);
        if (!why->all_frames && ww_is_kernel_plumbing(function))
            continue;
        ww_out_char(why->job->out, ';');
        ww_out_folded_frame(why->job->out, function, SIZE_MAX);
    }
}

static void write_line(const struct ww_why *why, const struct ww_charge *charge, ww_stack stack,
                       int64_t ns)
{
    const struct ww_account *account = &why->explainer.account;
    struct ww_out *out = why->job->out;
    uint32_t links[WW_LISTED_LINKS];
    size_t count = ww_listed_links(account, charge->link, links);
    for (size_t i = 0; i < count; i++) {
        const struct ww_link *link = &account->links.items[links[i]];
        if (link->listed != link->parent)
            ww_out_text(out, ";[more threads]");
        if (i) {
            write_frames(why, ww_wait_detail(&why->explainer.timeline, &link->wait)->site.stack);
            ww_out_char(out, ';');
        }
        write_thread(why, link->thread);
    }
    write_frames(why, stack);
    ww_out_printf(out, ";[%s%s]", ww_cause_name(charge->cause),
                  charge->inferred ? ", inferred" : "");
    if (charge->by) {
        ww_out_char(out, ';');
        write_thread(why, charge->by);
    }
    ww_out_char(out, ' ');
    ww_out_integer(out, (ns + 500) / 1000);
    ww_out_char(out, '\n');
}

/* Shares a running charge's time among the stacks that were sampled in it. */
static bool write_samples(const struct ww_why *why, const struct ww_charge *charge,
                          struct ww_index_range range)
{
    const struct ww_charged_sample *samples = why->explainer.account.samples.items;
    struct ww_map counts = {0};
    bool ok = true;
    for (size_t i = range.first; ok && i < range.after; i++)
        ok = ww_map_put(&counts, samples[i].stack, ww_map_get(&counts, samples[i].stack) + 1);
    for (size_t i = range.first; ok && i < range.after; i++) {
        double share =
            (double)ww_map_get(&counts, samples[i].stack) / (double)(range.after - range.first);
        if (share > 0)
            write_line(why, charge, samples[i].stack, (int64_t)((double)charge->ns * share));
        ww_map_remove(&counts, samples[i].stack);
    }
    ww_map_deinit(&counts);
    return ok;
}

struct ww_error *ww_why_write_folded(const struct ww_why *why)
{
    const struct ww_account *account = &why->explainer.account;
    for (size_t i = 0; i < account->charges.count && !why->job->out->failure; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        struct ww_index_range samples = ww_charge_samples(account, charge);
        if (samples.first == samples.after)
            write_line(why, charge,
                       ww_wait_detail(&why->explainer.timeline, &charge->wait)->site.stack,
                       charge->ns);
        else if (!write_samples(why, charge, samples))
            return ww_error_no_memory();
    }
    return NULL;
}
