#include "symbol/unwind.h"

#include "symbol/epilogue.h"
#include "symbol/expression.h"
#include "symbol/link_register.h"

static const struct abi {
    int fp, sp, pc;
    uint64_t preserved;    /* the registers that a function leaves as its caller had them */
    uint64_t address_bits; /* the others may hold a pointer authentication code */
} abis[] = {
    [WW_X86_64] = {WW_X86_64_FP, WW_X86_64_SP, WW_X86_64_PC, 0xf048, UINT64_MAX},
    [WW_ARM64] = {WW_ARM64_FP, WW_ARM64_SP, WW_ARM64_PC, 0x3ff80000, (1ULL << 48) - 1},
};

struct frame {
    struct ww_registers registers;
    struct ww_unwound_frame place;
    uint64_t floor;  /* the stack pointer, or if that is unknown, an address that it is not below */
    bool is_certain; /* the step that led here needs no check */
};

struct unwinder {
    const struct abi *abi;
    struct ww_stack_memory memory;
    struct frame callee, caller;
    struct ww_unwind_guide guide;
};

enum step { STEPPED, OUTERMOST, FAILED };

static bool is_arm64(const struct unwinder *unwinder)
{
    return unwinder->abi == &abis[WW_ARM64];
}

static bool load_pc(struct unwinder *unwinder, uint64_t address)
{
    unwinder->caller.place.offset = (int32_t)(address - unwinder->memory.start);
    return ww_stack_word(&unwinder->memory, address, &unwinder->caller.place.address);
}

static void restore_register(struct unwinder *unwinder, const struct ww_expression_scope *scope,
                             Dwarf_Frame *row, int number)
{
    const struct ww_registers *callee = &unwinder->callee.registers;
    Dwarf_Op room[3];
    Dwarf_Op *operations;
    size_t count;
    uint64_t value = 0;
    if (dwarf_frame_register(row, number, room, &operations, &count) != 0)
        return;
    enum ww_expression_result kind = ww_evaluate(scope, operations, count, &value);
    /* An epilogue keeps the rule for a register that it has already popped. And libdw's defaults
     * for a register without a rule are not the ABI's. */
    if (!count || (kind == WW_EXPRESSION_ADDRESS && value < unwinder->memory.start)) {
        if (unwinder->abi->preserved >> number & 1 && ww_has_register(callee, (uint64_t)number))
            ww_set_register(&unwinder->caller.registers, number, callee->values[number]);
    } else if (kind == WW_EXPRESSION_VALUE ||
               (kind == WW_EXPRESSION_ADDRESS && ww_stack_word(&unwinder->memory, value, &value))) {
        ww_set_register(&unwinder->caller.registers, number, value);
    }
}

static enum step step_by_rule(struct unwinder *unwinder, Dwarf_Frame *row, bool *is_signal)
{
    const struct ww_registers *callee = &unwinder->callee.registers;
    struct frame *caller = &unwinder->caller;
    struct ww_expression_scope scope = {&unwinder->memory, callee, 0};
    int column = dwarf_frame_info(row, NULL, NULL, is_signal);
    Dwarf_Op room[3];
    Dwarf_Op *operations;
    Dwarf_Op *cfa;
    size_t count;
    size_t cfa_count;
    if (column < 0 || dwarf_frame_register(row, column, room, &operations, &count) != 0)
        return FAILED;
    if (!count && operations) /* declared undefined */
        return OUTERMOST;
    if (dwarf_frame_cfa(row, &cfa, &cfa_count) != 0 ||
        !ww_evaluate(&scope, cfa, cfa_count, &scope.cfa))
        return FAILED;
    if (!count) { /* still in the link register */
        if (!is_arm64(unwinder) || !ww_has_register(callee, (uint64_t)column))
            return FAILED;
        caller->place.address = callee->values[column];
    } else {
        enum ww_expression_result kind =
            ww_evaluate(&scope, operations, count, &caller->place.address);
        if (!kind || (kind == WW_EXPRESSION_ADDRESS && !load_pc(unwinder, caller->place.address)))
            return FAILED;
    }
    for (int number = 0; number < unwinder->abi->pc; number++)
        if (*is_signal || unwinder->abi->preserved >> number & 1)
            restore_register(unwinder, &scope, row, number);
    ww_set_register(&caller->registers, unwinder->abi->sp, caller->floor = scope.cfa);
    caller->place.is_return = !*is_signal;
    return STEPPED;
}

