/* Choosing and opening the events. */
#include "live/record/capture.h"

#include "base/text.h"
#include "live/bpf/probes.h"
#include "live/proc/proc.h"
#include "read/tracepoint/kinds.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <tracefs.h>
#include <unistd.h>

enum { DEFAULT_RING = 8 << 20, SMALLEST_DEFAULT_RING = 512 << 10, ALL_RINGS = 256 << 20 };
enum { READS_LOSSES = 1 << 4 }; /* PERF_FORMAT_LOST, which headers before Linux 6.0 lack */

/* Each field costs time in every switch, so there is no period, and a tracepoint has no IP without
 * a stack. perf script insists on one for the other events. */
struct perf_event_attr ww_capture_attr(uint32_t type, uint64_t config)
{
    return (struct perf_event_attr){
        .type = type,
        .size = PERF_ATTR_SIZE_VER5,
        .config = config,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       PERF_SAMPLE_CPU | (type == PERF_TYPE_SOFTWARE ? PERF_SAMPLE_IP : 0),
        .read_format = READS_LOSSES,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC};
}

/* Does without what older kernels refuse: the count of losses (6.0), then build ids (5.12). */
static int open_attr(struct perf_event_attr *attr, int32_t tid, int cpu, int leader)
{
    for (;;) {
        int fd = (int)syscall(SYS_perf_event_open, attr, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
        if (fd >= 0 || errno != EINVAL || !(attr->read_format || attr->build_id))
            return fd;
        if (!attr->read_format)
            attr->build_id = 0;
        attr->read_format = 0;
    }
}

static struct ww_error *refusal(const char *what)
{
    int cause = errno;
    char setting[WW_PROC_TEXT_SIZE];
    ww_proc_read(ww_proc_file(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid"), setting);
    long paranoid = strtol(setting, NULL, 10);
    if (cause == EMFILE)
        return ww_error_errno("cannot record %s; raise `ulimit -n`", what);
    if (cause != EACCES && cause != EPERM && cause != ENOSYS)
        return ww_error_errno("cannot record %s: perf_event_open", what);
    const char *remedy =
        cause == ENOSYS ? "The kernel needs CONFIG_PERF_EVENTS, and a sandbox must allow the call"
        : paranoid > 2  ? "Run `sysctl kernel.perf_event_paranoid=2`, or record as root or with "
                          "CAP_SYS_ADMIN"
                        : "Record as root or with CAP_PERFMON; in a container, seccomp must allow "
                          "the call (docker run --cap-add PERFMON)";
    return ww_error_new(WW_ERROR_SYSTEM,
                        "cannot record %s: perf_event_open: %s (kernel.perf_event_paranoid is "
                        "%ld). %s. `whywait top` needs no rights",
                        what, strerror(cause), paranoid, remedy);
}

/* Takes over `fd`, and leads its records to the ring. */
static struct ww_error *adopt(struct ww_capture *capture, struct ww_capture_event *event, int fd,
                              unsigned ring)
{
    struct ww_capture_handle handle = {fd, ring, event == capture->events.items};
    if (!WW_VEC_PUSH(&capture->handles, handle)) {
        close(fd);
        return ww_error_no_memory();
    }
    uint64_t id;
    int output = capture->rings.items[ring].fd;
    if (ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0 ||
        (fd != output && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, output) != 0))
        return ww_error_errno("cannot set up the event %s", event->name);
    return WW_VEC_PUSH(&event->ids, id) ? NULL : ww_error_no_memory();
}

static void close_rings(struct ww_capture *capture)
{
    for (size_t i = 0; i < capture->rings.count; i++)
        if (capture->rings.items[i].page)
            munmap(capture->rings.items[i].page, capture->ring_size + (size_t)getpagesize());
    while (capture->handles.count)
        close(capture->handles.items[--capture->handles.count].fd);
    capture->rings.count = 0;
}

/* Opens the first event on every CPU that is online, for `tid` or with -1 for all, and maps it.
 * If memory is what failed, the result is NULL and there are no rings. */
static struct ww_error *open_rings(struct ww_capture *capture, int32_t tid)
{
    struct ww_capture_event *event = capture->events.items;
    event->ids.count = 0;
    event->attr.wakeup_watermark = (uint32_t)(capture->ring_size / 4);
    for (unsigned cpu = 0; cpu < capture->cpus; cpu++) {
        struct ww_capture_ring ring = {cpu, open_attr(&event->attr, tid, (int)cpu, -1), NULL, 0};
        if (ring.fd < 0 && errno == ENODEV)
            continue;
        if (ring.fd < 0)
            return refusal("context switches");
        capture->rings.items[capture->rings.count++] = ring;
        WW_TRY(adopt(capture, event, ring.fd, (unsigned)capture->rings.count - 1));
        void *page = mmap(NULL, capture->ring_size + (size_t)getpagesize(), PROT_READ | PROT_WRITE,
                          MAP_SHARED, ring.fd, 0);
        if (page == MAP_FAILED) {
            close_rings(capture);
            return NULL;
        }
        capture->rings.items[capture->rings.count - 1].page = page;
    }
    return NULL;
}

static size_t ring_size_for(size_t wanted, unsigned cpus)
{
    size_t default_size = DEFAULT_RING;
    while (default_size > SMALLEST_DEFAULT_RING && default_size > ALL_RINGS / cpus)
        default_size /= 2;
    size_t size = (size_t)getpagesize();
    while (size < (wanted ? wanted : default_size))
        size *= 2;
    return size;
}

/* Unless the user asked for that size, it shrinks until it may be locked. */
static struct ww_error *make_rings(struct ww_capture *capture, bool insists, int32_t tid)
{
    if (!WW_VEC_RESERVE(&capture->rings, capture->cpus))
        return ww_error_no_memory();
    for (;; capture->ring_size /= 2) {
        WW_TRY(open_rings(capture, tid));
        if (capture->rings.count)
            return NULL;
        if (insists || capture->ring_size == (size_t)getpagesize())
            return ww_error_new(WW_ERROR_SYSTEM,
                                "cannot lock %s of buffer for each CPU; give a smaller "
                                "--buffer-size, or raise `ulimit -l` or kernel.perf_event_mlock_kb",
                                ww_say_bytes((int64_t)capture->ring_size).text);
    }
}

/* Adds an event to each CPU's group, or a note. Takes over its format. */
static struct ww_error *join_groups(struct ww_capture *capture, struct ww_capture_event wanted,
                                    struct ww_warnings *notes)
{
    if (!WW_VEC_PUSH(&capture->events, wanted)) {
        free(wanted.format);
        return ww_error_no_memory();
    }
    struct ww_capture_event *event = &capture->events.items[capture->events.count - 1];
    for (unsigned i = 0; i < capture->rings.count; i++) {
        const struct ww_capture_ring *ring = &capture->rings.items[i];
        int fd = open_attr(&event->attr, -1, (int)ring->cpu, ring->fd);
        if (fd < 0 && (i > 0 || errno == EMFILE))
            return refusal(event->name);
        if (fd < 0) {
            ww_warn(notes, "%s is left out: %s", event->name, strerror(errno));
            free(event->format);
            capture->events.count--;
            return NULL;
        }
        WW_TRY(adopt(capture, event, fd, i));
    }
    return NULL;
}

/* The result has no format if this kernel lacks the tracepoint, or hides it. */
static struct ww_capture_event describe(const struct ww_tracepoint_kind *tracepoint, bool stacks)
{
    struct ww_capture_event event = {.system = tracepoint->system, .name = tracepoint->name};
    event.format = tracefs_event_file_read(NULL, event.system, event.name, "format", NULL);
    const char *id = event.format ? strstr(event.format, "\nID:") : NULL;
    event.attr = ww_capture_attr(PERF_TYPE_TRACEPOINT, id ? strtoull(id + 4, NULL, 10) : 0);
    event.attr.sample_type |= PERF_SAMPLE_RAW;
    if (stacks && (tracepoint->flags & WW_KIND_WITH_STACK))
        event.attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN;
    return event;
}

/* Sets errno if so. */
static bool is_out_of_descriptors(void)
{
    int fd = open("/", O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        close(fd);
    return fd < 0 && errno == EMFILE;
}

static struct ww_error *add_tracepoints(struct ww_capture *capture, struct ww_warnings *notes)
{
    const struct ww_tracepoint_kind *kind;
    for (size_t i = 0; (kind = ww_tracepoint_kind_at(i)); i++) {
        if (!(kind->flags & WW_KIND_CAPTURED))
            continue;
        struct ww_capture_event event = describe(kind, capture->stacks);
        if (event.format)
            WW_TRY(join_groups(capture, event, notes));
        else if (is_out_of_descriptors())
            return refusal(event.name);
        else if (!(kind->flags & WW_KIND_OPTIONAL))
            ww_warn(notes, "%s:%s is left out: this kernel lacks it", event.system, event.name);
    }
    return NULL;
}

static struct ww_error *add_faults(struct ww_capture *capture, struct ww_warnings *notes)
{
    struct ww_capture_event faults = {
        .name = "major-faults",
        .attr = ww_capture_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ)};
    return join_groups(capture, faults, notes);
}

/* Follows each thread of a process, and whatever they start. `*denied` is set for want of rights.
 */
static struct ww_error *attach(struct ww_capture *capture, int32_t pid, bool *denied)
{
    struct ww_capture_event *event = capture->events.items;
    struct ww_proc_ids tids = {0};
    struct ww_error *error = ww_proc_list(ww_proc_file(AT_FDCWD, "/proc/%d/task", pid), &tids);
    for (size_t i = 0; !error && !*denied && i < tids.count * capture->rings.count; i++) {
        unsigned ring = (unsigned)(i % capture->rings.count);
        int fd = open_attr(&event->attr, tids.items[i / capture->rings.count],
                           (int)capture->rings.items[ring].cpu, -1);
        *denied = fd < 0 && (errno == EACCES || errno == EPERM);
        if (fd >= 0)
            error = adopt(capture, event, fd, ring);
        else if (errno != ESRCH && !*denied)
            error = refusal("context switches");
    }
    free(tids.items);
    return error || *denied || WW_VEC_PUSH(&capture->pids, pid) ? error : ww_error_no_memory();
}

static struct ww_error *attach_all(struct ww_capture *capture,
                                   const struct ww_capture_options *options)
{
    struct ww_proc_ids everyone = {0};
    struct ww_error *error =
        options->pid_count ? NULL : ww_proc_list(ww_proc_file(AT_FDCWD, "/proc"), &everyone);
    /* The rings hang on this thread, which outlives all others but is of no interest. */
    for (size_t i = 0; i < capture->handles.count; i++)
        capture->handles.items[i].leads = false;
    capture->events.items->attr.inherit = 1;
    for (size_t i = 0; !error && i < options->pid_count + everyone.count; i++) {
        int32_t pid = options->pid_count ? options->pids[i] : everyone.items[i];
        bool denied = false;
        error = pid == getpid() ? NULL : attach(capture, pid, &denied);
        if (denied && options->pid_count)
            error = ww_error_new(WW_ERROR_SYSTEM,
                                 "cannot record process %d, which is not your own; that takes root "
                                 "or CAP_PERFMON. `whywait top -p %d` needs no rights",
                                 pid, pid);
    }
    free(everyone.items);
    return error;
}

static bool may_open(struct perf_event_attr attr)
{
    attr.disabled = 1;
    int fd = -1;
    errno = ENODEV;
    for (int cpu = 0; fd < 0 && errno == ENODEV && cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
        fd = open_attr(&attr, -1, cpu, -1);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

static enum ww_capture_reach find_reach(void)
{
    if (!may_open(ww_capture_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY)))
        return WW_REACH_TASK_SWITCHES;
    struct ww_capture_event switches = describe(ww_tracepoint_kind_at(0), false);
    bool allowed = switches.format && may_open(switches.attr);
    free(switches.format);
    return allowed ? WW_REACH_TRACEPOINTS : WW_REACH_CPU_SWITCHES;
}

/* A descriptor for each event on each CPU is more than the usual soft limit allows. */
static void allow_all_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static struct ww_capture_event first_event(const struct ww_capture *capture)
{
    struct ww_capture_event first = {
        .name = "dummy", .attr = ww_capture_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY)};
    first.attr.disabled = first.attr.watermark = 1;
    first.attr.task = first.attr.comm = first.attr.comm_exec = !capture->probes || capture->stacks;
    first.attr.mmap = first.attr.mmap2 = capture->stacks;
    /* The unwinder opens a binary at once, and needs its inode in place of its build id. */
    first.attr.build_id = capture->stacks && !capture->probes;
    first.attr.context_switch = capture->reach > WW_REACH_TRACEPOINTS;
    first.attr.exclude_kernel = first.attr.exclude_hv = capture->reach == WW_REACH_TASK_SWITCHES;
    return first;
}

static void choose_reach(struct ww_capture *capture, const struct ww_capture_options *options)
{
    capture->stacks = options->stacks;
    if (!options->no_probes)
        capture->shortfall = ww_probes_open(capture, options, capture->wanted_ring_size);
    capture->reach = capture->probes ? WW_REACH_PROBES : find_reach();
    capture->stacks &= capture->reach <= (options->no_call_chains || options->stacks_need_probes
                                              ? WW_REACH_PROBES
                                              : WW_REACH_TRACEPOINTS);
    capture->renumbered = capture->reach <= WW_REACH_TRACEPOINTS && ww_proc_in_pid_namespace();
    capture->call_chains = capture->stacks && !options->no_call_chains;
    capture->task_records = !capture->probes || (capture->call_chains && !capture->renumbered);
    capture->ring_size = capture->probes ? SMALLEST_DEFAULT_RING : capture->wanted_ring_size;
}

/* A capture that is observed runs for months in little memory, and sheds load instead. */
static struct ww_error *start_backlog(struct ww_capture *capture,
                                      const struct ww_capture_options *options)
{
    enum { LARGEST_BACKLOG = 128 << 20 };
    for (size_t i = 0; i < capture->rings.count; i++) {
        struct perf_event_mmap_page *page = capture->rings.items[i].page;
        WW_TRY(ww_backlog_add(&capture->backlog,
                              (struct ww_kernel_ring){capture->rings.items[i].fd,
                                                      (uint64_t *)&page->data_tail,
                                                      (const uint64_t *)&page->data_head,
                                                      (const uint8_t *)page + getpagesize(),
                                                      capture->ring_size, false}));
    }
    return ww_backlog_start(&capture->backlog, options->observer ? 0 : LARGEST_BACKLOG);
}

struct ww_error *ww_capture_open(struct ww_capture *capture,
                                 const struct ww_capture_options *options,
                                 struct ww_warnings *notes)
{
    unsigned cpus = (unsigned)sysconf(_SC_NPROCESSORS_CONF);
    allow_all_descriptors();
    *capture = (struct ww_capture){.cpus = cpus,
                                   .wanted_ring_size = ring_size_for(options->ring_size, cpus)};
    WW_TRY(ww_backlog_open(&capture->backlog));
    capture->ready = capture->backlog.due;
    choose_reach(capture, options);
    if (is_out_of_descriptors())
        return refusal("anything");
    if (capture->reach > options->least && options->least == WW_REACH_PROBES)
        return ww_error_new(WW_ERROR_SYSTEM, "this needs eBPF, but %s",
                            ww_error_message(capture->shortfall));
    if (capture->reach == WW_REACH_TASK_SWITCHES && capture->reach > options->least &&
        capture->shortfall)
        return ww_error_new(WW_ERROR_SYSTEM,
                            "tracing the scheduler takes root, or CAP_BPF and CAP_PERFMON with "
                            "kernel.perf_event_paranoid at 2 or less");
    if (capture->reach > options->least)
        return ww_error_new(WW_ERROR_SYSTEM,
                            "tracing the scheduler takes root, or CAP_PERFMON and read access to "
                            "/sys/kernel/tracing");
    if (!WW_VEC_PUSH(&capture->events, first_event(capture)))
        return ww_error_no_memory();
    bool per_task = capture->reach == WW_REACH_TASK_SWITCHES;
    WW_TRY(make_rings(capture, options->ring_size && !capture->probes, per_task ? 0 : -1));
    WW_TRY(per_task ? attach_all(capture, options) : NULL);
    WW_TRY(capture->probes ? ww_probes_declare(capture->probes) : NULL);
    WW_TRY(capture->reach == WW_REACH_TRACEPOINTS ? add_tracepoints(capture, notes) : NULL);
    WW_TRY(capture->reach <= WW_REACH_TRACEPOINTS ? add_faults(capture, notes) : NULL);
    return start_backlog(capture, options);
}

void ww_capture_close(struct ww_capture *capture)
{
    ww_backlog_close(&capture->backlog);
    ww_probes_close(capture->probes);
    ww_error_destroy(capture->shortfall);
    close_rings(capture);
    for (size_t i = 0; i < capture->events.count; i++) {
        free(capture->events.items[i].format);
        free(capture->events.items[i].ids.items);
    }
    free(capture->events.items);
    free(capture->rings.items);
    free(capture->handles.items);
    free(capture->pids.items);
    *capture = (struct ww_capture){0};
}
