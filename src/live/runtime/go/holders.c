/* Who holds up a goroutine. A holder is in a function that has taken a lock and not given it back,
 * or has got through a channel, and whose frame or code refers to the waiter's. For a pool it is
 * enough to have returned from the function in which the waiter waits. Code is read in the order in
 * which it lies, and is x86-64. */
#include "live/runtime/go/goroutines.h"

enum { CALL = 0xe8, CALL_SIZE = 5 };
enum evidence { NONE, NEARBY, SAME_FUNCTION, SAME_OBJECT };

/* A function's code before the call that it is in. */
struct code {
    uint64_t start;
    size_t size;
    uint8_t bytes[WW_GO_LONGEST_CODE];
};

static void read_code(const struct ww_target *target, const struct ww_go_place *place,
                      struct code *code)
{
    code->start = place->entry;
    code->size = place->address - place->entry - CALL_SIZE;
    if (code->size > sizeof code->bytes ||
        !target->read(target, code->start, code->bytes, code->size))
        code->size = 0;
}

/* The address that the 4 bytes at `at` mean, if they end an instruction. */
static uint64_t relative_at(const struct code *code, size_t at)
{
    int32_t distance;
    memcpy(&distance, code->bytes + at, sizeof distance);
    return code->start + at + sizeof distance + (uint64_t)(int64_t)distance;
}

static bool is_among(const char *function, const char *const *names)
{
    const char *plain = strncmp(function, "internal/", strlen("internal/")) == 0
                            ? function + strlen("internal/")
                            : function;
    while (*names && strcmp(plain, *names) != 0)
        names++;
    return *names;
}

/* An inlined Lock or Unlock still calls its slow path. */
static void scan_calls(struct ww_go_program *program, struct ww_go_place *place)
{
    static const char *const locks[] = {"sync.(*Mutex).Lock",
                                        "sync.(*Mutex).lockSlow",
                                        "sync.(*RWMutex).Lock",
                                        "sync.(*RWMutex).RLock",
                                        "sync.runtime_SemacquireMutex",
                                        "sync.runtime_SemacquireRWMutexR",
                                        NULL};
    static const char *const unlocks[] = {"sync.(*Mutex).Unlock",        "sync.(*Mutex).unlockSlow",
                                          "sync.(*RWMutex).Unlock",      "sync.(*RWMutex).RUnlock",
                                          "sync.(*RWMutex).rUnlockSlow", NULL};
    static const char *const receives[] = {"runtime.chanrecv1", "runtime.chanrecv2",
                                           "runtime.selectgo", NULL};
    static const char *const sends[] = {"runtime.chansend1", "runtime.selectgo", NULL};
    struct code code;
    int held = 0;
    read_code(program->target, place, &code);
    for (size_t at = 0; at + CALL_SIZE <= code.size; at++) {
        uint64_t callee = code.bytes[at] == CALL ? relative_at(&code, at + 1) : 0;
        const struct ww_go_place *start = callee ? ww_go_place_at(program, callee + 1) : NULL;
        if (!start || start->entry != callee)
            continue;
        const char *function = ww_go_function(program, start, start->count - 1);
        held = WW_MAX(held + is_among(function, locks) - is_among(function, unlocks), 0);
        place->is_past_receive |= is_among(function, receives);
        place->is_past_send |= is_among(function, sends);
    }
    place->is_past_lock = held;
    place->is_scanned = true;
}

/* Whether the code takes the lock's address, or loads the channel from a global variable. */
static bool code_refers_to(const struct ww_target *target, const struct code *code,
                           const struct ww_goroutine *waiter)
{
    enum { LEA = 0x8d, LOAD = 0x8b, OPERAND = 0xc7, RELATIVE = 5, RWMUTEX_SIZE = 24, SIZE = 6 };
    bool is_lock = ww_go_is_lock(waiter->reason);
    for (size_t at = 0; at + SIZE <= code->size; at++) {
        if (code->bytes[at] != (is_lock ? LEA : LOAD) ||
            (code->bytes[at + 1] & OPERAND) != RELATIVE)
            continue;
        uint64_t address = relative_at(code, at + 2);
        if (is_lock ? address - waiter->object < (waiter->reason == WW_GO_MUTEX ? 1 : RWMUTEX_SIZE)
                    : ww_target_word(target, address) == waiter->object)
            return true;
    }
    return false;
}