/* In a PLT stub, all is still as the call left it. */
static enum step step_from_stub(struct unwinder *unwinder)
{
    const struct frame *callee = &unwinder->callee;
    struct frame *caller = &unwinder->caller;
    caller->registers = callee->registers;
    caller->registers.valid &= unwinder->abi->preserved;
    caller->floor = callee->floor + (is_arm64(unwinder) ? 0 : 8);
    ww_set_register(&caller->registers, unwinder->abi->sp, caller->floor);
    if (!is_arm64(unwinder))
        return load_pc(unwinder, callee->floor) ? STEPPED : FAILED;
    caller->place.address = callee->registers.values[WW_ARM64_LR];
    return ww_has_register(&callee->registers, WW_ARM64_LR) ? STEPPED : FAILED;
}

/* arm64's signal trampoline has no usable rule. The registers are in the kernel's rt_sigframe. */
static enum step step_from_arm64_signal(struct unwinder *unwinder)
{
    enum { SAVED_REGISTERS = 128 + 176 + 8 }; /* past siginfo, ucontext's head and fault_address */
    struct frame *caller = &unwinder->caller;
    uint64_t saved = unwinder->callee.floor + SAVED_REGISTERS;
    if (!ww_has_register(&unwinder->callee.registers, WW_ARM64_SP))
        return FAILED;
    for (int number = 0; number < WW_ARM64_PC; number++, saved += 8) {
        uint64_t value;
        if (!ww_stack_word(&unwinder->memory, saved, &value))
            return FAILED;
        ww_set_register(&caller->registers, number, value);
    }
    caller->floor = caller->registers.values[WW_ARM64_SP];
    caller->place.is_return = false;
    return load_pc(unwinder, saved) ? STEPPED : FAILED;
}

static enum step step_by_frame_pointer(struct unwinder *unwinder)
{
    const struct abi *abi = unwinder->abi;
    struct frame *caller = &unwinder->caller;
    uint64_t record = unwinder->callee.registers.values[abi->fp];
    uint64_t next = unwinder->memory.word_below;
    bool is_below = is_arm64(unwinder) && record + 8 == unwinder->memory.start &&
                    unwinder->callee.floor == unwinder->memory.start;
    if (!ww_has_register(&unwinder->callee.registers, (uint64_t)abi->fp) || record % 8 ||
        (!is_below &&
         (record < unwinder->callee.floor || !ww_stack_word(&unwinder->memory, record, &next))) ||
        !load_pc(unwinder, record + 8))
        return FAILED;
    ww_set_register(&caller->registers, abi->fp, next);
    caller->floor = record + 16;
    if (!is_arm64(unwinder)) /* there, the record may be anywhere in its frame */
        ww_set_register(&caller->registers, abi->sp, caller->floor);
    return caller->place.address ? STEPPED : FAILED;
}

/* False if the function's instructions do not show how it returns. */
static bool step_by_epilogue(struct unwinder *unwinder, struct ww_binary *binary, uint64_t offset)
{
    const struct frame *callee = &unwinder->callee;
    struct frame *caller = &unwinder->caller;
    if (is_arm64(unwinder) || binary->is_anonymous)
        return false;
    struct ww_epilogue epilogue = ww_binary_epilogue(binary, offset, callee->place.is_return);
    uint64_t at = callee->floor + epilogue.return_at;
    if (!epilogue.is_found || !load_pc(unwinder, at) || !caller->place.address)
        return false;
    for (size_t i = 0; i < WW_EPILOGUE_REGISTERS; i++) {
        int number = ww_epilogue_registers[i];
        uint64_t value = callee->registers.values[number];
        if (epilogue.saved[i] == WW_KEPT_REGISTER
                ? ww_has_register(&callee->registers, (uint64_t)number)
                : epilogue.saved[i] != WW_LOST_REGISTER &&
                      ww_stack_word(&unwinder->memory, at - 8ULL * epilogue.saved[i], &value))
            ww_set_register(&caller->registers, number, value);
    }
    ww_set_register(&caller->registers, WW_X86_64_SP, caller->floor = at + 8);
    return true;
}

