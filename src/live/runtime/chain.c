#include "live/runtime/runtime.h"

size_t ww_read_chain(const struct ww_target *target, const struct ww_frame_chain *chain,
                     struct ww_chain_frame frames[WW_CHAIN_FRAMES])
{
    uint64_t holder = chain->holder == WW_CHAIN_UNUSED
                          ? chain->root
                          : ww_target_word(target, chain->root + (uint64_t)chain->holder);
    uint64_t at = ww_target_word(target, holder + (uint64_t)chain->top);
    bool is_array = chain->next == WW_CHAIN_UNUSED;
    uint64_t end = is_array ? ww_target_word(target, holder + (uint64_t)chain->array) +
                                  8 * ww_target_word(target, holder + (uint64_t)chain->array_words)
                            : UINT64_MAX;
    uint64_t frame[WW_CHAIN_LARGEST_FRAME / 8];
    size_t count = 0;
    for (; count < WW_CHAIN_FRAMES && at && at < end &&
           target->read(target, at, frame, (size_t)chain->frame_size);
         count++) {
        for (size_t i = 0; i < WW_CHAIN_WORDS; i++)
            frames[count].words[i] = frame[chain->words[i] / 8];
        if (chain->mark)
            frames[count].words[WW_CHAIN_WORDS - 1] =
                (frames[count].words[WW_CHAIN_WORDS - 1] & WW_CHAIN_UNMARKED) |
                (uint64_t)((const uint8_t *)frame)[chain->mark] << WW_CHAIN_MARK_SHIFT;
        if (chain->tag != WW_CHAIN_UNUSED)
            frames[count].words[0] &= ~1ULL;
        frames[count].tag =
            chain->tag == WW_CHAIN_UNUSED
                ? 0
                : ww_target_word(target, frames[count].words[0] + (uint64_t)chain->tag);
        at = is_array ? at + (uint64_t)chain->frame_size : frame[chain->next / 8];
    }
    return count;
}
