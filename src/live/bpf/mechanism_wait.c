#include "live/bpf/mechanism_wait.h"

#include "live/mechanisms/finder.h"

#include <stdio.h>

static void list_kernel_functions(const struct ww_probes *probes, const struct ww_definition *stack,
                                  char *text, size_t size)
{
    size_t used = 0;
    *text = 0;
    for (size_t i = 0; stack && i < stack->part_count; i++) {
        const char *function = ww_defined_kernel_function(&probes->dictionary, stack->parts[i]);
        if (!function || used + strlen(function) + 2 > size)
            break;
        used = (size_t)(stpcpy(stpcpy(text + used, function), "\n") - text);
    }
}

bool ww_awaits_fuse(const struct ww_probes *probes, const struct ww_recorded_wait *wait)
{
    enum { SCHEDULERS_FRAMES = 3 };
    const struct ww_definition *stack = wait->stack;
    if (!stack || !ww_defined_file(&probes->dictionary, wait->object))
        return false;
    for (size_t i = 0; i < stack->part_count && i <= SCHEDULERS_FRAMES; i++) {
        const char *function = ww_defined_kernel_function(&probes->dictionary, stack->parts[i]);
        if (function && (strcmp(function, "request_wait_answer") == 0 || strstr(function, "fuse_")))
            return true;
    }
    return false;
}

/* NULL for a lock that is a part of something else. */
static const char *global_lock_at(const struct ww_probes *probes, uint64_t address)
{
    struct ww_kernel_symbol symbol = ww_loader_symbol_at(&probes->loader, address);
    return symbol.name && !symbol.offset &&
                   (strstr(symbol.name, "mutex") || strstr(symbol.name, "sem") ||
                    strstr(symbol.name, "_lock"))
               ? symbol.name
               : NULL;
}

void ww_add_mechanism(struct ww_probes *probes, const struct ww_known_thread *thread,
                      const struct ww_noted_mechanism *noted, struct ww_recorded_wait *wait)
{
    char functions[WW_PROBE_KERNEL_FRAMES * 48];
    struct ww_description object;
    if (!thread || (thread->in_kernel && wait->state != WW_RUNNING))
        return;
    list_kernel_functions(probes, wait->stack, functions, sizeof functions);
    struct ww_mechanism_search search = {
        wait->since ? (int64_t)wait->since : ww_capture_now(), /* 0 if it began earlier */
        thread->local_pid,
        thread->local_tid,
        thread->cgroup ? ww_defined_path(thread->cgroup) : NULL,
        ww_defined_file(&probes->dictionary, wait->object),
        functions,
        noted,
        noted && noted->key
            ? ww_defined_file(&probes->dictionary, ww_aliased(&probes->dictionary, noted->key))
            : NULL,
        noted && noted->address ? global_lock_at(probes, noted->address) : NULL,
        false,
        thread->tid};
    if (ww_describe_mechanism(&search, &object, &wait->holder))
        wait->object = ww_define_object(&probes->dictionary, &object);
}
