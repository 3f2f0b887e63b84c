/* A library to preload, with which the kernel refuses some of the recorder's eBPF programs.
 *
 * The verifier gets the programs named in DAMAGED_PROGRAMS without their ends, and the tracepoints
 * in DENIED_TRACEPOINTS cannot be attached to. Those in SKIPPED_PROGRAMS load, and miss every
 * event. Each name stands between spaces. With COUNTED_PROGRAM, each load of that one prints a
 * line. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

__attribute__((visibility("default"))) long syscall(long number, ...);

static bool is_named(const char *variable, const char *name)
{
    char word[64];
    const char *names = getenv(variable);
    snprintf(word, sizeof word, " %s ", name ? name : "");
    return names && strstr(names, word);
}

static void do_nothing(union bpf_attr *attr)
{
    static const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV},
                                              {.code = BPF_JMP | BPF_EXIT}};
    attr->insns = (unsigned long)nothing;
    attr->insn_cnt = sizeof nothing / sizeof *nothing;
    attr->func_info_cnt = attr->line_info_cnt = 0;
}

long syscall(long number, ...)
{
    void *arguments[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < sizeof arguments / sizeof *arguments; i++)
        arguments[i] = va_arg(list, void *);
    va_end(list);
    int command = number == SYS_bpf ? (int)(long)arguments[0] : -1;
    union bpf_attr *attr = arguments[1];
    if (command == BPF_PROG_LOAD && is_named("COUNTED_PROGRAM", attr->prog_name))
        fprintf(stderr, "loading %s\n", attr->prog_name);
    if (command == BPF_PROG_LOAD && is_named("DAMAGED_PROGRAMS", attr->prog_name))
        attr->insn_cnt = 1;
    if (command == BPF_RAW_TRACEPOINT_OPEN &&
        is_named("DENIED_TRACEPOINTS", (const char *)(unsigned long)attr->raw_tracepoint.name)) {
        errno = EPERM;
        return -1;
    }
    if (command == BPF_PROG_LOAD && is_named("SKIPPED_PROGRAMS", attr->prog_name))
        do_nothing(attr);
    long (*real)(long, ...);
    *(void **)&real = dlsym(RTLD_NEXT, "syscall");
    return real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                arguments[5]);
}
