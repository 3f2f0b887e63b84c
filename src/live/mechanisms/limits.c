/* Waits for memory, and those that a cgroup's limits impose. The limits are read from the files of
 * cgroup v2 as the wait is recorded. */
#include "base/error.h"
#include "base/map.h"
#include "live/bpf/limit_notes.h"
#include "live/mechanisms/finder.h"
#include "live/proc/cgroup_files.h"
#include "live/proc/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

enum { PATH_SIZE = 2 * WW_PROBE_TEXT, LOOK_PERIOD_NS = 250000000 };

static const char *read_setting(const char *cgroup, const char *file, char text[WW_PROC_TEXT_SIZE])
{
    ww_proc_read(ww_open_cgroup_file(cgroup, file), text);
    return text;
}

/* 0 for "max". */
static uint64_t read_number(const char *cgroup, const char *file)
{
    char text[WW_PROC_TEXT_SIZE];
    return strtoull(read_setting(cgroup, file, text), NULL, 10);
}

/* The root is "". */
static void go_up(char *cgroup)
{
    char *slash = strrchr(cgroup, '/');
    *(slash ? slash : cgroup) = 0;
}

/* In the units in which limits are set. */
static void say_size(char *text, size_t size, uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    double value = (double)bytes;
    for (; value >= 1024 && unit + 1 < WW_LENGTH(units); unit++)
        value /= 1024;
    snprintf(text, size, "%.4g %s", value, units[unit]);
}

/* ---- Memory ---- */

/* Shares of a limit. A cgroup that keeps running into one stays above the second. */
static const double NEARLY_FULL = 0.9, FULL = 0.98;

struct memory_limit {
    char cgroup[PATH_SIZE];
    uint64_t bytes; /* 0 if there is none */
    double used;    /* as a share of it */
    uint64_t hits;  /* how often it was reached; 0 unless it is nearly full */
};

static uint64_t read_hits(const char *cgroup, const char *limit)
{
    char text[WW_PROC_TEXT_SIZE];
    const char *hits = ww_proc_value(read_setting(cgroup, "memory.events.local", text), limit);
    return hits ? strtoull(hits, NULL, 10) : 0;
}

/* One that has never been reached has held nobody up. */
static bool is_tighter(const struct memory_limit *a, const struct memory_limit *b)
{
    return !a->hits != !b->hits ? a->hits > 0 : a->used > b->used;
}

/* Of a cgroup and those above it, the one that is nearest its "max" or its "high". */
static struct memory_limit tightest_limit(const char *own, const char *name)
{
    struct memory_limit tightest = {0};
    struct memory_limit limit;
    char file[16];
    snprintf(file, sizeof file, "memory.%s", name);
    for (snprintf(limit.cgroup, sizeof limit.cgroup, "%s", own); *limit.cgroup;
         go_up(limit.cgroup)) {
        limit.bytes = read_number(limit.cgroup, file);
        if (!limit.bytes)
            continue;
        limit.used = (double)read_number(limit.cgroup, "memory.current") / (double)limit.bytes;
        limit.hits = limit.used >= NEARLY_FULL ? read_hits(limit.cgroup, name) : 0;
        if (is_tighter(&limit, &tightest))
            tightest = limit;
    }
    return tightest;
}

/* The process that has over half of `bytes` to itself, or 0. */
static int32_t find_taker(const char *cgroup, uint64_t bytes)
{
    int32_t taker = 0;
    DIR *proc = ww_proc_in_pid_namespace() ? NULL : opendir("/proc");
    for (const struct dirent *entry; proc && !taker && (entry = readdir(proc));) {
        char text[WW_PROC_TEXT_SIZE];
        long pid = strtol(entry->d_name, NULL, 10);
        char *at = pid > 0 && ww_proc_read(ww_proc_file(AT_FDCWD, "/proc/%ld/statm", pid), text)
                       ? strchr(text, ' ')
                       : NULL;
        uint64_t resident = at ? strtoull(at, &at, 10) : 0;
        uint64_t shared = at ? strtoull(at, NULL, 10) : 0;
        if (resident > shared && (resident - shared) * (uint64_t)getpagesize() > bytes / 2 &&
            ww_cgroup_holds(cgroup, pid))
            taker = (int32_t)pid;
    }
    if (proc)
        closedir(proc);
    return taker;
}

