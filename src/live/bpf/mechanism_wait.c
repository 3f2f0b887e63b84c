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
        used += (size_t)snprintf(text + used, size - used, "%s\n", function);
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

void ww_add_mechanism(struct ww_probes *probes, const struct ww_known_thread *thread,
                      const struct ww_noted_mechanism *noted, struct ww_recorded_wait *wait)
{
    char functions[WW_PROBE_KERNEL_FRAMES * 48];
    struct ww_description object;
    if (!thread || (thread->in_kernel && wait->state != WW_RUNNING))
        return;
    list_kernel_functions(probes, wait->stack, functions, sizeof functions);
    const struct ww_symbol *symbol =
        noted && noted->address ? ww_symbol_at(&probes->unwinder.kernel, noted->address) : NULL;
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
        symbol && symbol->address == noted->address ? symbol->name : NULL,
        false,
        thread->tid};
    if (ww_describe_mechanism(&search, &object, &wait->holder))
        wait->object = ww_define_object(&probes->dictionary, &object);
}
