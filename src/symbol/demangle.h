/* Names of C++, Rust and D as they were written. */
#ifndef WW_SYMBOL_DEMANGLE_H
#define WW_SYMBOL_DEMANGLE_H

/* The caller frees the result. NULL for a name that is not mangled, and without libiberty. */
char *ww_demangle(const char *symbol);

#endif
