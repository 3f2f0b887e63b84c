/* Java on HotSpot, which describes its own types in tables that it exports for debuggers. */
#include "live/runtime/hotspot/vm.h"

static bool recognises(const char *module, const char *function)
{
    (void)function;
    return strcmp(module, "libjvm.so") == 0;
}

static void detach(void *state)
{
    struct ww_jvm *vm = state;
    ww_jvm_forget_places(vm);
    ww_map_deinit(&vm->origins);
    free(vm->threads.items);
    free(vm);
}

static void *attach(const struct ww_target *target, const char **problem)
{
#ifdef __x86_64__
    struct ww_jvm *vm = calloc(1, sizeof *vm);
#else
    struct ww_jvm *vm = NULL;
    *problem = "its frames are known only on x86-64";
#endif
    if (!vm)
        return NULL;
    vm->target = target;
    if (ww_jvm_read_layout(vm, problem))
        return vm;
    detach(vm);
    return NULL;
}

const struct ww_runtime ww_runtime_hotspot = {
    .name = "Java",
    .recognises = recognises,
    .attach = attach,
    .detach = detach,
    .step = ww_jvm_step,
    .holder = ww_jvm_holder,
};