/* The look at all processes is repeated so seldom that it takes a hundredth of the time at most. */
static int32_t taker_of(const struct memory_limit *limit, int64_t time)
{
    static _Thread_local struct {
        char cgroup[PATH_SIZE];
        int64_t due;
        int32_t pid;
    } last;
    if (time >= last.due) {
        uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
        int64_t from = ww_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        last.pid = find_taker(limit->cgroup, limit->bytes ? limit->bytes : machine);
        int64_t ns = ww_clock_ns(CLOCK_THREAD_CPUTIME_ID) - from;
        last.due = time + WW_MAX(100 * ns, LOOK_PERIOD_NS);
        memcpy(last.cgroup, limit->cgroup, sizeof last.cgroup);
    }
    return strcmp(last.cgroup, limit->cgroup) == 0 ? last.pid : 0;
}

/* What was last seen of the memory of one cgroup's threads. */
struct memory_look {
    uint64_t key;
    int64_t time;
    struct memory_limit max, high;
    uint64_t refaults, evictions; /* in pages: of the full cgroup, or else of the machine */
    uint64_t swap_ins;
    bool thrashes;    /* most of what is evicted is read again */
    bool swaps;       /* the same, from swap */
    bool is_at_limit; /* the full cgroup runs into its limit now, and not only did once */
};

/* NULL unless one has been reached, and is still near. */
static const struct memory_limit *full_limit(const struct memory_look *look)
{
    const struct memory_limit *limit =
        is_tighter(&look->high, &look->max) ? &look->high : &look->max;
    return limit->hits ? limit : NULL;
}

static void count_refaults(struct memory_look *look)
{
    const struct memory_limit *full = full_limit(look);
    char text[256];
    FILE *file =
        full ? ww_open_cgroup_stream(full->cgroup, "memory.stat") : fopen("/proc/vmstat", "re");
    while (file && fgets(text, sizeof text, file)) {
        char *value = text + strcspn(text, " ");
        if (!*value)
            continue;
        *value++ = 0;
        if (strcmp(text, "workingset_refault_file") == 0)
            look->refaults = strtoull(value, NULL, 10);
        else if (strcmp(text, "workingset_refault_anon") == 0)
            look->swap_ins = strtoull(value, NULL, 10);
        else if (strcmp(text, full ? "pgsteal" : "pgsteal_file") == 0)
            look->evictions = strtoull(value, NULL, 10);
    }
    if (file)
        fclose(file);
}

/* A thread that thrashes waits thousands of times a second, so each look is kept a while. */
static const struct memory_look *look_at_memory(const struct ww_mechanism_search *search)
{
    enum { KEPT_LOOKS = 16, LEAST_PAGES = 256 };
    static _Thread_local struct memory_look looks[KEPT_LOOKS];
    const char *cgroup = search->cgroup ? search->cgroup : "";
    uint64_t key = ww_hash_text(cgroup);
    struct memory_look *look = looks;
    for (size_t i = 0; i < KEPT_LOOKS && look->key != key; i++)
        look = looks[i].key == key || looks[i].time < look->time ? &looks[i] : look;
    if (search->time < look->time + LOOK_PERIOD_NS) {
        static const struct memory_look
            nothing; /* more cgroups are waiting than there is room for */
        return look->key == key ? look : &nothing;
    }
    struct memory_look last = look->key == key ? *look : (struct memory_look){0};
    *look = (struct memory_look){.key = key,
                                 .time = search->time,
                                 .max = tightest_limit(cgroup, "max"),
                                 .high = tightest_limit(cgroup, "high")};
    const struct memory_limit *full = full_limit(look);
    const struct memory_limit *before = full == &look->high ? &last.high : &last.max;
    look->is_at_limit = full && (full->used >= FULL || (before->hits && full->hits > before->hits));
    count_refaults(look);
    /* A full cgroup's totals say enough at the first look, but not the machine's. */
    bool compares = last.time ? !full_limit(&last) == !full_limit(look) : full_limit(look) != NULL;
    uint64_t evicted = look->evictions - last.evictions;
    look->thrashes = compares && look->refaults >= last.refaults && evicted >= LEAST_PAGES &&
                     look->refaults - last.refaults > evicted / 2;
    look->swaps = compares && look->swap_ins >= last.swap_ins + WW_MAX(evicted / 2, LEAST_PAGES);
    return look;
}

