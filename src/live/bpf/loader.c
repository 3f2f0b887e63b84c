#include "live/bpf/loader.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EMBED(name) \
    __asm__(".pushsection .rodata\n" \
            ".balign 8\n" \
            "ww_" #name "_object: .incbin \"" WW_GENERATED "/" #name ".bpf.o\"\n" \
            "ww_" #name "_object_end:\n" \
            ".popsection"); \
    extern const char ww_##name##_object[] __attribute__((visibility("hidden"))); \
    extern const char ww_##name##_object_end[] __attribute__((visibility("hidden")))

EMBED(probes);
EMBED(direct_probes); /* see kernel/reads.h */

static struct ww_error *refusal(const char *what)
{
    if (errno == EMFILE)
        return ww_error_new(WW_ERROR_SYSTEM, "it needs more open files than `ulimit -n` allows");
    if (errno == EPERM)
        return ww_error_new(WW_ERROR_SYSTEM, "it takes root, or CAP_BPF and CAP_PERFMON");
    return ww_error_errno("the kernel refused %s", what);
}

static bool has_field(const struct btf *btf, const char *structure, const char *field)
{
    int id = btf__find_by_name_kind(btf, structure, BTF_KIND_STRUCT);
    const struct btf_type *type = id > 0 ? btf__type_by_id(btf, (__u32)id) : NULL;
    for (unsigned i = 0; type && i < btf_vlen(type); i++)
        if (strcmp(btf__name_by_offset(btf, btf_members(type)[i].name_off), field) == 0)
            return true;
    return false;
}

/* Some kernels refuse programs on their functions, and one refusal would fail all the others. */
static bool may_hook(const struct btf *btf, const char *function)
{
    static const struct bpf_insn empty[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                            {.code = BPF_JMP | BPF_EXIT}};
    int id = btf ? btf__find_by_name_kind(btf, function, BTF_KIND_FUNC) : -1;
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FEXIT,
                .attach_btf_id = (__u32)id);
    int fd = id > 0 ? bpf_prog_load(BPF_PROG_TYPE_TRACING, "whywait", "Dual MIT/GPL", empty,
                                    WW_LENGTH(empty), &options)
                    : -1;
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

static bool has_helper(const struct btf *btf, const char *constant)
{
    int id = btf__find_by_name_kind(btf, "bpf_func_id", BTF_KIND_ENUM);
    const struct btf_type *type = id > 0 ? btf__type_by_id(btf, (__u32)id) : NULL;
    for (unsigned i = 0; type && i < btf_vlen(type); i++)
        if (strcmp(btf__name_by_offset(btf, btf_enum(type)[i].name_off), constant) == 0)
            return true;
    return !type; /* then the verifier will tell */
}

static bool has_tracepoint(const struct btf *btf, const char *type)
{
    return btf && btf__find_by_name_kind(btf, type, BTF_KIND_TYPEDEF) > 0;
}

/* What decides which programs are loaded. */
struct kernel_traits {
    bool hooks_rwsems;
    bool hooks_syns;
    bool throttles_queues;
    bool traces_sockets; /* it has sock_recv_length and sock_send_length */
    bool traces_segments;
    bool reads_directly;
};

/* Reads from the kernel's BTF how many arguments sched_switch has, and its traits. */
static struct ww_error *inspect_kernel(struct ww_probe_options *options,
                                       struct kernel_traits *traits)
{
    enum { WITH_STATE = 5 }; /* the probe's own, preempt, prev, next and prev_state */
    struct btf *btf = btf__parse("/sys/kernel/btf/vmlinux", NULL);
    if (!btf && errno == EMFILE)
        return refusal("its BTF");
    int id = btf ? btf__find_by_name_kind(btf, "btf_trace_sched_switch", BTF_KIND_TYPEDEF) : -1;
    const struct btf_type *type = id > 0 ? btf__type_by_id(btf, (__u32)id) : NULL;
    while (type && !btf_is_func_proto(type))
        type = btf__type_by_id(btf, type->type);
    options->switch_has_state = type && btf_vlen(type) >= WITH_STATE;
    traits->traces_sockets = has_tracepoint(btf, "btf_trace_sock_recv_length");
    traits->traces_segments = has_tracepoint(btf, "btf_trace_tcp_probe");
    traits->reads_directly =
        btf && btf__find_by_name_kind(btf, "bpf_rdonly_cast", BTF_KIND_FUNC) > 0;
    traits->hooks_rwsems = may_hook(btf, "rwsem_down_write_slowpath");
    traits->hooks_syns = may_hook(btf, "tcp_conn_request");
    traits->throttles_queues = btf && has_field(btf, "task_group", "cfs_bandwidth") &&
                               !has_field(btf, "task_struct", "throttled");
    bool is_recent = btf && has_helper(btf, "BPF_FUNC_task_pt_regs"); /* the newest that is used */
    btf__free(btf);
    if (id <= 0)
        return ww_error_new(WW_ERROR_SYSTEM, "this kernel has no BTF");
    return is_recent
               ? NULL
               : ww_error_new(WW_ERROR_SYSTEM, "this kernel lacks bpf_task_pt_regs of Linux 5.15");
}

