/* Following an interpreter's frames, as live/runtime/chain.h describes them. */
#ifndef WW_LIVE_BPF_KERNEL_CHAINS_H
#define WW_LIVE_BPF_KERNEL_CHAINS_H

#include "live/bpf/kernel/registers.h"
#include "live/bpf/kernel/ring.h"

static __always_inline __u64 user_word(__u64 address)
{
    __u64 word;
    bpf_probe_read_user(&word, sizeof word, (const void *)address);
    return word;
}

/* Keeps the frame at `at` as the chain's next, and its caller's address in `chain_next`. */
CHECKED_ONCE int read_chain_frame(__s32 tid, __u64 at)
{
    enum { FRAME_WORDS = WW_CHAIN_LARGEST_FRAME / 8 };
    const struct ww_probe_thread *thread = known_thread(tid);
    struct ww_probe_cpu *cpu = this_cpu();
    if (!thread || !cpu)
        return false;
    const struct ww_frame_chain *chain = &thread->chain;
    __u64 *frame = cpu->stack_window;
    if (bpf_probe_read_user(frame, bounded(chain->frame_size - 1, WW_CHAIN_LARGEST_FRAME) + 1,
                            (const void *)at))
        return false;
    struct ww_chain_frame *kept = &cpu->chain[bounded(cpu->chain_depth++, WW_CHAIN_FRAMES)];
    for (int i = 0; i < WW_CHAIN_WORDS; i++)
        kept->words[i] = frame[bounded((__u16)chain->words[i] / 8, FRAME_WORDS)];
    if (chain->mark)
        kept->words[WW_CHAIN_WORDS - 1] =
            (kept->words[WW_CHAIN_WORDS - 1] & WW_CHAIN_UNMARKED) |
            (__u64)((const __u8 *)frame)[bounded(chain->mark, WW_CHAIN_LARGEST_FRAME)]
                << WW_CHAIN_MARK_SHIFT;
    if (chain->tag != WW_CHAIN_UNUSED)
        kept->words[0] &= ~1ULL;
    kept->tag = chain->tag == WW_CHAIN_UNUSED ? 0 : user_word(kept->words[0] + chain->tag);
    if (!chain->starts_with_locals)
        cpu->chain_hash = ww_probe_hash(cpu->chain_hash, kept->words[0]);
    if (!chain->starts_with_locals || kept->words[1])
        for (int i = 1; i < WW_CHAIN_WORDS; i++)
            cpu->chain_hash = ww_probe_hash(cpu->chain_hash, kept->words[i]);
    if (!chain->starts_with_locals || !kept->words[1])
        cpu->chain_hash = ww_probe_hash(cpu->chain_hash, kept->tag);
    cpu->chain_next = chain->next == WW_CHAIN_UNUSED
                          ? at + chain->frame_size
                          : frame[bounded((__u16)chain->next / 8, FRAME_WORDS)];
    return true;
}

/* Fills the CPU's `chain`, `chain_depth` and `chain_hash` for the current thread, which has one. */
CHECKED_ONCE int read_chain(__s32 tid)
{
    const struct ww_probe_thread *thread = known_thread(tid);
    struct ww_probe_cpu *cpu = this_cpu();
    if (!thread || !cpu)
        return 0;
    const struct ww_frame_chain *chain = &thread->chain;
    __u64 holder = chain->is_local
                       ? user_word(thread_pointer_of(bpf_get_current_task_btf()) + chain->root)
                       : chain->root;
    if (holder && chain->holder != WW_CHAIN_UNUSED)
        holder = user_word(holder + chain->holder);
    __u64 end = holder && chain->next == WW_CHAIN_UNUSED
                    ? user_word(holder + chain->array) + 8 * user_word(holder + chain->array_words)
                    : -1ULL;
    cpu->chain_hash = 1;
    cpu->chain_next = holder ? user_word(holder + chain->top) : 0;
    for (int i = 0; i < WW_CHAIN_FRAMES; i++) {
        __u64 at = cpu->chain_next;
        if (!at || at >= end || !read_chain_frame(tid, at))
            break;
    }
    return 0;
}

/* Returns a hash of the current thread's interpreted frames, which is 0 if it has no chain. */
static __always_inline __u64 take_chain(struct ww_probe_cpu *cpu,
                                        const struct ww_probe_thread *thread)
{
    cpu->chain_depth = cpu->chain_hash = 0;
    if (thread->chain.root)
        read_chain(thread->tid);
    return cpu->chain_hash;
}

#endif
