/* The user registers that the kernel saved as a thread entered it, on each architecture. */
#ifndef WW_LIVE_BPF_KERNEL_REGISTERS_H
#define WW_LIVE_BPF_KERNEL_REGISTERS_H

#include "live/bpf/kernel/types.h"
#include "live/bpf/records.h"

struct call {
    __u64 arguments[4];
    __u64 stack_pointer, instruction;
    __s32 number; /* negative outside a system call, and in a 32-bit program */
};

static __always_inline const struct pt_regs *user_registers(struct task_struct *task)
{
    return (const struct pt_regs *)bpf_task_pt_regs(task);
}

#ifdef WW_TARGET_x86_64

static __always_inline struct call call_of(struct task_struct *task)
{
    enum { IN_32_BIT_CALL = 2 };
    const struct pt_regs *saved = user_registers(task);
    __u32 asked = saved->orig_ax;
    __s32 number =
        task->thread_info.status & IN_32_BIT_CALL || asked >= WW_PROBE_CALLS ? -1 : (__s32)asked;
    return (struct call){
        {saved->di, saved->si, saved->dx, saved->r10}, saved->sp, saved->ip, number};
}

static __always_inline __u64 thread_pointer_of(const struct task_struct *task)
{
    return task->thread.fsbase;
}

static __always_inline __u64 link_register_of(struct task_struct *task __attribute__((unused)))
{
    return 0;
}

static __always_inline void copy_registers(__u64 *to, const struct pt_regs *saved)
{
    const __u64 by_number[] = {saved->ax,  saved->dx,  saved->cx,  saved->bx,  saved->si,
                               saved->di,  saved->bp,  saved->sp,  saved->r8,  saved->r9,
                               saved->r10, saved->r11, saved->r12, saved->r13, saved->r14,
                               saved->r15, saved->ip};
    __builtin_memcpy(to, by_number, sizeof by_number);
}

#else

static __always_inline struct call call_of(struct task_struct *task)
{
    enum { IS_32_BIT = 0x10 };
    const struct pt_regs *saved = user_registers(task);
    __u32 asked = saved->syscallno;
    __s32 number = saved->pstate & IS_32_BIT || asked >= WW_PROBE_CALLS ? -1 : (__s32)asked;
    return (struct call){{saved->orig_x0, saved->regs[1], saved->regs[2], saved->regs[3]},
                         saved->sp,
                         saved->pc,
                         number};
}

static __always_inline __u64 thread_pointer_of(const struct task_struct *task)
{
    return task->thread.uw.tp_value;
}

/* A function that calls no other keeps its return address here, and not on the stack. */
static __always_inline __u64 link_register_of(struct task_struct *task)
{
    return user_registers(task)->regs[30];
}

/* x0 to x30, sp and pc lie in that order. */
static __always_inline void copy_registers(__u64 *to, const struct pt_regs *saved)
{
    bpf_probe_read_kernel(to, WW_PROBE_REGISTERS * sizeof *to, saved);
}

#endif

#endif