/* NULL on failure. */
static void *map_memory(struct ww_loader *loader, int fd, size_t size, int access, size_t offset)
{
    if (!WW_VEC_RESERVE(&loader->mappings, loader->mappings.count + 1))
        return NULL;
    void *address = mmap(NULL, size, access, MAP_SHARED, fd, (off_t)offset);
    if (address == MAP_FAILED)
        return NULL;
    loader->mappings.items[loader->mappings.count++] = (struct ww_mapped){address, size};
    return address;
}

static struct bpf_map *table(const struct ww_loader *loader, const char *name)
{
    return bpf_object__find_map_by_name(loader->object, name);
}

static void *map_table(struct ww_loader *loader, const char *name)
{
    const struct bpf_map *map = table(loader, name);
    return map_memory(loader, bpf_map__fd(map),
                      (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map),
                      PROT_READ | PROT_WRITE, 0);
}

static struct ww_error *add_ring(struct ww_loader *loader)
{
    size_t page = (size_t)getpagesize();
    int fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "whywait", 0, 0, (__u32)loader->ring_size, NULL);
    if (fd < 0)
        return refusal("a buffer");
    struct ww_kernel_ring *ring = &loader->rings.items[loader->rings.count++];
    *ring =
        (struct ww_kernel_ring){fd,
                                map_memory(loader, fd, page, PROT_READ | PROT_WRITE, 0),
                                map_memory(loader, fd, page + loader->ring_size, PROT_READ, page),
                                NULL,
                                loader->ring_size,
                                true};
    if (!ring->consumed || !ring->produced)
        return refusal("a buffer");
    ring->data = (const uint8_t *)ring->produced + page;
    return NULL;
}

/* Each update of a table of rings waits for a grace period, so all go in one call. */
static struct ww_error *add_rings(struct ww_loader *loader, unsigned cpus)
{
    __u32 *keys = calloc(2 * (size_t)cpus, sizeof *keys);
    if (!keys || !WW_VEC_RESERVE(&loader->rings, cpus)) {
        free(keys);
        return ww_error_no_memory();
    }
    struct ww_error *error = NULL;
    for (unsigned cpu = 0; !error && cpu < cpus; cpu++) {
        error = add_ring(loader);
        keys[cpu] = cpu;
        keys[cpus + cpu] = error ? 0 : (__u32)loader->rings.items[cpu].fd;
    }
    int rings = bpf_map__fd(table(loader, "rings"));
    if (!error && bpf_map_update_batch(rings, keys, keys + cpus, &(__u32){cpus}, NULL) != 0)
        for (unsigned cpu = 0; !error && cpu < cpus; cpu++) /* before Linux 5.19 */
            if (bpf_map_update_elem(rings, &keys[cpu], &keys[cpus + cpu], BPF_ANY) != 0)
                error = refusal("a buffer");
    free(keys);
    return error;
}

static bool is_lost(const struct ww_loader *loader, const struct bpf_program *program)
{
    const struct ww_optional_fact *fact;
    for (size_t i = 0; (fact = ww_optional_fact_at(i)); i++)
        if (loader->refusals[i] && ww_fact_has_program(fact, bpf_program__name(program)))
            return true;
    return false;
}

/* Gives up the fact that a program tells, which errno says the kernel refused. Fails if there is no
 * going on without it. */
static struct ww_error *do_without(struct ww_loader *loader, const struct bpf_program *program)
{
    int fact = ww_fact_of_program(bpf_program__name(program));
    const char *place = bpf_program__section_name(program);
    if (fact < 0 || errno == EMFILE || loader->refusals[fact])
        return refusal(place);
    loader->refusals[fact] = ww_error_errno("the kernel refused %s", place);
    return NULL;
}

static struct ww_error *keep_link(struct ww_loader *loader, struct bpf_link *link,
                                  const struct bpf_program *program)
{
    if (!link)
        return do_without(loader, program);
    if (WW_VEC_PUSH(&loader->links, (struct ww_attachment){link, program}))
        return NULL;
    bpf_link__destroy(link);
    return ww_error_no_memory();
}

