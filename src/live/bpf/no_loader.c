/* Stands for loader.c in a build without libbpf. */
#include "live/bpf/loader.h"

struct ww_error *ww_loader_open(struct ww_loader *loader, struct ww_probe_options options,
                                unsigned cpus, unsigned sample_hz)
{
    (void)loader, (void)options, (void)cpus, (void)sample_hz;
    return ww_error_new(WW_ERROR_SYSTEM, "this whywait was built without libbpf");
}

void ww_loader_close(struct ww_loader *loader)
{
    (void)loader;
}

int ww_loader_list_tasks(const struct ww_loader *loader)
{
    (void)loader;
    return -1;
}

int ww_loader_list_sequences(const struct ww_loader *loader)
{
    (void)loader;
    return -1;
}

struct ww_kernel_symbol ww_loader_symbol_at(const struct ww_loader *loader, uint64_t address)
{
    (void)loader, (void)address;
    return (struct ww_kernel_symbol){0};
}