static void complete_memory(const struct ww_mechanism_search *search,
                            struct ww_found_mechanism *found)
{
    static const struct memory_limit machine;
    const struct memory_look *look = look_at_memory(search);
    const struct memory_limit *limit = &machine;
    char symptom[96] = "";
    if (found->mechanism == WW_MECHANISM_SWAP_IN || found->mechanism == WW_MECHANISM_REFAULT) {
        bool is_high = full_limit(look) == &look->high;
        if (full_limit(look) && !look->is_at_limit) {
            snprintf(found->detail, sizeof found->detail,
                     "memory is short, in its cgroup or on the machine");
            return;
        }
        if (look->is_at_limit) {
            if (found->mechanism == WW_MECHANISM_SWAP_IN)
                snprintf(symptom, sizeof symptom, ", swapping in");
            else
                snprintf(symptom, sizeof symptom, ", rereading %.80s",
                         *found->subject ? found->subject : "evicted pages");
            found->mechanism = is_high ? WW_MECHANISM_MEMORY_HIGH : WW_MECHANISM_MEMORY_MAX;
        }
    }
    if (ww_mechanisms[found->mechanism].link == WW_IMPOSES) {
        char size[24];
        limit = found->mechanism == WW_MECHANISM_MEMORY_HIGH ? &look->high : &look->max;
        if (!limit->bytes)
            return;
        say_size(size, sizeof size, limit->bytes);
        snprintf(found->subject, sizeof found->subject, "%s", limit->cgroup);
        snprintf(found->detail, sizeof found->detail, "%s%s", size, symptom);
    }
    int32_t taker = taker_of(limit, search->time);
    found->holder = taker == search->pid ? 0 : taker;
}

/* The mechanism of a stretch that is no routine. It is kswapd's job to evict pages that nobody
 * needs again, and a cgroup, which has no kswapd, leaves that job to its own threads. */
static enum ww_mechanism mechanism_of_reclaim(const struct ww_mechanism_search *search,
                                              enum ww_mechanism in_stack)
{
    uint64_t note = search->noted->value;
    if (*search->functions && !in_stack) /* it has asked for this, as through memory.reclaim */
        return WW_NO_MECHANISM;
    if (note & WW_COMPACTS)
        return WW_MECHANISM_COMPACTION;
    if (!(note & (WW_RECLAIMS_FOR_CGROUP | WW_RECLAIM_IS_DAEMONS)))
        return WW_MECHANISM_RECLAIM;
    const struct memory_look *look = look_at_memory(search);
    if (!look->thrashes && !look->swaps && !(note & WW_RECLAIM_IS_HARD))
        return WW_NO_MECHANISM;
    if (note & WW_RECLAIM_IS_DAEMONS)
        return WW_MECHANISM_RECLAIM;
    if (in_stack == WW_MECHANISM_MEMORY_HIGH || in_stack == WW_MECHANISM_MEMORY_MAX)
        return in_stack;
    return is_tighter(&look->high, &look->max) ? WW_MECHANISM_MEMORY_HIGH : WW_MECHANISM_MEMORY_MAX;
}

static void complete_reclaim(const struct ww_mechanism_search *search,
                             struct ww_found_mechanism *found)
{
    *found =
        (struct ww_found_mechanism){.mechanism = mechanism_of_reclaim(search, found->mechanism)};
    if (found->mechanism == WW_MECHANISM_RECLAIM)
        snprintf(found->detail, sizeof found->detail, "free memory is short");
    if (found->mechanism)
        complete_memory(search, found);
}

/* ---- io.max ---- */

static void say_io_limit(struct ww_io_limit limit, char direction, struct ww_found_mechanism *found)
{
    char amount[24];
    say_size(amount, sizeof amount, limit.bytes);
    if (limit.bytes)
        snprintf(found->detail, sizeof found->detail, "%cbps %s/s", direction, amount);
    size_t used = strlen(found->detail);
    if (limit.operations)
        snprintf(found->detail + used, sizeof found->detail - used, "%s%ciops %" PRIu64 "/s",
                 used ? ", " : "", direction, limit.operations);
}

static size_t level_of(const char *cgroup)
{
    size_t level = 0;
    for (; *cgroup; cgroup++)
        level += *cgroup == '/';
    return level;
}