static enum step step(struct unwinder *unwinder, struct ww_binary *binary, uint64_t offset,
                      struct ww_unwind_rule rule, bool is_trampoline)
{
    const struct frame blank = {.place = {.offset = WW_IN_REGISTER, .is_return = true}};
    struct frame *callee = &unwinder->callee;
    unwinder->caller = blank;
    if (is_trampoline) {
        callee->place.is_return = false;
        return step_from_arm64_signal(unwinder);
    }
    if (rule.is_stub && !callee->place.is_return)
        return step_from_stub(unwinder);
    if (rule.row) {
        bool is_signal = false;
        enum step result = step_by_rule(unwinder, rule.row, &is_signal);
        callee->place.is_return &= !is_signal; /* no call leads to a signal's trampoline */
        unwinder->caller.is_certain = rule.is_exact;
        if (result != FAILED || (ww_has_register(&callee->registers, (uint64_t)unwinder->abi->sp) &&
                                 ww_has_register(&callee->registers, (uint64_t)unwinder->abi->fp)))
            return result;
        unwinder->caller = blank;
    }
    if (step_by_epilogue(unwinder, binary, offset))
        return STEPPED;
    if (rule.into && !is_arm64(unwinder)) {
        uint64_t start = offset - callee->place.is_return - rule.into;
        int64_t height = ww_binary_frame_height(binary, start, offset);
        if (height >= 0)
            ww_set_register(&callee->registers, WW_X86_64_FP, callee->floor + (uint64_t)height);
    }
    return step_by_frame_pointer(unwinder);
}

/* False if the frame is none of the guide's. */
static bool step_by_guide(struct unwinder *unwinder, size_t level, enum ww_code_origin origin,
                          bool is_stuck, enum step *outcome)
{
    const struct abi *abi = unwinder->abi;
    const struct ww_registers *callee = &unwinder->callee.registers;
    struct frame *caller = &unwinder->caller;
    struct ww_guided_step guided = {
        unwinder->callee.place.address,
        ww_has_register(callee, (uint64_t)abi->sp) ? callee->values[abi->sp] : 0,
        ww_has_register(callee, (uint64_t)abi->fp) ? callee->values[abi->fp] : 0,
        .is_return = unwinder->callee.place.is_return,
        .is_stuck = is_stuck,
        .origin = origin};
    if (!unwinder->guide.step || level == WW_MAX_UNWOUND ||
        !unwinder->guide.step(unwinder->guide.context, level, &guided))
        return false;
    *caller =
        (struct frame){.place.is_return = true, .floor = guided.caller_sp, .is_certain = true};
    ww_set_register(&caller->registers, abi->sp, guided.caller_sp);
    if (guided.caller_fp)
        ww_set_register(&caller->registers, abi->fp, guided.caller_fp);
    *outcome = guided.return_at && load_pc(unwinder, guided.return_at) ? STEPPED : FAILED;
    return true;
}

/* For the innermost frame, which is at `offset` in `binary`, `into` bytes into its function. */
static void find_link_register(struct unwinder *unwinder, struct ww_spaces *spaces, ww_view view,
                               struct ww_binary *binary, uint64_t offset, uint32_t into)
{
    const struct ww_symbol_search search = ww_spaces_search(spaces);
    struct frame *callee = &unwinder->callee;
    uint64_t outer;
    uint64_t outer_offset;
    if (!ww_stack_word(&unwinder->memory, callee->floor + 8, &outer) ||
        ww_spaces_find(spaces, view, outer & unwinder->abi->address_bits, &outer_offset) != binary)
        return;
    uint64_t link = ww_binary_link_register(binary, &search, offset - into, outer_offset);
    if (link)
        ww_set_register(&callee->registers, WW_ARM64_LR, callee->place.address - offset + link);
}

static bool is_vdso(const struct ww_spaces *spaces, const struct ww_binary *binary)
{
    return strcmp(ww_names_text(spaces->names, binary->path), "[vdso]") == 0;
}

