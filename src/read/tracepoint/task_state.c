#include "read/tracepoint/task_state.h"

static const char current_letters[WW_STATE_LETTERS] = "SDTtXZPI";
static const char old_letters[WW_STATE_LETTERS] = "SDTtZXxKWPN";

static bool has(const char *letters, size_t length, char letter)
{
    return memchr(letters, letter, length) != NULL;
}

struct ww_task_state ww_task_state_of_letters(const char *letters, size_t length)
{
    if (has(letters, length, 'R') || has(letters, length, '+'))
        return (struct ww_task_state){WW_PREEMPTED, 0, 'R'};
    if (has(letters, length, 'Z'))
        return (struct ww_task_state){WW_EXITED, 0, 'Z'};
    if (has(letters, length, 'X') || has(letters, length, 'x'))
        return (struct ww_task_state){WW_EXITED, 0, 'X'};
    if (has(letters, length, 'I') || has(letters, length, 'N'))
        return (struct ww_task_state){WW_SLEEPING, WW_WAIT_FOR_WORK, 'I'};
    if (has(letters, length, 'P'))
        return (struct ww_task_state){WW_SLEEPING, WW_WAIT_FOR_WORK, 'P'};
    if (has(letters, length, 'D'))
        return (struct ww_task_state){WW_BLOCKED, 0, 'D'};
    if (has(letters, length, 'T'))
        return (struct ww_task_state){WW_STOPPED, 0, 'T'};
    if (has(letters, length, 't'))
        return (struct ww_task_state){WW_STOPPED, 0, 't'};
    if (has(letters, length, 'S'))
        return (struct ww_task_state){WW_SLEEPING, 0, 'S'};
    if (has(letters, length, 'W')) /* already being woken */
        return (struct ww_task_state){WW_PREEMPTED, 0, 'R'};
    return (struct ww_task_state){WW_UNKNOWN, 0, 0};
}

/* The kernel's threads that idle in state I. */
static bool idles_in_kernel(const char *name)
{
    return name && (strncmp(name, "kworker/", 8) == 0 || strncmp(name, "rcu", 3) == 0);
}

struct ww_task_state ww_task_state_uncached(const struct ww_state_code *code, uint64_t raw,
                                            const char *name)
{
    if (code->fault == WW_STATE_FAULT_POSITION)
        raw = raw >= 1 && raw <= 8 ? 1U << (raw - 1) : 0;
    /* There 256 is both I and preempted; only the thread tells which. */
    if (code->fault == WW_STATE_FAULT_SHIFTED)
        raw = raw == 256 && !idles_in_kernel(name) ? 0 : raw >> 1;
    /* As a state, none of these bits stands alone in any release. */
    bool preempted_before_4_14 = raw == 1024 || raw == 2048 || raw == 4096;
    if (!raw || (raw & code->preempt_bit) || preempted_before_4_14)
        return ww_task_state_of_letters("R", 1);
    char letters[WW_STATE_LETTERS] = {0};
    for (size_t bit = 0; bit < WW_STATE_LETTERS; bit++)
        if (raw >> bit & 1)
            letters[bit] = code->letters[bit];
    return ww_task_state_of_letters(letters, sizeof letters);
}

static void fill_cache(struct ww_state_code *code)
{
    for (uint64_t raw = 0; raw < WW_STATE_CACHE; raw++)
        code->cache[raw] = ww_task_state_uncached(code, raw, NULL);
}

static void set_table(struct ww_state_code *code, uint64_t preempt_bit)
{
    memcpy(code->letters, preempt_bit == 256 ? current_letters : old_letters, WW_STATE_LETTERS);
    code->preempt_bit = preempt_bit;
}

