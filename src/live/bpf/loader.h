/* Puts the eBPF programs into the kernel, and maps their tables and rings. They are held by
 * descriptors only, so they go when this process does, however it ends. */
#ifndef WW_LIVE_BPF_LOADER_H
#define WW_LIVE_BPF_LOADER_H

#include "base/error.h"
#include "base/vec.h"
#include "live/bpf/optional_facts.h"
#include "live/bpf/records.h"
#include "live/record/backlog.h"

/* A zeroed one is unloaded. */
struct ww_loader {
    struct ww_probe_control *control;
    struct ww_probe_cpu *cpus;
    struct ww_probe_thread *threads;
    struct ww_probe_site *sites;
    WW_VEC(struct ww_kernel_ring) rings; /* by CPU */
    size_t ring_size;
    /* By optional fact: a clause that says why it is not recorded, or NULL. */
    struct ww_error *refusals[WW_MOST_OPTIONAL_FACTS];

    struct bpf_object *object;
    struct bpf_link *iterator;
    struct bpf_link *file_iterator;
    struct bpf_program *namer;
    char *symbol_text; /* where that writes */
    struct bpf_program *batch_sender;
    WW_VEC(struct ww_attachment {
        struct bpf_link *link;
        const struct bpf_program *program;
    })
    links;
    WW_VEC(struct ww_mapped {
        void *address;
        size_t size;
    })
    mappings;
};

/* Attaches the programs, which do nothing until `control->enabled` is set. With `sample_hz`, that
 * many times a second on each CPU too. The error is a clause that says what is lacking. Needs
 * ww_loader_close in any case. */
struct ww_error *ww_loader_open(struct ww_loader *loader, struct ww_probe_options options,
                                unsigned cpus, unsigned sample_hz);
void ww_loader_close(struct ww_loader *loader);

/* Returns a descriptor from which to read a struct ww_probe_listed for each thread, or -1. Reading
 * also puts each one's ww_probe_task into a ring. */
int ww_loader_list_tasks(const struct ww_loader *loader);
/* The same, for a struct ww_probe_listed_sequence for each TCP socket that a process has open. */
int ww_loader_list_sequences(const struct ww_loader *loader);

/* Puts the transfers that the CPUs still hold into their rings. */
void ww_loader_collect_batches(const struct ww_loader *loader);

/* The kernel's function or variable at an address. The name is NULL if there is none, and holds
 * until the next call. */
struct ww_kernel_symbol {
    const char *name;
    uint64_t offset;
} ww_loader_symbol_at(const struct ww_loader *loader, uint64_t address);

#endif
