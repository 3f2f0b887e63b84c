/* How to follow an interpreter's frames, where it keeps them apart from the native stack. A runtime
 * describes the way, and the eBPF programs go it while the thread is on the CPU. */
#ifndef WW_LIVE_RUNTIME_CHAIN_H
#define WW_LIVE_RUNTIME_CHAIN_H

#include <linux/types.h>

enum {
    WW_CHAIN_FRAMES = 64, /* the innermost ones are kept */
    WW_CHAIN_WORDS = 3,
    WW_CHAIN_LARGEST_FRAME = 128, /* bytes */
    WW_CHAIN_UNUSED = -1,
    WW_CHAIN_MARK_SHIFT = 56,
};
#define WW_CHAIN_UNMARKED ((1ULL << WW_CHAIN_MARK_SHIFT) - 1)

/* Offsets are in bytes. Those within a frame are multiples of 8, below `frame_size`. */
struct ww_frame_chain {
    /* The address of the thread's state in the interpreter; 0 if there is no chain. With
     * `is_local` it is where that address is kept, relative to the thread pointer. */
    __u64 root;
    /* The innermost frame is at the pointer at `top` in the holder. The holder is the state itself,
     * or is at the pointer at `holder` in it. */
    __s32 holder, top;
    /* A frame's caller is at the pointer at `next` in it. Where that is unused, it directly
     * follows, in an array whose address and length in words are at these places in the holder. */
    __s16 next, array, array_words;
    __s16 frame_size;
    __s16 words[WW_CHAIN_WORDS]; /* that are kept of each frame */
    /* The first word points to code, which may be freed and its address used again before it is
     * named. The word at this place in the code is kept too, to show that. May be unused.
     * With a tag, the pointer is kept without its lowest bit, which may be a flag. */
    __s16 tag;
    /* Unless it is 0, the byte at this place in a frame becomes the top byte of its last word. */
    __u8 mark;
    __u8 is_local;
    /* The first word points to the frame's locals instead, which lie elsewhere in each call. Then
     * a frame is recognised by its other words or, if the second is 0, by its tag. */
    __u8 starts_with_locals;
};

struct ww_chain_frame {
    __u64 words[WW_CHAIN_WORDS], tag;
};

#endif