static struct ww_error *attach_sampler(struct ww_loader *loader, const struct bpf_program *program,
                                       unsigned hz)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = PERF_ATTR_SIZE_VER5,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = 1000000000 / hz,
                                   .exclude_idle = 1};
    for (size_t cpu = 0; cpu < loader->rings.count && !is_lost(loader, program); cpu++) {
        int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0 && errno == ENODEV) /* the CPU is offline */
            continue;
        struct bpf_link *link = fd < 0 ? NULL : bpf_program__attach_perf_event(program, fd);
        if (!link && fd >= 0)
            close(fd);
        WW_TRY(keep_link(loader, link, program));
    }
    return NULL;
}

static struct ww_error *attach(struct ww_loader *loader, const struct bpf_program *program,
                               unsigned sample_hz)
{
    enum bpf_prog_type type = bpf_program__type(program);
    if (type == BPF_PROG_TYPE_PERF_EVENT)
        return attach_sampler(loader, program, sample_hz);
    struct bpf_link *link = bpf_program__attach(program);
    /* Which of the rarer tracepoints exist depends on how the kernel was built. */
    if (!link && errno == ENOENT && type == BPF_PROG_TYPE_RAW_TRACEPOINT)
        return NULL;
    if (strcmp(bpf_program__name(program), "list_sequence") == 0)
        loader->file_iterator = link;
    else if (bpf_program__expected_attach_type(program) == BPF_TRACE_ITER)
        loader->iterator = link;
    return keep_link(loader, link, program);
}

static struct ww_error *attach_all(struct ww_loader *loader, unsigned sample_hz)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, loader->object)
    {
        bool is_run_by_hand = program == loader->namer || program == loader->batch_sender;
        if (bpf_program__autoload(program) && !is_run_by_hand && !is_lost(loader, program))
            WW_TRY(attach(loader, program, sample_hz));
    }
    size_t kept = 0;
    for (size_t i = 0; i < loader->links.count; i++) {
        struct ww_attachment attachment = loader->links.items[i];
        if (is_lost(loader, attachment.program))
            bpf_link__destroy(attachment.link);
        else
            loader->links.items[kept++] = attachment;
    }
    loader->links.count = kept;
    return NULL;
}

/* libbpf names the program that failed only in a message, whose receiver has no context. */
static _Thread_local struct {
    char program[64];
    libbpf_print_fn_t printer; /* the messages are passed on to it; may be NULL */
} complaint;

static int note_complaint(enum libbpf_print_level level, const char *format, va_list arguments)
{
    char start[128];
    va_list copy;
    va_copy(copy, arguments);
    if (level == LIBBPF_WARN && vsnprintf(start, sizeof start, format, copy) > 0)
        (void)sscanf(start, "libbpf: prog '%63[^']", complaint.program);
    va_end(copy);
    return complaint.printer ? complaint.printer(level, format, arguments) : 0;
}

static void load_if(const struct ww_loader *loader, const char *program, bool is_wanted)
{
    bpf_program__set_autoload(bpf_object__find_program_by_name(loader->object, program), is_wanted);
}

static struct ww_error *open_object(struct ww_loader *loader,
                                    const struct ww_probe_options *options,
                                    struct kernel_traits traits, unsigned cpus, unsigned sample_hz)
{
    const char *start = traits.reads_directly ? ww_direct_probes_object : ww_probes_object;
    const char *end = traits.reads_directly ? ww_direct_probes_object_end : ww_probes_object_end;
    bpf_object__close(loader->object);
    loader->object =
        bpf_object__open_mem(start, (size_t)(end - start),
                             &(struct bpf_object_open_opts){sizeof(struct bpf_object_open_opts),
                                                            .object_name = "whywait"});
    if (!loader->object)
        return ww_error_errno("libbpf cannot open the programs");
    bpf_map__set_initial_value(table(loader, ".rodata.options"), options, sizeof *options);
    bpf_map__set_max_entries(table(loader, "cpus"), cpus);
    bpf_map__set_max_entries(table(loader, "rings"), cpus);
    if (options->stacks)
        bpf_map__set_max_entries(table(loader, "parked_stacks"), cpus * WW_PROBE_PARKED_STACKS);
    if (options->labels)
        bpf_map__set_max_entries(table(loader, "turn_places"), WW_PROBE_TURN_PLACES);
    load_if(loader, "on_sample", sample_hz);
    load_if(loader, "on_queued", traits.throttles_queues);
    load_if(loader, "on_read", traits.traces_sockets);
    load_if(loader, "on_write", traits.traces_sockets);
    load_if(loader, "on_return", !traits.traces_sockets);
    load_if(loader, "on_write_lock", traits.hooks_rwsems);
    load_if(loader, "on_write_lock_end", traits.hooks_rwsems);
    load_if(loader, "on_syn", traits.hooks_syns);
    load_if(loader, "on_segment", traits.traces_segments);
    loader->namer = bpf_object__find_program_by_name(loader->object, "name_address");
    loader->batch_sender = bpf_object__find_program_by_name(loader->object, "hand_in_batch");
    struct bpf_program *program;
    bpf_object__for_each_program(program, loader->object)
    {
        if (is_lost(loader, program))
            bpf_program__set_autoload(program, false);
    }
    return NULL;
}

