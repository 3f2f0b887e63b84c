/* Recognising CPython, and finding a thread's frames. */
#include "live/runtime/python/python.h"

#include "live/proc/waits.h"

static bool is_loop(const char *function)
{
    return strstr(function, "_PyEval_EvalFrameDefault") == function ||
           strstr(function, "_TAIL_CALL_") == function;
}

static bool recognises(const char *module, const char *function)
{
    return is_loop(function) || strstr(module, "libpython3.") == module ||
           strcmp(function, "Py_RunMain") == 0;
}

static void *attach(const struct ww_target *target, const char **problem)
{
    struct ww_python found = {.target = target};
    struct ww_python *python = ww_python_find_layout(&found, problem) ? malloc(sizeof found) : NULL;
    if (python)
        *python = found;
    return python;
}

static void detach(void *state)
{
    struct ww_python *python = state;
    ww_python_forget_code(python);
    ww_map_deinit(&python->threads);
    free(python);
}

/* Python's own copy is missing before 3.11, and may be the parent's after a fork. */
uint32_t ww_python_tid_of(const struct ww_target *target, uint64_t pthread)
{
    enum { GLIBC_X86 = 0x2d0, MUSL_X86 = 0x30, GLIBC_ARM = 0xd0, MUSL_ARM = 0x20 };
    uint64_t head[4];
    if (!target->read(target, pthread, head, sizeof head))
        return 0;
    /* All but glibc on arm64 begin with their own address. musl goes on with the links of a ring of
     * threads, one of which is where glibc on x86-64 has a small number. */
    uint64_t place = head[0] != pthread                         ? GLIBC_ARM
                     : head[2] == pthread && head[3] >> 34 == 0 ? GLIBC_X86
                     : (int)WW_NATIVE_MACHINE == WW_ARM64       ? MUSL_ARM
                                                                : MUSL_X86;
    return ww_target_u32(target, pthread + place);
}

/* 0 for a state without frames, which may still bear the name of the thread that made it. The
 * first thread's, which ends the list, counts from its start. */
static uint32_t running_tid(const struct ww_python *python, uint64_t state)
{
    const struct ww_target *target = python->target;
    const struct ww_python_layout *at = &python->at;
    uint64_t holder = at->cframe ? ww_target_word(target, state + at->cframe) : state;
    return state && (ww_target_word(target, holder + at->top) ||
                     !ww_target_word(target, state + at->next_thread))
               ? ww_python_tid_of(target, ww_target_word(target, state + at->pthread))
               : 0;
}

static void list_threads(struct ww_python *python)
{
    enum { MOST_STATES = 8192 };
    const struct ww_target *target = python->target;
    const struct ww_python_layout *at = &python->at;
    size_t steps = 0;
    ww_map_deinit(&python->threads);
    for (uint64_t interpreter = ww_target_word(target, python->runtime + at->interpreters);
         interpreter && steps++ < MOST_STATES;
         interpreter = ww_target_word(target, interpreter + at->next_interpreter))
        for (uint64_t state = ww_target_word(target, interpreter + at->threads);
             state && steps++ < MOST_STATES;
             state = ww_target_word(target, state + at->next_thread)) {
            uint32_t tid = running_tid(python, state);
            if (tid && !ww_map_get(&python->threads, tid))
                ww_map_put(&python->threads, tid, state);
        }
}

static bool find_chain(void *state, const struct ww_target_thread *thread,
                       struct ww_frame_chain *chain)
{
    struct ww_python *python = state;
    const struct ww_python_layout *at = &python->at;
    uint32_t tid = (uint32_t)thread->inner_tid;
    if (running_tid(python, ww_map_get(&python->threads, tid)) != tid)
        list_threads(python);
    int last = WW_MAX(WW_MAX(at->caller, at->code), WW_MAX(at->instruction, at->entry));
    *chain = (struct ww_frame_chain){
        .root = ww_map_get(&python->threads, tid),
        .holder = at->cframe ? at->cframe : WW_CHAIN_UNUSED,
        .top = at->top,
        .next = (int16_t)at->caller,
        .frame_size = (int16_t)(WW_MAX(last, at->locals) / 8 * 8 + 8),
        .words = {(int16_t)at->code, (int16_t)at->instruction, (int16_t)at->locals},
        .tag = (int16_t)at->name,
        .mark = (uint8_t)at->entry};
    return chain->root;
}

static uint64_t thread_pointer(void *state, uint64_t root)
{
    const struct ww_python *python = state;
    return (int)WW_NATIVE_MACHINE == WW_X86_64
               ? ww_target_word(python->target, root + python->at.pthread)
               : 0;
}

const struct ww_runtime ww_runtime_python = {
    .name = "Python",
    .recognises = recognises,
    .attach = attach,
    .detach = detach,
    .find_chain = find_chain,
    .thread_pointer = thread_pointer,
    .name_frame = ww_python_name_frame,
    .is_loop = is_loop,
    .holder = ww_python_holder,
    .name_wait = ww_python_name_wait,
};
