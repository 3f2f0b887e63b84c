/* Finds the addresses of a sample's stack, and names them. */
#include "read/perf_data/records.h"
#include "symbol/unwind.h"

#include <inttypes.h>

enum { MOST_REMEMBERED = 1 << 19 };

/* In a call chain, these say whose the next addresses are. */
#define FIRST_MARKER ((uint64_t)-4095)
#define KERNEL_MARKER ((uint64_t)-128)
#define USER_MARKER ((uint64_t)-512)
#define DEFERRED_MARKER ((uint64_t)-640) /* a cookie follows, which names a later record */

/* A call chain in the host's byte order. A marker also says that no call led to the next address.
 */
struct chain {
    size_t count;
    uint64_t items[WW_MAX_STACK_FRAMES];
};

static void append(struct chain *chain, uint64_t item)
{
    if (chain->count < WW_LENGTH(chain->items))
        chain->items[chain->count++] = item;
}

/* Returns whether the chain has a user half. */
static bool append_recorded(const struct ww_perf_stacks *stacks, struct chain *chain,
                            struct ww_cursor recorded)
{
    bool has_user_half = false;
    while (ww_cursor_left(&recorded) >= 8) {
        uint64_t item = ww_cursor_u64(&recorded);
        has_user_half |= item == USER_MARKER || item == DEFERRED_MARKER;
        append(chain, item == DEFERRED_MARKER ? USER_MARKER : item);
        uint64_t place = item == DEFERRED_MARKER
                             ? ww_map_get(&stacks->deferred_by_cookie, ww_cursor_u64(&recorded))
                             : 0;
        for (uint64_t i = 0; place && i < stacks->deferred.items[place - 1]; i++)
            append(chain, stacks->deferred.items[place + i]);
    }
    return has_user_half;
}

/* DWARF's number for one of perf's registers, or WW_NONE. */
static int register_number(enum ww_unwind_abi abi, unsigned number)
{
    /* ax, bx, cx, dx, si, di, bp, sp, ip; flags and six segments; r8 to r15 */
    static const signed char x86_64[] = {0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
                                         -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15};
    if (abi == WW_ARM64)
        return number < WW_UNWIND_REGISTERS ? (int)number : WW_NONE;
    return number < WW_LENGTH(x86_64) ? x86_64[number] : WW_NONE;
}

static void skip_branches(const struct ww_perf_attr *attr, struct ww_cursor *rest)
{
    enum { HAS_INDEX = 1 << 17, HAS_COUNTERS = 1 << 19 };
    uint64_t count = ww_cursor_u64(rest);
    ww_cursor_take(rest,
                   (attr->branch_type & HAS_INDEX ? 8 : 0) +
                       WW_MIN(count, UINT16_MAX) * (attr->branch_type & HAS_COUNTERS ? 32 : 24));
}

/* `rest` follows the call chain. False for a kernel thread, and on other architectures. */
static bool read_user_stack(const struct ww_perf_file *file, const struct ww_perf_attr *attr,
                            struct ww_cursor rest, struct ww_user_stack *stack)
{
    enum { ABI_64 = 2 };
    enum ww_architecture machine = file->tracepoints.calls.architecture;
    if ((machine != WW_ARCHITECTURE_X86_64 && machine != WW_ARCHITECTURE_ARM64) || rest.big_endian)
        return false;
    *stack = (struct ww_user_stack){.architecture =
                                        machine == WW_ARCHITECTURE_ARM64 ? WW_ARM64 : WW_X86_64};
    if (attr->has_raw)
        ww_cursor_take(&rest, ww_cursor_u32(&rest));
    if (attr->branch_type)
        skip_branches(attr, &rest);
    if (ww_cursor_u64(&rest) != ABI_64)
        return false;
    for (uint64_t left = attr->user_registers; left; left &= left - 1) {
        int number = register_number(stack->architecture, (unsigned)__builtin_ctzll(left));
        uint64_t value = ww_cursor_u64(&rest);
        if (number != WW_NONE) {
            stack->registers[number] = value;
            stack->valid |= 1ULL << number;
        }
    }
    struct ww_cursor copy = ww_cursor_split(&rest, ww_cursor_u64(&rest));
    uint64_t filled = ww_cursor_left(&copy) ? ww_cursor_u64(&rest) : 0;
    stack->bytes = copy.at;
    stack->size = (size_t)WW_MIN(filled, ww_cursor_left(&copy));
    return !rest.failed;
}

