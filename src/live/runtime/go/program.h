/* A running Go program's code, from the tables that its runtime prints stack traces with. They are
 * read from its memory, so it may be stripped. Go 1.18 and later, on x86-64. */
#ifndef WW_LIVE_RUNTIME_GO_PROGRAM_H
#define WW_LIVE_RUNTIME_GO_PROGRAM_H

#include "live/runtime/target.h"
#include "model/stacks.h"

enum { WW_GO_MOST_INLINED = 6, WW_GO_LONGEST_CODE = 16 << 10 };

/* What is known of one return address. */
struct ww_go_place {
    uint64_t address, entry; /* the second is its function's */
    uint32_t frame_size;     /* without the return address */
    uint32_t count;
    struct ww_frame frames[WW_GO_MOST_INLINED]; /* innermost first */
    /* What the function calls before this place. holders.c fills these in. */
    bool is_scanned, is_past_lock, is_past_receive, is_past_send;
};

/* Set `target` and zero the rest. */
struct ww_go_program {
    const struct ww_target *target;
    uint64_t all_goroutines; /* the address of runtime.allgs; 0 until it is found */
    uint32_t id_offset;      /* in a goroutine's record */

    uint64_t names, units, files, values, functions, function_count, function_data;
    uint64_t text, text_end;
    bool is_before_1_20;
    char root[256];       /* "GOROOT/src/"; empty if it was built with -trimpath */
    char main_module[64]; /* the first folder of such a build's own files */
    struct ww_map places;
    struct ww_arena arena;
};

/* False if the layout is not known, or the runtime has not started yet. */
bool ww_go_locate(struct ww_go_program *program);
void ww_go_program_deinit(struct ww_go_program *program);

/* NULL if it is not in Go's code. It lasts as long as the program. */
struct ww_go_place *ww_go_place_at(struct ww_go_program *program, uint64_t return_address);

static inline const char *ww_go_function(const struct ww_go_program *program,
                                         const struct ww_go_place *place, size_t level)
{
    return ww_names_text(program->target->names, place->frames[level].function);
}

#endif