static bool complete_io_max(const struct ww_mechanism_search *search, uint64_t note,
                            struct ww_found_mechanism *found)
{
    static const char *const readers[] = {"vfs_read",     "do_iter_read", "filemap_fault",
                                          "filemap_read", "do_swap_page", "ext4_bread"};
    static const char *const writers[] = {"vfs_write", "do_iter_write", "folio_wait_writeback",
                                          "blkdev_issue_"};
    uint64_t held = note & (WW_LIMIT_HOLDS_READS | WW_LIMIT_HOLDS_WRITES);
    bool reads = false;
    bool writes = false;
    for (size_t i = 0; i < WW_LENGTH(readers); i++)
        reads |= ww_search_has(search, readers[i]);
    for (size_t i = 0; i < WW_LENGTH(writers); i++)
        writes |= ww_search_has(search, writers[i]);
    if (reads || writes)
        held &= reads ? WW_LIMIT_HOLDS_READS : WW_LIMIT_HOLDS_WRITES;
    if (!held)
        return false;
    *found = (struct ww_found_mechanism){.mechanism = WW_MECHANISM_IO_MAX};
    snprintf(found->subject, sizeof found->subject, "%s", search->cgroup ? search->cgroup : "");
    while (level_of(found->subject) > (uint8_t)(note >> WW_LIMIT_LEVEL_SHIFT))
        go_up(found->subject);
    dev_t disk =
        makedev((uint16_t)(note >> WW_LIMIT_MAJOR_SHIFT), (uint32_t)(note >> WW_LIMIT_MINOR_SHIFT));
    reads = !(held & WW_LIMIT_HOLDS_WRITES);
    say_io_limit(ww_read_io_limit(found->subject, disk, reads), reads ? 'r' : 'w', found);
    size_t used = strlen(found->detail);
    if (search->is_inferred)
        snprintf(found->detail + used, sizeof found->detail - used, "%sinferred", used ? "; " : "");
    return true;
}

/* ---- The freezer ---- */

/* Gives the outermost cgroup that is set to be frozen; false if none is. */
static bool find_frozen(const char *own, struct ww_found_mechanism *found)
{
    char cgroup[PATH_SIZE];
    bool is_frozen = false;
    for (snprintf(cgroup, sizeof cgroup, "%s", own); *cgroup; go_up(cgroup)) {
        if (read_number(cgroup, "cgroup.freeze")) {
            memcpy(found->subject, cgroup, sizeof cgroup);
            is_frozen = true;
        }
    }
    return is_frozen;
}

static void complete_freeze(const struct ww_mechanism_search *search,
                            struct ww_found_mechanism *found)
{
    if (find_frozen(search->cgroup, found))
        found->mechanism = WW_MECHANISM_FROZEN_CGROUP;
    else if (found->mechanism) /* it has been thawed since */
        snprintf(found->subject, sizeof found->subject, "%s", search->cgroup);
}

static void complete(const struct ww_mechanism_search *search, struct ww_found_mechanism *found)
{
    if (search->noted && search->noted->mechanism == WW_RECLAIM_NOTE) {
        complete_reclaim(search, found);
        return;
    }
    bool is_noted = search->noted && search->noted->mechanism == WW_LIMIT_NOTE;
    uint64_t note = is_noted ? search->noted->value : 0;
    bool faults = ww_search_has(search, "filemap_fault");
    const char *path = is_noted ? search->noted_path : NULL;
    if (path && (!faults || found->mechanism) && strcmp(found->subject, path) == 0)
        *found->subject = 0;
    bool is_for_disk = !found->mechanism || ww_mechanisms[found->mechanism].link == WW_PRESSES;
    if (is_noted && is_for_disk && complete_io_max(search, note, found))
        return;
    if (search->cgroup &&
        (found->mechanism == WW_MECHANISM_FROZEN_CGROUP ||
         (!found->mechanism && !search->noted &&
          (ww_search_has(search, "do_freezer_trap") || ww_search_has(search, "get_signal")))))
        complete_freeze(search, found);
    if (!found->mechanism) {
        /* A wait for a page that is being migrated is in this function too. */
        if (ww_search_has(search, "do_swap_page") && !ww_search_has(search, "migration_entry"))
            found->mechanism = WW_MECHANISM_SWAP_IN;
        else if ((faults || ww_search_has(search, "filemap_read")) &&
                 (note & WW_LIMIT_LACKS_MEMORY || look_at_memory(search)->thrashes))
            found->mechanism = WW_MECHANISM_REFAULT;
        else if (faults && path)
            found->mechanism = WW_MECHANISM_FAULT;
        if (found->mechanism == WW_MECHANISM_REFAULT && !faults && search->file)
            snprintf(found->subject, sizeof found->subject, "%s", search->file);
        if (found->mechanism == WW_MECHANISM_SWAP_IN || found->mechanism == WW_MECHANISM_REFAULT)
            snprintf(found->detail, sizeof found->detail, "memory is short");
    }
    if (found->mechanism >= WW_MECHANISM_MEMORY_HIGH && found->mechanism <= WW_MECHANISM_REFAULT)
        complete_memory(search, found);
}

const struct ww_finder ww_finder_limits = {complete};