static void append_unwound(struct ww_perf_stacks *stacks, struct chain *chain, ww_view view,
                           const struct ww_user_stack *stack)
{
    struct ww_unwound unwound;
    ww_unwind(&stacks->spaces, view, stack, &unwound);
    for (size_t i = 0; i < unwound.depth; i++) {
        if (!unwound.frames[i].is_return)
            append(chain, USER_MARKER);
        append(chain, unwound.frames[i].address);
    }
    stacks->unwound++;
    stacks->short_copies += unwound.end == WW_UNWIND_SHORT_COPY;
    stacks->other_failures += unwound.end > WW_UNWIND_SHORT_COPY;
}

static ww_stack name_chain(struct ww_perf_stacks *stacks, const struct chain *chain, ww_view view)
{
    struct ww_names *names = stacks->spaces.names;
    struct ww_frame frames[WW_MAX_STACK_FRAMES];
    uint64_t context = KERNEL_MARKER;
    bool is_return = false;
    size_t depth = 0;
    for (size_t i = 0; i < chain->count; i++) {
        uint64_t address = chain->items[i];
        if (address >= FIRST_MARKER) {
            context = address;
            is_return = false;
            continue;
        }
        struct ww_frame frame = {0};
        if (context == KERNEL_MARKER)
            frame = ww_kernel_frame(names, ww_perf_kernel_function(stacks, address - is_return),
                                    address);
        else if (context == USER_MARKER)
            frame = ww_spaces_frame(&stacks->spaces, view, address, is_return);
        /* Code without frame pointers leads the kernel's walk astray, into data. */
        if (!frame.function && context == USER_MARKER && view && is_return)
            break;
        frames[depth++] = frame.function ? frame : ww_address_frame(names, address);
        is_return = true;
    }
    return ww_stacks_add(stacks->file->source->stacks, frames, depth);
}

ww_stack ww_perf_sample_stack(struct ww_perf_stacks *stacks, const struct ww_perf_attr *attr,
                              struct ww_cursor record, int64_t time)
{
    const uint8_t *fields = record.at;
    int32_t pid =
        attr->tid_at ? (int32_t)ww_load32(fields + attr->tid_at, record.big_endian) : WW_NONE;
    unsigned mode = ww_load16(fields + 4, record.big_endian) & WW_PERF_MODE;
    ww_view view = ww_spaces_view(&stacks->spaces, pid, time);
    struct ww_user_stack copy;
    struct chain chain;
    chain.count = 0;
    ww_cursor_take(&record, attr->fixed_size);
    bool has_user_half = append_recorded(stacks, &chain, ww_perf_skip_to_payload(attr, &record));
    if (!has_user_half && attr->user_registers && view &&
        read_user_stack(stacks->file, attr, record, &copy))
        append_unwound(stacks, &chain, view, &copy);
    if (!chain.count && attr->is_profile && attr->address_at &&
        (mode == WW_PERF_IN_KERNEL || mode == WW_PERF_IN_USER_MODE)) {
        append(&chain, mode == WW_PERF_IN_KERNEL ? KERNEL_MARKER : USER_MARKER);
        append(&chain, ww_load64(fields + attr->address_at, record.big_endian));
    }

    uint64_t key = ww_hash_add(ww_hash_bytes(chain.items, chain.count * sizeof *chain.items), view);
    ww_stack stack = (ww_stack)ww_map_get(&stacks->named, key);
    if (stack)
        return stack;
    if (stacks->named.count == MOST_REMEMBERED)
        ww_map_deinit(&stacks->named);
    if ((stack = name_chain(stacks, &chain, view)))
        ww_map_put(&stacks->named, key, stack);
    return stack;
}

void ww_perf_stacks_report(const struct ww_perf_stacks *stacks)
{
    enum { WORTH_A_WARNING = 4 }; /* one in so many */
    uint64_t failures = stacks->short_copies + stacks->other_failures;
    if (failures * WORTH_A_WARNING > stacks->unwound)
        ww_warn(stacks->spaces.warnings,
                "%" PRIu64 " of %" PRIu64 " user stacks lack their outer frames; %s", failures,
                stacks->unwound,
                stacks->short_copies > stacks->other_failures
                    ? "record more of each with --call-graph dwarf,32768"
                    : "if their programs are not on this machine, give them with --symfs");
}
