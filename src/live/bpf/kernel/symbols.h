/* Naming one of the kernel's addresses. Reading all of /proc/kallsyms would take tens of
 * milliseconds and megabytes, and miss the modules that are loaded later. */
#ifndef WW_LIVE_BPF_KERNEL_SYMBOLS_H
#define WW_LIVE_BPF_KERNEL_SYMBOLS_H

#include "live/bpf/kernel/types.h"

char symbol_text[640] SEC(".data.symbol") = {0};

/* It is on no tracepoint: the recorder runs it, with the address as its argument. */
SEC("raw_tp")
int name_address(const __u64 *arguments)
{
    static const char format[] = "%pS";
    __u64 address = arguments[0];
    return bpf_snprintf(symbol_text, sizeof symbol_text, format, &address, sizeof address) < 0;
}

#endif
