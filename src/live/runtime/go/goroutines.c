#include "live/runtime/go/goroutines.h"

#include "base/text.h"
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* The words of runtime.g. */
enum { STACK_END = 1, SP = 7, PC, SELF, RECORD_WORDS = 26 };
enum { BATCH = 256, MOST_INSPECTIONS = 512, MOST_SEARCHES = 16, STACK_BYTES = 16 << 10 };

static struct ww_goroutine decode(const struct ww_go_program *program, uint64_t address,
                                  const uint64_t record[RECORD_WORDS])
{
    /* Among these bytes after the id is a count of the times that it has stopped running. */
    enum { TRACKING_AT = 34, TRACKING_BYTES = 10, BEING_SCANNED = 0x1000 };
    size_t id = program->id_offset / 8;
    uint32_t status = (uint32_t)record[id - 1] & ~(uint32_t)BEING_SCANNED;
    if (record[SELF] != address || status < WW_GO_RUNNABLE || status > WW_GO_WAITING)
        return (struct ww_goroutine){0};
    uint64_t stay = ww_hash_bytes((const uint8_t *)&record[id] + TRACKING_AT, TRACKING_BYTES);
    stay = ww_hash_add(ww_hash_add(stay, record[id]), record[PC]);
    /* The collector may move a stack. */
    stay = ww_hash_add(ww_hash_add(stay, status), record[STACK_END] - record[SP]);
    return (struct ww_goroutine){address,
                                 record[id],
                                 stay,
                                 record[SP],
                                 record[STACK_END],
                                 record[PC],
                                 .status = (uint8_t)status};
}

/* ---- One goroutine ---- */

/* The runtime's own numbers for reasons change with each release, so the stack is asked. The
 * outermost of these functions decides. `*offset` gets that of the semaphore in its lock. */
static enum ww_goroutine_reason read_reason(const struct ww_go_program *program,
                                            const struct ww_go_stack *stack, uint64_t *offset)
{
    static const struct {
        const char *function;
        uint8_t reason, offset;
    } waits[] = {{"runtime.chanrecv", WW_GO_RECEIVE, 0},
                 {"runtime.chansend", WW_GO_SEND, 0},
                 {"runtime.selectgo", WW_GO_SELECT, 0},
                 {"sync.(*Mutex).Lock", WW_GO_MUTEX, 4},
                 {"sync.(*Mutex).lockSlow", WW_GO_MUTEX, 4},
                 {"internal/sync.(*Mutex).lockSlow", WW_GO_MUTEX, 4},
                 {"sync.(*RWMutex).Lock", WW_GO_RWMUTEX, 8},
                 {"sync.(*RWMutex).RLock", WW_GO_RWMUTEX, 12},
                 {"sync.(*Cond).Wait", WW_GO_COND, 0},
                 {"sync.(*WaitGroup).Wait", WW_GO_WAIT_GROUP, 0}};
    enum ww_goroutine_reason reason = WW_GO_NO_REASON;
    for (size_t i = 0; i < stack->depth; i++)
        for (size_t level = 0; level < stack->places[i]->count; level++) {
            const char *function = ww_go_function(program, stack->places[i], level);
            /* The network's own selects are calls, which a recording shows as such. */
            if (!ww_starts_with(function, "runtime.") && !ww_starts_with(function, "sync.") &&
                !ww_starts_with(function, "internal/sync."))
                return reason == WW_GO_SELECT && (ww_starts_with(function, "net.") ||
                                                  ww_starts_with(function, "net/"))
                           ? WW_GO_NO_REASON
                           : reason;
            for (size_t row = 0; row < WW_LENGTH(waits); row++)
                if (ww_starts_with(function, waits[row].function)) {
                    *offset = reason ? *offset : waits[row].offset;
                    reason = waits[row].reason;
                }
        }
    return WW_GO_NO_REASON;
}