/* A kernel that takes all the programs checks them once. Each refusal costs another round. */
static struct ww_error *load_accepted(struct ww_loader *loader,
                                      const struct ww_probe_options *options,
                                      struct kernel_traits traits, unsigned cpus,
                                      unsigned sample_hz)
{
    for (;; traits.reads_directly = false) {
        WW_TRY(open_object(loader, options, traits, cpus, sample_hz));
        *complaint.program = 0;
        int result = bpf_object__load(loader->object);
        if (result == 0)
            return NULL;
        if (traits.reads_directly) /* the cast also needs the JIT compiler */
            continue;
        const struct bpf_program *refused =
            bpf_object__find_program_by_name(loader->object, complaint.program);
        errno = -result;
        WW_TRY(refused ? do_without(loader, refused) : refusal("the programs"));
    }
}

static struct ww_error *load(struct ww_loader *loader, struct ww_probe_options *options,
                             unsigned cpus, unsigned sample_hz)
{
    struct kernel_traits traits = {0};
    WW_TRY(inspect_kernel(options, &traits));
    loader->ring_size = options->ring_size;
    WW_TRY(load_accepted(loader, options, traits, cpus, sample_hz));
    if (!(loader->control = map_table(loader, ".data.control")) ||
        !(loader->symbol_text = map_table(loader, ".data.symbol")) ||
        !(loader->cpus = map_table(loader, "cpus")) ||
        !(loader->threads = map_table(loader, "threads")) ||
        !(loader->sites = map_table(loader, "sites")))
        return refusal("to map a table");
    WW_TRY(add_rings(loader, cpus));
    return attach_all(loader, sample_hz);
}

struct ww_error *ww_loader_open(struct ww_loader *loader, struct ww_probe_options options,
                                unsigned cpus, unsigned sample_hz)
{
    /* With LIBBPF_LOG_LEVEL set, libbpf prints why the kernel refuses a program. */
    libbpf_print_fn_t printer = libbpf_set_print(note_complaint);
    complaint.printer = getenv("LIBBPF_LOG_LEVEL") && printer != note_complaint ? printer : NULL;
    struct ww_error *error = load(loader, &options, cpus, sample_hz);
    libbpf_set_print(printer);
    return error;
}

void ww_loader_close(struct ww_loader *loader)
{
    for (size_t i = 0; i < loader->links.count; i++)
        bpf_link__destroy(loader->links.items[i].link);
    for (size_t i = 0; i < WW_LENGTH(loader->refusals); i++)
        ww_error_destroy(loader->refusals[i]);
    for (size_t i = 0; i < loader->mappings.count; i++)
        munmap(loader->mappings.items[i].address, loader->mappings.items[i].size);
    for (size_t i = 0; i < loader->rings.count; i++)
        close(loader->rings.items[i].fd);
    bpf_object__close(loader->object);
    free(loader->links.items);
    free(loader->mappings.items);
    free(loader->rings.items);
    *loader = (struct ww_loader){0};
}

int ww_loader_list_tasks(const struct ww_loader *loader)
{
    return bpf_iter_create(bpf_link__fd(loader->iterator));
}

int ww_loader_list_sequences(const struct ww_loader *loader)
{
    return loader->file_iterator ? bpf_iter_create(bpf_link__fd(loader->file_iterator)) : -1;
}

/* A CPU that has gone offline holds its batch until it is back. */
void ww_loader_collect_batches(const struct ww_loader *loader)
{
    for (__u32 cpu = 0; cpu < loader->rings.count; cpu++) {
        LIBBPF_OPTS(bpf_test_run_opts, run, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);
        if (__atomic_load_n(&loader->cpus[cpu].batch.header.number, __ATOMIC_RELAXED))
            bpf_prog_test_run_opts(bpf_program__fd(loader->batch_sender), &run);
    }
}

/* The text reads "ext4_sync_file+0x1c/0x3d0 [ext4]", or is a bare number. */
struct ww_kernel_symbol ww_loader_symbol_at(const struct ww_loader *loader, uint64_t address)
{
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof address);
    bool has_run = bpf_prog_test_run_opts(bpf_program__fd(loader->namer), &run) == 0 && !run.retval;
    char *plus = has_run ? strchr(loader->symbol_text, '+') : NULL;
    if (!plus)
        return (struct ww_kernel_symbol){0};
    *plus = 0;
    return (struct ww_kernel_symbol){loader->symbol_text, strtoull(plus + 1, NULL, 16)};
}
