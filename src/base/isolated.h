/* Runs another project's parser in a process of its own, for one that aborts on damaged input. */
#ifndef WW_BASE_ISOLATED_H
#define WW_BASE_ISOLATED_H

#include "base/error.h"

struct ww_isolated;

/* Starts `work` in a copy of this process. It sends its results to `output`, and must return once
 * a write fails. It is ended if it computes for long without calling ww_isolated_progress, or takes
 * more memory than any parser needs. `folder` is NULL, or a ww_scratch_folder_create of its own,
 * which is removed afterwards even if this process is interrupted. */
struct ww_error *ww_isolated_start(void (*work)(const void *context, FILE *output),
                                   const void *context, const char *folder,
                                   struct ww_isolated **isolated);
/* Fills the buffer unless the work has ended, in whatever way. Returns the number of bytes. */
size_t ww_isolated_read(struct ww_isolated *isolated, void *buffer, size_t size);
/* Stops the work and waits for it. Accepts NULL. */
void ww_isolated_destroy(struct ww_isolated *isolated);

/* For the work itself. */
void ww_isolated_progress(void);
/* Loads a shared library and gives the address of one of its functions, or NULL. */
void *ww_isolated_function(const char *library, const char *name);

#endif
