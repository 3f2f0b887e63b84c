/* The part of the timeline's loader that fills the tracks of threads and CPUs. */
#ifndef WW_TRACE_TRACK_LOADER_H
#define WW_TRACE_TRACK_LOADER_H

#include "trace/timeline_loader.h"

static inline void ww_loader_check(struct ww_timeline_loader *loader, bool allocated)
{
    if (WW_UNLIKELY(!allocated))
        ww_trace_fail(loader->trace, ww_error_no_memory());
}

/* Counts what the timeline has grown by, and spills its arrays when that is due. */
void ww_count_items(struct ww_timeline_loader *loader, size_t count);
/* Its index in the timeline's details; 0 without memory. */
uint32_t ww_store_detail(struct ww_timeline_loader *loader, const struct ww_wait_detail *detail);

/* An observer's callbacks, whose context is the loader. */
void ww_load_interval(void *context, const struct ww_thread_interval *interval);
void ww_load_cpu_interval(void *context, const struct ww_cpu_interval *interval);

#endif