static enum ww_unwind_end walk(struct unwinder *unwinder, struct ww_spaces *spaces, ww_view view,
                               struct ww_unwound *result)
{
    const struct ww_symbol_search search = ww_spaces_search(spaces);
    struct frame *callee = &unwinder->callee;
    struct frame *caller = &unwinder->caller;
    const struct ww_binary *inner = NULL;
    for (size_t level = 0;; *callee = *caller, level++) {
        uint64_t offset;
        enum step outcome = FAILED;
        size_t needed = unwinder->memory.needed;
        unwinder->memory.was_short = false;
        struct ww_binary *binary = ww_spaces_find(spaces, view, callee->place.address, &offset);
        struct ww_unwind_rule rule = {0};
        if (binary)
            rule = ww_binary_rule(binary, &search, offset - callee->place.is_return);
        enum ww_code_origin origin = !binary || binary->is_anonymous ? WW_CODE_GENERATED
                                     : rule.row                      ? WW_CODE_WITH_RULE
                                                                     : WW_CODE_WITHOUT_RULE;
        bool is_guided = step_by_guide(unwinder, level, origin, false, &outcome);
        binary = is_guided ? NULL : binary;
        if (!binary && !is_guided) {
            result->unmapped = callee->place.address;
            return WW_UNWIND_UNMAPPED;
        }
        /* Only a signal handler returns into the vdso from outside. */
        bool is_trampoline = is_arm64(unwinder) && binary && inner && inner != binary &&
                             callee->place.is_return && is_vdso(spaces, binary);
        if (level && binary && !callee->is_certain && callee->place.is_return && !is_trampoline &&
            !ww_binary_follows_call(binary, &search, offset))
            return WW_UNWIND_NO_RULE;
        if (level == WW_MAX_UNWOUND)
            return WW_UNWIND_TOO_DEEP;
        result->needed = needed;
        ww_set_register(&callee->registers, unwinder->abi->pc, callee->place.address);
        if (binary && !level && rule.is_exact && is_arm64(unwinder) &&
            !ww_has_register(&callee->registers, WW_ARM64_LR))
            find_link_register(unwinder, spaces, view, binary, offset, rule.into);
        if (binary)
            outcome = step(unwinder, binary, offset, rule, is_trampoline);
        if (binary && outcome == FAILED &&
            !ww_has_register(&callee->registers, (uint64_t)unwinder->abi->fp))
            step_by_guide(unwinder, level, origin, true, &outcome);
        result->depth = level + 1;
        result->frames[result->depth - 1] = callee->place;
        caller->place.address &= unwinder->abi->address_bits;
        if (outcome == FAILED)
            return unwinder->memory.was_short ? WW_UNWIND_SHORT_COPY : WW_UNWIND_NO_RULE;
        if (outcome == OUTERMOST || !caller->place.address)
            return WW_UNWIND_OUTERMOST;
        /* Only a function that has called nothing can be without a frame. */
        if (caller->place.is_return && caller->floor < callee->floor + callee->place.is_return)
            return WW_UNWIND_NO_RULE;
        inner = binary;
    }
}

void ww_unwind_guided(struct ww_spaces *spaces, ww_view view, const struct ww_user_stack *stack,
                      struct ww_unwind_guide guide, struct ww_unwound *result)
{
    const struct abi *abi = &abis[stack->architecture];
    uint64_t sp = stack->registers[abi->sp];
    struct unwinder unwinder = {
        .abi = abi,
        .memory = {.start = sp,
                   .bytes = stack->bytes,
                   .size = WW_MIN(stack->size, INT32_MAX),
                   .word_below = stack->word_below},
        .callee = {.registers.valid = stack->valid,
                   .place = {stack->registers[abi->pc], WW_IN_REGISTER, false},
                   .floor = sp},
        .guide = guide};
    memcpy(unwinder.callee.registers.values, stack->registers, sizeof stack->registers);
    result->frames[0] = unwinder.callee.place;
    result->depth = stack->valid >> abi->pc & 1;
    result->needed = 0;
    result->unmapped = 0;
    result->end = result->depth && stack->valid >> abi->sp & 1
                      ? walk(&unwinder, spaces, view, result)
                      : WW_UNWIND_NO_RULE;
}
