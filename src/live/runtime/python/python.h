/* CPython 3.9 to 3.15 on 64-bit machines, for the files of this folder. */
#ifndef WW_LIVE_RUNTIME_PYTHON_PYTHON_H
#define WW_LIVE_RUNTIME_PYTHON_PYTHON_H

#include "live/runtime/runtime.h"

/* Offsets in bytes. 0 where a version lacks the field, unless it is the first of its struct. */
struct ww_python_layout {
    uint16_t interpreters;                /* in _PyRuntime */
    uint16_t next_interpreter, threads;   /* in PyInterpreterState */
    uint16_t next_thread, pthread, top;   /* in PyThreadState */
    uint16_t cframe;                      /* there too; if it is set, `top` is in that instead */
    uint16_t caller, code, instruction;   /* in a frame */
    uint16_t locals, entry;               /* there too */
    uint16_t name, file, names, bytecode; /* in PyCodeObject; the name is qualified from 3.11 */
    uint16_t first_line, line_table;      /* there too */
    uint16_t ascii_text, compact_text;    /* in a string */
};

/* What all objects begin with, and where bytes keep their contents. */
enum { WW_PY_TYPE = 8, WW_PY_SIZE = 16, WW_PY_BYTES = 32 };
enum { WW_PY_TYPE_NAME = 24 };
/* The words that a chain keeps of a frame. Its tag is the code's name. */
enum { WW_PY_CODE, WW_PY_INSTRUCTION, WW_PY_LOCALS };
enum { WW_PY_TEXT_SIZE = 1024 };

struct ww_python {
    const struct ww_target *target;
    int minor; /* of the version */
    struct ww_python_layout at;
    uint64_t runtime, code_type, text_type, bytes_type, dict_type;
    struct ww_map threads; /* by inner tid: where its state was last seen */
    struct ww_map codes;   /* by the hash of address, name and locals: struct ww_python_code */
    struct ww_arena code_memory;
    size_t code_bytes;
};

struct ww_python_code {
    struct ww_frame frame; /* its line is the first; zero for code that is left out */
    uint64_t bytecode, bytecode_size;
    size_t table_size;
    uint8_t line_table[];
};

static inline bool ww_python_is(const struct ww_python *python, uint64_t object, uint64_t type)
{
    return ww_target_word(python->target, object + WW_PY_TYPE) == type;
}

/* Fills in all up to `threads`. False as `attach` in struct ww_runtime gives NULL. */
bool ww_python_find_layout(struct ww_python *python, const char **problem);

/* A string as UTF-8. False, with `text` empty, if it is none, or is empty or too long. */
bool ww_python_text(const struct ww_python *python, uint64_t string, char text[WW_PY_TEXT_SIZE]);
/* A string among the first entries of a module's dictionary, where the import system puts them. */
bool ww_python_module_text(const struct ww_python *python, uint64_t dictionary, const char *key,
                           char text[WW_PY_TEXT_SIZE]);
/* The line of the instruction at `offset` bytes, or 0. */
uint32_t ww_python_line(int minor, const uint8_t *table, size_t size, uint32_t first_line,
                        uint64_t offset);

/* The id that the C library keeps for the thread, or 0. */
uint32_t ww_python_tid_of(const struct ww_target *target, uint64_t pthread);

/* NULL if it cannot be named. It lasts until the next call. */
const struct ww_python_code *ww_python_find_code(struct ww_python *python,
                                                 const struct ww_chain_frame *raw);
void ww_python_forget_code(struct ww_python *python);
/* Of the frame's current instruction, in bytes. */
uint64_t ww_python_offset_in(const struct ww_python *python, uint64_t bytecode,
                             const struct ww_chain_frame *raw);

/* As in struct ww_runtime. */
enum ww_chain_naming ww_python_name_frame(void *state, const struct ww_chain_frame *raw,
                                          size_t level, struct ww_frame *frame);
const char *ww_python_name_wait(void *state, const struct ww_native_call *call);
int32_t ww_python_holder(void *state, const struct ww_target_thread *thread,
                         struct ww_runtime_lock *lock);

#endif