/* The frame that parked it points to its entry in the queue, a runtime.sudog. */
static uint64_t find_object(const struct ww_target *target, const struct ww_goroutine *goroutine,
                            const uint64_t *words, size_t count, uint64_t offset)
{
    enum { OWNER, SEMAPHORE = 3, CHANNEL = 10, LATER_CHANNEL, WORDS };
    for (size_t i = 0; i < count; i++) {
        uint64_t entry[WORDS];
        if (words[i] % 8 || words[i] <= UINT32_MAX ||
            (words[i] >= goroutine->stack_pointer && words[i] < goroutine->stack_end) ||
            !target->read(target, words[i], entry, sizeof entry) ||
            entry[OWNER] != goroutine->address)
            continue;
        uint64_t object = offset           ? entry[SEMAPHORE]
                          : entry[CHANNEL] ? entry[CHANNEL]
                                           : entry[LATER_CHANNEL];
        if (object && object % 8 == (offset ? object % 8 & 4 : 0))
            return object - offset;
    }
    return 0;
}

bool ww_inspect_goroutine(struct ww_goroutines *all, struct ww_goroutine *goroutine)
{
    const struct ww_target *target = all->program.target;
    if (goroutine->stack || !goroutine->id || goroutine->status == WW_GO_RUNNING ||
        !all->inspections_left)
        return goroutine->stack;
    all->inspections_left--;
    uint64_t words[STACK_BYTES / 8];
    uint64_t record[RECORD_WORDS];
    size_t count = WW_MIN(goroutine->stack_end - goroutine->stack_pointer, sizeof words) / 8;
    if (!target->read(target, goroutine->stack_pointer, words, 8 * count) ||
        !target->read(target, goroutine->address, record, sizeof record) ||
        decode(&all->program, goroutine->address, record).stay != goroutine->stay ||
        record[SP] != goroutine->stack_pointer ||
        !(goroutine->stack = calloc(1, sizeof *goroutine->stack)))
        return false;
    struct ww_go_stack *stack = goroutine->stack;
    size_t parking_words = 0;
    struct ww_go_place *place = ww_go_place_at(&all->program, goroutine->resumes_at);
    for (size_t at = 0; place && stack->depth < WW_GO_DEEPEST;) {
        stack->places[stack->depth++] = place;
        at += place->frame_size / 8 + 1;
        parking_words = stack->depth <= 2 ? WW_MIN(at, count) : parking_words;
        place = at <= count &&
                        !ww_starts_with(ww_go_function(&all->program, place, 0), "runtime.goexit")
                    ? ww_go_place_at(&all->program, words[at - 1])
                    : NULL;
    }
    uint64_t offset = 0;
    if (goroutine->status == WW_GO_WAITING)
        goroutine->reason = (uint8_t)read_reason(&all->program, stack, &offset);
    if (goroutine->reason && goroutine->reason <= WW_GO_SEND)
        goroutine->object = find_object(target, goroutine, words, parking_words, offset);
    return true;
}

static void forget(struct ww_goroutine *goroutine, ww_goroutine_sink *sink, void *context)
{
    if (sink && goroutine->reason)
        sink(context, goroutine);
    free(goroutine->stack);
    free(goroutine->holders_stack);
    *goroutine = (struct ww_goroutine){0};
}

/* ---- All of them ---- */

/* A holder that was not found may have been running, so it is sought again, ever more rarely. */
static void find_holders(struct ww_goroutines *all)
{
    struct {
        uint64_t key;
        const struct ww_goroutine *holder;
    } found[MOST_SEARCHES];
    size_t count = 0;
    for (size_t i = 0; i < all->list.count; i++) {
        struct ww_goroutine *waiter = &all->list.items[i];
        if (!waiter->reason || waiter->holder || waiter->looks < waiter->next_search)
            continue;
        uint64_t key = waiter->object
                           ? waiter->object
                           : ww_hash_bytes(waiter->stack->places, sizeof waiter->stack->places);
        size_t at = 0;
        while (at < count && found[at].key != key)
            at++;
        if (at == MOST_SEARCHES)
            continue;
        if (at == count) {
            found[count].key = key;
            found[count++].holder = ww_find_go_holder(all, waiter);
        }
        waiter->next_search = 2 * waiter->looks;
        if (found[at].holder && (waiter->holders_stack = malloc(sizeof *waiter->holders_stack))) {
            *waiter->holders_stack = *found[at].holder->stack;
            waiter->holder = found[at].holder->id;
        }
    }
}

