/* Reading the kernel's memory at an address whose type it does not track. What cannot be read is 0.
 *
 * The programs are compiled twice. Since Linux 6.2 a cast makes such a read a plain load, where a
 * helper takes three calls. libbpf 1.1 cannot load one object with and without that cast. */
#ifndef WW_LIVE_BPF_KERNEL_READS_H
#define WW_LIVE_BPF_KERNEL_READS_H

#include "live/bpf/kernel/types.h"

#ifdef WW_DIRECT_READS

extern void *bpf_rdonly_cast(const void *address, __u32 type) __ksym;

#define CAST(type, address) ((const type *)bpf_rdonly_cast(address, bpf_core_type_id_kernel(type)))

/* Any structure that begins with a number of 8 bytes would do. `size` must be a constant. */
static __always_inline void read_kernel(void *to, __u32 size, const void *from)
{
    if (size == sizeof(__u64) || size == sizeof(__u32) || size <= sizeof(__u16)) {
        const void *number = CAST(struct timespec64, from);
        __u64 value = size == sizeof(__u64)   ? *(const volatile __u64 *)number
                      : size == sizeof(__u32) ? *(const volatile __u32 *)number
                      : size == sizeof(__u16) ? *(const volatile __u16 *)number
                                              : *(const volatile __u8 *)number;
        __builtin_memcpy(to, &value, size);
    } else {
        bpf_probe_read_kernel(to, size, from);
    }
}

/* BPF_CORE_READ is made of this. */
#undef bpf_core_read
#define bpf_core_read(to, size, from) \
    read_kernel(to, size, (const void *)__builtin_preserve_access_index(from))

/* NULL unless it is TCP's. The socket's type must be tracked. */
static __always_inline const struct tcp_sock *tcp_of(struct sock *sock)
{
    return sock->sk_protocol == PROTOCOL_TCP ? CAST(struct tcp_sock, sock) : NULL;
}

#else

#define read_kernel bpf_probe_read_kernel
#define tcp_of bpf_skc_to_tcp_sock

#endif

static __always_inline __u64 word_at(const void *address)
{
    __u64 word = 0;
    read_kernel(&word, sizeof word, address);
    return word;
}

/* A pointer whose type the kernel tracks, as a plain number. The helper reads it back from the
 * stack, where the kernel might drop a store that only a cast reads. */
static __always_inline __u64 as_number(const void *pointer)
{
    __u64 number = 0;
    bpf_probe_read_kernel(&number, sizeof number, (const void *)&pointer);
    return number;
}

#endif