void ww_state_code_init(struct ww_state_code *code, const char *release)
{
    char *rest = NULL;
    unsigned long major = release ? strtoul(release, &rest, 10) : 0;
    bool known = major >= 2 && major < 100 && *rest == '.';
    unsigned long version = known ? major * 100 + strtoul(rest + 1, NULL, 10) % 100 : 414;
    *code = (struct ww_state_code){.guessed = !known};
    set_table(code, version >= 414   ? 256
                    : version >= 408 ? 4096
                    : version >= 402 ? 2048
                    : version >= 309 ? 1024
                                     : 512);
    fill_cache(code);
}

void ww_state_code_from_format(struct ww_state_code *code, const char *format)
{
    char letters[WW_STATE_LETTERS] = {0};
    unsigned long highest = 0;
    const char *at = strstr(format, "__print_flags");
    /* Entries look like { 0x02, "D" }. */
    while (at && (at = strchr(at, '{'))) {
        char *rest;
        unsigned long bit = strtoul(++at, &rest, 0);
        rest += strspn(rest, " ,");
        if (rest[0] != '"' || !rest[1] || !bit || (bit & (bit - 1)) || bit >> WW_STATE_LETTERS)
            continue;
        letters[__builtin_ctzl(bit)] = rest[1];
        highest = WW_MAX(highest, bit);
    }
    if (!highest)
        return;
    memcpy(code->letters, letters, sizeof letters);
    /* The bit for "+" lies above the table; every release leaves the ones between unused. */
    code->preempt_bit = ~(uint64_t)(highest * 2 - 1);
    code->guessed = false;
    fill_cache(code);
}

void ww_state_evidence_add(struct ww_state_evidence *evidence, uint64_t raw, int64_t tid,
                           const char *name)
{
    evidence->switches++;
    evidence->idle_left_sleeping += tid == 0 && raw == 1;
    evidence->idle_left_runnable += tid == 0 && raw == 0;
    evidence->positions += raw == 5 || raw == 6 || (raw == 8 && idles_in_kernel(name));
    /* Only the kernel's per-CPU threads, such as "cpuhp/1", are ever parked. */
    evidence->old_deaths += raw == 64 && name && !strchr(name, '/');
    evidence->alone |= raw & (raw - 1) ? 0 : raw;
    evidence->all |= raw;
}

/* The preempt bit of the kernels before 4.14 that the values show, or 0. */
static uint64_t old_preempt_bit(const struct ww_state_evidence *evidence)
{
    for (uint64_t bit = 4096; bit >= 1024; bit /= 2)
        if (evidence->alone & bit)
            return bit;
    /* D|K and D|N set a high bit that never stands alone. */
    return evidence->old_deaths || (evidence->all & ~evidence->alone & (128 | 1024)) ? 4096 : 0;
}

void ww_state_code_settle(struct ww_state_code *code, const struct ww_state_evidence *evidence,
                          struct ww_facts *facts)
{
    const char *inferred = NULL;
    bool may_be_faulty = code->guessed || code->letters[7] == 'I';
    uint64_t old_bit = old_preempt_bit(evidence);
    if (may_be_faulty && evidence->idle_left_sleeping > evidence->idle_left_runnable) {
        code->fault = WW_STATE_FAULT_SHIFTED;
        inferred = "inferred from the values: this kernel sets each bit one too high";
    } else if (may_be_faulty && evidence->positions && !(evidence->all & 0xf0)) {
        code->fault = WW_STATE_FAULT_POSITION;
        inferred = "inferred from the values: this kernel stores positions, not bits";
    } else if (old_bit && (code->guessed || !(code->preempt_bit & old_bit)) &&
               (code->guessed || (evidence->alone & old_bit))) {
        set_table(code, old_bit);
        inferred = "inferred from the values: the bits of a kernel before 4.14";
    } else if (code->guessed && evidence->switches) {
        inferred = "inferred from the values: the bits of kernel 4.14 and later";
    }
    if (code->fault)
        set_table(code, 256);
    fill_cache(code);
    ww_facts_detail(facts, "prev_state", inferred);
}