/* A lock is often a member of the structure that a frame points to. */
static enum evidence frame_refers_to(const struct ww_target *target, uint64_t frame, size_t size,
                                     const struct ww_goroutine *waiter)
{
    enum { LARGEST_OFFSET = 128 };
    uint64_t words[256];
    enum evidence best = NONE;
    size = WW_MIN(size, sizeof words);
    if (!target->read(target, frame, words, size))
        return NONE;
    for (size_t i = 0; i < size / 8; i++) {
        if (words[i] == waiter->object)
            return SAME_OBJECT;
        if (ww_go_is_lock(waiter->reason) && waiter->object - words[i] <= LARGEST_OFFSET)
            best = NEARBY;
    }
    return best;
}

static bool is_own(const struct ww_go_place *place)
{
    return !(place->frames[place->count - 1].flags & WW_FRAME_LIBRARY);
}

/* Whether the code calls one of the functions that the waiter is in, between the runtime's and the
 * application's first. */
static bool calls_waiters_function(const struct code *code, const struct ww_go_stack *stack)
{
    enum { PARKING_FRAMES = 2 };
    for (size_t i = PARKING_FRAMES; i < stack->depth; i++) {
        bool is_channels = stack->places[i]->frames[0].flags & WW_FRAME_LIBRARY &&
                           i == PARKING_FRAMES; /* such as chanrecv1 */
        for (size_t at = 0; !is_channels && at + CALL_SIZE <= code->size; at++)
            if (code->bytes[at] == CALL && relative_at(code, at + 1) == stack->places[i]->entry)
                return true;
        if (is_own(stack->places[i]))
            break;
    }
    return false;
}

static enum evidence weigh(struct ww_go_program *program, const struct ww_goroutine *waiter,
                           struct ww_go_place *place, uint64_t frame)
{
    bool is_lock = ww_go_is_lock(waiter->reason);
    struct code code;
    if (!is_lock && !is_own(place))
        return NONE;
    if (!place->is_scanned)
        scan_calls(program, place);
    if (is_lock && !place->is_past_lock)
        return NONE;
    read_code(program->target, place, &code);
    enum evidence evidence = NONE;
    bool did_the_same = waiter->reason == WW_GO_SEND ? place->is_past_send : place->is_past_receive;
    if (waiter->object && (is_lock || did_the_same))
        evidence = code_refers_to(program->target, &code, waiter)
                       ? SAME_OBJECT
                       : frame_refers_to(program->target, frame, place->frame_size, waiter);
    return evidence || is_lock || !calls_waiters_function(&code, waiter->stack) ? evidence
                                                                                : SAME_FUNCTION;
}

static bool has_own_code(const struct ww_go_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++)
        if (is_own(stack->places[i]))
            return true;
    return false;
}

const struct ww_goroutine *ww_find_go_holder(struct ww_goroutines *all,
                                             const struct ww_goroutine *waiter)
{
    enum { MOST_CANDIDATES = 1024 };
    const struct ww_goroutine *holder = NULL;
    enum evidence best = NONE;
    if (waiter->reason == WW_GO_WAIT_GROUP || !has_own_code(waiter->stack))
        return NULL;
    for (size_t i = 0, candidates = 0; i < all->list.count && candidates < MOST_CANDIDATES; i++) {
        struct ww_goroutine *other = &all->list.items[i];
        if (!ww_inspect_goroutine(all, other) || !has_own_code(other->stack) ||
            (other->reason && other->object == waiter->object))
            continue;
        /* The first goroutine fills pools and tries them out, and keeps nothing of them. */
        if (other->id == 1 && !ww_go_is_lock(waiter->reason))
            continue;
        candidates++;
        uint64_t frame = other->stack_pointer;
        for (size_t level = 0; level < other->stack->depth; level++) {
            struct ww_go_place *place = other->stack->places[level];
            enum evidence evidence = weigh(&all->program, waiter, place, frame);
            /* Of several, the one that has stayed longest is most in the way. */
            if (evidence > best || (holder && evidence == best && other->since < holder->since)) {
                best = evidence;
                holder = other;
            }
            frame += place->frame_size + 8;
        }
    }
    return holder;
}
