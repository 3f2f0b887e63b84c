/* The small things that each system does in its own way. src/system has a folder for each. */
#ifndef WW_BASE_SYSTEM_H
#define WW_BASE_SYSTEM_H

#include "base/error.h"

/* Whether a write failed with this errno because nobody reads the pipe any more. */
bool ww_means_closed_pipe(int number);

int32_t ww_own_pid(void);
/* How many page faults the process has had; always 0 where the system trims its memory itself. */
uint64_t ww_page_faults(void);
/* Gives the heap's free pages back to the system, where the C library would keep them. */
void ww_release_free_memory(void);
/* The ELF image that Linux maps into each process; NULL on other systems. */
const void *ww_own_vdso(size_t *size);

#endif
