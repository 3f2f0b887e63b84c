/* Cuts the walk back from a command's end into steps. */
#include "report/path/path.h"

/* The step that is being gathered, from its end back. */
struct gatherer {
    struct ww_path *path;
    struct ww_window window;
    uint64_t process;
    struct cause {
        int64_t ns, longest;
        uint32_t thread, charge; /* of the longest part */
    } causes[WW_PATH_CAUSES];
};

static uint32_t owning_link(const struct ww_path *path, uint32_t index)
{
    const struct ww_account *account = &path->explainer->account;
    while (index && ww_profile_of(account->waits, account->links.items[index].thread)->in_kernel)
        index = account->links.items[index].parent;
    return index;
}

uint32_t ww_path_owner(const struct ww_path *path, const struct ww_charge *charge)
{
    return path->explainer->account.links.items[owning_link(path, charge->link)].thread;
}

struct ww_sentence ww_path_say_charge(const struct ww_path *path, const struct ww_charge *charge)
{
    const struct ww_account *account = &path->explainer->account;
    struct ww_sentence sentence = {0};
    if (owning_link(path, charge->link) != charge->link && charge->cause != WW_CAUSE_IO)
        ww_sentence_add(
            &sentence, "waited for %s, which ",
            ww_say_thread(&path->explainer->timeline, ww_charge_thread(account, charge)).text);
    ww_sentence_add(&sentence, "%s%s", ww_say_charge(account, charge).text,
                    charge->inferred ? " (inferred)" : "");
    return sentence;
}

static void finish_step(struct gatherer *gatherer)
{
    const struct cause *causes = gatherer->causes;
    const struct cause *most = causes;
    for (size_t i = 1; i < WW_PATH_CAUSES; i++)
        most = causes[i].ns > most->ns ? &causes[i] : most;
    struct ww_step step = {.window = gatherer->window,
                           .running_ns = causes[WW_CAUSE_RUNNING].ns,
                           .queued_ns = causes[WW_CAUSE_CPU].ns + causes[WW_CAUSE_IDLE_CPU].ns +
                                        causes[WW_CAUSE_THROTTLED].ns,
                           .thread = most->thread,
                           .charge = most->charge};
    if (most->ns && !WW_VEC_PUSH(&gatherer->path->steps, step))
        gatherer->path->explainer->account.failed = true;
    memset(gatherer->causes, 0, sizeof gatherer->causes);
}

/* The owner's own wait names the file, also where one of the kernel's threads worked for it. */
static void note_file(struct ww_path *path, uint32_t owner, struct ww_window window)
{
    const struct ww_timeline *timeline = &path->explainer->timeline;
    const struct ww_thread_track *track = ww_track_of(timeline, owner);
    size_t index = ww_track_find(track, window.start);
    if (index >= track->intervals.count ||
        !ww_state_in(track->intervals.items[index].state, WW_WAITING_STATES))
        return;
    const struct ww_wait wait = {.thread = owner, .detail = ww_track_detail_index(track, index)};
    struct ww_file_wait part = {ww_window_length(window), owner, ww_wait_object(timeline, &wait)};
    if (ww_wait_on(timeline, &wait, WW_OBJECT_FILE) && !WW_VEC_PUSH(&path->file_waits, part))
        path->explainer->account.failed = true;
}

static void take_part(void *context, const struct ww_charge *part, struct ww_window window)
{
    struct gatherer *gatherer = context;
    uint32_t thread = ww_path_owner(gatherer->path, part);
    uint64_t process = ww_path_process_key(gatherer->path, thread);
    if (process != gatherer->process) {
        finish_step(gatherer);
        gatherer->process = process;
        gatherer->window.end = window.end;
    }
    gatherer->window.start = window.start;
    struct cause *cause = &gatherer->causes[part->cause];
    int64_t ns = ww_window_length(window);
    if (ns > cause->longest)
        *cause = (struct cause){cause->ns, ns, thread, part->id};
    cause->ns += ns;
    note_file(gatherer->path, thread, window);
}

/* The life of the subject's whole process, within the window. */
static struct ww_window life_of_command(const struct ww_path *path)
{
    const struct ww_timeline *timeline = &path->explainer->timeline;
    const struct ww_process *process = ww_path_thread(path, path->subject)->process;
    struct ww_window life = ww_timeline_life(timeline, path->subject);
    if (process && process->leader)
        life.start = WW_MIN(life.start, ww_timeline_life(timeline, process->leader->index).start);
    return life;
}

/* A recorder holds its command back until it is ready. That time is not the command's. */
static bool is_launcher(const struct ww_path *path, const struct ww_step *step)
{
    const struct ww_process *process = ww_path_thread(path, path->subject)->process;
    return process && ww_process_parent(process) &&
           ww_process_parent(process) == ww_path_thread(path, step->thread)->process;
}

struct ww_error *ww_path_find_steps(struct ww_path *path)
{
    struct ww_account *account = &path->explainer->account;
    struct gatherer gatherer = {.path = path, .process = UINT64_MAX};
    path->steps.count = path->file_waits.count = 0;
    account->on_part = take_part;
    account->context = &gatherer;
    struct ww_error *error = ww_attribute_path(account, path->subject, life_of_command(path));
    account->on_part = NULL;
    account->context = NULL;
    WW_TRY(error);
    finish_step(&gatherer);
    if (account->failed || !path->steps.count)
        return ww_error_no_memory();
    struct ww_step *steps = path->steps.items;
    while (path->steps.count > 1 && is_launcher(path, &steps[path->steps.count - 1]))
        path->steps.count--;
    for (size_t low = 0, high = path->steps.count - 1; low < high; low++, high--) {
        struct ww_step later = steps[low];
        steps[low] = steps[high];
        steps[high] = later;
    }
    return NULL;
}
