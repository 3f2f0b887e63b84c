/* The small things that each system does in its own way. src/system has a folder for each. */
#ifndef WW_BASE_SYSTEM_H
#define WW_BASE_SYSTEM_H

#include "base/error.h"

/* Whether a write failed with this errno because nobody reads the pipe any more. */
bool ww_means_closed_pipe(int number);

int32_t ww_own_pid(void);
/* The ELF image that Linux maps into each process; NULL on other systems. */
const void *ww_own_vdso(size_t *size);

#endif