/* Returns how many records were read, in one system call. */
static size_t read_records(const struct ww_target *target, const uint64_t *addresses, size_t count,
                           uint64_t records[BATCH][RECORD_WORDS])
{
    struct iovec local = {records, count * sizeof *records};
    struct iovec remote[BATCH];
    for (size_t i = 0; i < count; i++)
        remote[i] = (struct iovec){(void *)(uintptr_t)addresses[i], sizeof *records};
    long got = syscall(SYS_process_vm_readv, target->pid, &local, 1, remote, count, 0);
    return got > 0 ? (size_t)got / sizeof *records : 0;
}

static void update(struct ww_goroutines *all, struct ww_goroutine *known, struct ww_goroutine seen,
                   int64_t now)
{
    if (!known->id) {
        *known = seen;
        known->since = now;
        known->began_earlier = !all->looks;
    }
    known->stack_pointer = seen.stack_pointer;
    known->stack_end = seen.stack_end;
    known->looks++;
}

bool ww_look_at_goroutines(struct ww_goroutines *all, int64_t now, ww_goroutine_sink *sink,
                           void *context)
{
    const struct ww_target *target = all->program.target;
    uint64_t slice[2] = {0};
    bool is_there = (all->program.all_goroutines || ww_go_locate(&all->program)) &&
                    target->read(target, all->program.all_goroutines, slice, sizeof slice);
    all->failures = is_there ? 0 : all->failures + 1;
    size_t count = is_there ? WW_MIN(slice[1], WW_GO_MOST_GOROUTINES) : 0;
    all->unseen = is_there ? WW_MAX(all->unseen, slice[1] - count) : all->unseen;
    if (count && !WW_VEC_REACH(&all->list, count - 1))
        return false;
    for (size_t first = 0; first < count; first += BATCH) {
        uint64_t addresses[BATCH];
        uint64_t records[BATCH][RECORD_WORDS];
        size_t size = WW_MIN(count - first, BATCH);
        size = target->read(target, slice[0] + 8 * first, addresses, 8 * size)
                   ? read_records(target, addresses, size, records)
                   : 0;
        for (size_t i = 0; i < size; i++) {
            struct ww_goroutine *known = &all->list.items[first + i];
            struct ww_goroutine seen = decode(&all->program, addresses[i], records[i]);
            if (seen.stay != known->stay)
                forget(known, sink, context);
            update(all, known, seen, now);
        }
    }
    for (; all->list.count > count; all->list.count--)
        forget(&all->list.items[all->list.count - 1], sink, context);
    all->inspections_left = MOST_INSPECTIONS;
    for (size_t i = 0; i < count; i++)
        if (all->list.items[i].looks > 1 && all->list.items[i].status == WW_GO_WAITING)
            ww_inspect_goroutine(all, &all->list.items[i]);
    find_holders(all);
    all->looks += is_there;
    return is_there;
}

/* ---- As a runtime. Its threads' stacks are native, so it adds no frames to them ---- */

static bool recognises(const char *module, const char *function)
{
    (void)module;
    return ww_starts_with(function, "runtime.");
}

static void *attach(const struct ww_target *target, const char **problem)
{
#ifdef __x86_64__
    (void)problem;
    struct ww_goroutines *all = calloc(1, sizeof *all);
    if (all)
        all->program.target = target;
    return all;
#else
    (void)target;
    *problem = "goroutines are read only on x86-64";
    return NULL;
#endif
}

static void detach(void *state)
{
    struct ww_goroutines *all = state;
    for (size_t i = 0; i < all->list.count; i++)
        forget(&all->list.items[i], NULL, NULL);
    free(all->list.items);
    ww_go_program_deinit(&all->program);
    free(all);
}

const struct ww_runtime ww_runtime_go = {
    .name = "Go", .recognises = recognises, .attach = attach, .detach = detach};
