#include "timeline/threads.h"

#include <ctype.h>

bool ww_is_recorder_thread(const struct ww_timeline *timeline, size_t thread)
{
    const char *name = ww_timeline_name(timeline, thread);
    return timeline->facts.recorder_pid &&
           (ww_thread_pid(ww_timeline_thread(timeline, thread)) == timeline->facts.recorder_pid ||
            (name && strcmp(name, WW_FILE_HELPER_NAME) == 0));
}

int64_t ww_exit_begins(const struct ww_timeline *timeline, size_t thread)
{
    enum { LAST_INTERVALS = 16 };
    const struct ww_thread_track *track = &timeline->tracks.items[thread];
    size_t count = track->intervals.count;
    if (ww_timeline_thread(timeline, thread)->end == WW_NONE)
        return INT64_MAX;
    ww_pager_note(track->pager, WW_PAGER_SEARCH);
    for (size_t index = count; index; index--) {
        if (track->intervals.items[index - 1].state == WW_SLEEPING ||
            count - index == LAST_INTERVALS)
            return index < count ? track->intervals.items[index].start : INT64_MAX;
    }
    return INT64_MIN;
}

size_t ww_last_sleep_before_exit(const struct ww_timeline *timeline, size_t thread)
{
    enum { REACH = 256 }; /* an exit on a busy machine is interrupted and preempted many times */
    const struct ww_thread_track *track = &timeline->tracks.items[thread];
    size_t count = track->intervals.count;
    if (ww_timeline_thread(timeline, thread)->end == WW_NONE)
        return count;
    ww_pager_note(track->pager, WW_PAGER_SEARCH);
    for (size_t back = 1; back <= WW_MIN(count, REACH); back++)
        if (track->intervals.items[count - back].state == WW_SLEEPING)
            return count - back;
    return count;
}

/* Linux starts each of its own threads in this function, so it is near the end of their stacks. */
static bool begins_in_kernel(const struct ww_tables *tables, ww_stack stack)
{
    enum { REACH = 3 };
    size_t depth = ww_stack_depth(&tables->stacks, stack);
    for (size_t level = depth - WW_MIN(depth, REACH); level < depth; level++) {
        ww_name function = ww_stack_frame(&tables->stacks, stack, level)->function;
        if (strcmp(ww_names_text(&tables->names, function), "kthread") == 0)
            return true;
    }
    return false;
}

/* The names that Linux gives its own threads, of which a text trace says no more. */
static bool has_kernels_name(const char *name)
{
    /* clang-format off */
    static const char *const starts[] = {
        "kworker/", "ksoftirqd/", "ktimers/", "migration/", "cpuhp/", "irq/", "irq_work/", "napi/",
        "rcu_preempt", "rcu_sched", "rcu_tasks_", "rcuc/", "rcub/", "rcuog/", "rcuop/", "rcuos/",
        "kthreadd", "kswapd", "kcompactd", "khugepaged", "khungtaskd", "kauditd", "oom_reaper",
        "jbd2/", "ext4lazyinit", "xfsaild/", "btrfs-transacti", "btrfs-cleaner", "f2fs_ckpt-",
        "f2fs_flush-", "f2fs_gc-", "f2fs_discard-", "txg_sync", "z_wr_i", "z_rd_int",
        "dmcrypt_write", "scsi_eh_", "mmcqd/"};
    /* clang-format on */
    for (size_t i = 0; i < WW_LENGTH(starts); i++)
        if (*name == *starts[i] && ww_starts_with(name, starts[i]))
            return true;
    return ww_starts_with(name, "md") && isdigit((unsigned char)name[2]) &&
           (strstr(name, "_raid") || strstr(name, "_resync"));
}

bool ww_is_kernel_thread(const struct ww_timeline *timeline, size_t thread)
{
    enum { KTHREADD = 2, INTERVALS = 64 };
    const struct ww_thread *known = ww_timeline_thread(timeline, thread);
    const struct ww_thread_track *track = &timeline->tracks.items[thread];
    const struct ww_process *parent = known->process ? ww_process_parent(known->process) : NULL;
    if (known->in_kernel || timeline->facts.higher_priority_wins ||
        (timeline->facts.recorded & WW_RECORDED_CGROUPS))
        return known->in_kernel;
    /* Only the kernel's threads sleep in Linux's state I. The first interval may be a birth. */
    for (size_t i = 1; i < WW_MIN(track->intervals.count, INTERVALS); i++)
        if ((track->intervals.items[i].flags & WW_WAIT_FOR_WORK) ||
            begins_in_kernel(timeline->tables, ww_track_detail(timeline, track, i)->site.stack))
            return true;
    if (parent || known->parent)
        return (parent ? parent->pid : known->parent->tid) == KTHREADD;
    const char *name = ww_timeline_name(timeline, thread);
    return name && (!known->process || known->process->pid == known->tid) && has_kernels_name(name);
}

struct ww_words ww_pool_stem(const char *name)
{
    struct ww_words whole = ww_say_name(name);
    struct ww_words stem = {0};
    size_t used = 0;
    for (const char *at = whole.text; *at;) {
        /* Binder counts its threads in hexadecimal. */
        bool counter = used >= 2 && !memcmp(stem.text + used - 2, "*_", 2) &&
                       !at[strspn(at, "0123456789ABCDEF")];
        size_t digits = counter ? strlen(at) : strspn(at, "0123456789");
        /* The digits in "cc1plus" and "jbd2/" belong to the word, and those in \x1b to the escape.
         */
        bool in_word = digits && !counter &&
                       (isalpha((unsigned char)at[digits]) || at == whole.text ||
                        (at[digits] == '/' && isalpha((unsigned char)at[-1])));
        if (!digits || in_word)
            stem.text[used++] = *at++;
        else
            stem.text[used++] = '*';
        at += in_word ? 0 : digits;
    }
    return stem;
}

uint64_t ww_pool_key(const struct ww_timeline *timeline, size_t thread)
{
    const char *name = ww_timeline_name(timeline, thread);
    if (!name)
        return (uint64_t)ww_timeline_thread(timeline, thread)->tid;
    struct ww_words stem = ww_pool_stem(name);
    return ww_hash_text(stem.text);
}
