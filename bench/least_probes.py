"""The least that a recorder of requests can cost: eBPF programs on its busy tracepoints that read
the clock where it must, and keep nothing. Runs until SIGINT, and leaves an empty file."""

import ctypes
import pathlib
import signal
import struct
import sys

RAW_TRACEPOINT = 17
READ_CLOCK = struct.pack("BBhi", 0x85, 0, 0, 5)  # call bpf_ktime_get_ns
RETURN = struct.pack("BBhi", 0xB7, 0, 0, 0) + struct.pack("BBhi", 0x95, 0, 0, 0)
PROGRAMS = {
    "sched_switch": ("on_switch", READ_CLOCK),
    "sched_waking": ("on_waking", READ_CLOCK),
    "sock_recv_length": ("on_read", READ_CLOCK),
    "sock_send_length": ("on_write", READ_CLOCK),
    "tcp_probe": ("on_segment", READ_CLOCK),
    "softirq_entry": ("on_soft_entry", b""),
    "softirq_exit": ("on_soft_exit", b""),
}


def main() -> None:
    libbpf = ctypes.CDLL("libbpf.so.1")
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    for tracepoint, (name, start) in PROGRAMS.items():
        code = start + RETURN
        program = libbpf.bpf_prog_load(
            RAW_TRACEPOINT,
            name.encode(),
            b"Dual MIT/GPL",
            code,
            ctypes.c_size_t(len(code) // 8),
            None,
        )
        if program < 0 or libbpf.bpf_raw_tracepoint_open(tracepoint.encode(), program) < 0:
            raise SystemExit(f"cannot attach to {tracepoint}")
    pathlib.Path(sys.argv[1]).touch()
    signal.sigwait([signal.SIGINT])


if __name__ == "__main__":
    main()
