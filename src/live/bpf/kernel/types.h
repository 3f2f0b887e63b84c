/* The fields of the kernel's structures that the programs read. Their offsets come from the running
 * kernel's BTF. A name with three underscores is another release's form of the same structure. */
#ifndef WW_LIVE_BPF_KERNEL_TYPES_H
#define WW_LIVE_BPF_KERNEL_TYPES_H

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the kernel's names */
/* clang-format off */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head { struct list_head *next, *prev; };
struct timespec64 { __s64 tv_sec; };
typedef struct { int counter; } atomic_t;
typedef struct { atomic_t refs; } refcount_t;

#ifdef WW_TARGET_x86_64
struct pt_regs { unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip, sp; };
#else
struct pt_regs { __u64 regs[31], sp, pc, pstate, orig_x0; __s32 syscallno; };
#endif

/* ---- Tasks ---- */

struct ns_common { unsigned inum; };
struct pid_namespace { struct ns_common ns; struct task_struct *child_reaper; };
struct new_utsname { char nodename[65]; };
struct uts_namespace { struct new_utsname name; };
struct nsproxy { struct uts_namespace *uts_ns; };
struct upid { int nr; struct pid_namespace *ns; };
struct pid { unsigned level; struct upid numbers[1]; };
typedef struct { unsigned long sig[1]; } sigset_t;
struct sigpending { sigset_t signal; };
struct signal_struct { struct sigpending shared_pending; struct list_head thread_head; };
struct restart_block {
    struct { __u32 *uaddr, val, bitset; } futex;
    struct { void *ufds; int nfds; } poll;
};
struct mm_struct { unsigned long arg_start, arg_end; };
struct fdtable { unsigned max_fds; struct file **fd; };
struct files_struct { struct fdtable *fdt; };
struct cfs_rq { int throttle_count; };
struct sched_entity { struct cfs_rq *cfs_rq; };
struct thread_info { __u32 status; };
struct thread_struct { unsigned long fsbase; struct { unsigned long tp_value; } uw; };
struct task_struct {
    struct thread_info thread_info;
    struct thread_struct thread;
    unsigned __state, flags;
    int prio, wake_cpu, exit_state, pid, tgid;
    unsigned in_iowait : 1;
    bool throttled; /* since Linux 6.18 */
    char comm[16];
    __u64 self_exec_id, start_time;
    struct sched_entity se;
    struct task_group *sched_task_group;
    struct mm_struct *mm;
    struct task_struct *real_parent, *group_leader;
    struct list_head children, sibling, ptraced, thread_node;
    struct restart_block restart_block;
    int *clear_child_tid;
    struct pid *thread_pid;
    struct files_struct *files;
    struct signal_struct *signal;
    sigset_t blocked;
    struct sigpending pending;
    struct css_set *cgroups;
    struct nsproxy *nsproxy;
};
struct bpf_iter_meta { struct seq_file *seq; };
struct bpf_iter__task { struct bpf_iter_meta *meta; struct task_struct *task; };
struct bpf_iter__task_file { struct bpf_iter_meta *meta; struct file *file; };
struct irqaction { const char *name; };

/* ---- Cgroups ---- */

struct kernfs_node { struct kernfs_node *__parent; const char *name; __u64 id; };
struct kernfs_node___before_6_15 { struct kernfs_node *parent; };
struct cgroup { struct kernfs_node *kn; struct cgroup_root *root; };
struct css_set { struct cgroup *dfl_cgrp; };
struct cgroup_subsys_state { struct cgroup *cgroup; };
struct hrtimer { __s64 _softexpires; };
struct cfs_bandwidth { __s64 period; __u64 quota, runtime; struct hrtimer period_timer; };
struct task_group { struct cgroup_subsys_state css; struct task_group *parent; struct cfs_bandwidth cfs_bandwidth; };

/* ---- Files ---- */

struct qstr { const unsigned char *name; };
struct dentry { struct dentry *d_parent; struct qstr d_name; };
struct vfsmount { struct dentry *mnt_root; };
struct mount { struct mount *mnt_parent; struct dentry *mnt_mountpoint; struct vfsmount mnt; };
struct path { struct vfsmount *mnt; struct dentry *dentry; };
struct file_lock_context { struct list_head flc_flock, flc_posix; };
struct inode { unsigned short i_mode; unsigned long i_ino; __u32 i_generation; struct file_lock_context *i_flctx; void *i_private; };
struct file { struct inode *f_inode; struct path f_path; void *private_data; };
struct pipe_inode_info { unsigned head, tail, max_usage; };
struct eventfd_ctx { __u64 count; };
struct eventpoll { struct list_head rdllist; };
struct epoll_filefd { struct file *file; };
struct epitem { struct list_head rdllink; struct epoll_filefd ffd; };
struct file_lock_core { struct list_head flc_list; void *flc_owner; unsigned char flc_type; int flc_pid; struct file *flc_file; };
struct file_lock { struct file_lock_core c; __s64 fl_start, fl_end; };
struct file_lock___before_6_9 { struct list_head fl_list; void *fl_owner; unsigned char fl_type; unsigned fl_pid; struct file *fl_file; };

/* ---- Sockets ---- */

struct in6_addr { union { __u32 u6_addr32[4]; } in6_u; };
struct net { struct ns_common ns; };
struct sock_common {
    struct { struct net *net; } skc_net;
    __u32 skc_daddr, skc_rcv_saddr, skc_portpair, skc_hash;
    __u16 skc_dport, skc_num, skc_family;
    unsigned char skc_state;
    struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};
struct sk_buff_head { __u32 qlen; };
struct socket { struct file *file; struct sock *sk; };
struct sock {
    struct sock_common __sk_common;
    struct sk_buff_head sk_receive_queue;
    refcount_t sk_wmem_alloc;
    __u16 sk_type, sk_protocol;
    __u8 sk_userlocks : 4;
    __u32 sk_ack_backlog, sk_max_ack_backlog;
    struct socket *sk_socket;
};
struct inet_sock { __u16 inet_sport; };
struct inet_connection_sock { struct inet_sock icsk_inet; struct { __u32 lrcvtime; } icsk_ack; };
struct tcp_sock {
    struct inet_connection_sock inet_conn;
    __u32 snd_una, snd_nxt, write_seq, snd_wl1, snd_wnd, rcv_nxt, copied_seq, lsndtime, data_segs_in;
    __u64 bytes_acked, bytes_received, bytes_sent, bytes_retrans;
};
struct sockaddr_un { char sun_path[108]; };
struct unix_address { refcount_t refcnt; int len; struct sockaddr_un name[1]; };
struct unix_sock { struct unix_address *addr; struct sock *peer; };
struct sk_buff { char cb[48]; };

/* ---- Disks ---- */

struct gendisk { int major, first_minor; };
struct block_device { struct gendisk *bd_disk; };
struct bvec_iter { __u64 bi_sector; unsigned bi_size; };
struct bio { struct block_device *bi_bdev; unsigned bi_opf; struct bvec_iter bi_iter; };
struct request_queue { struct gendisk *disk; };
struct request { struct request_queue *q; unsigned cmd_flags, __data_len; __u64 __sector; };

#pragma clang attribute pop

enum cpuhp_state { CPUHP_BRINGUP_CPU };
/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

enum { PROTOCOL_TCP = 6 };

#define OFFSET_OF(type, field) bpf_core_field_offset(((type *)0)->field)

/* The kernel checks a function of this kind once, not at each call, but takes only numbers as its
 * arguments. So pointers are passed as numbers. A chain of calls shares 512 bytes of stack, and
 * Linux 6.1 rounds each frame up to 32: `./dev test-guest` finds a chain that has grown too large.
 */
#define CHECKED_ONCE __noinline

/* `index` modulo a power of two. The compiler would drop a mask that an earlier check makes
 * needless, but older kernels do not carry that check over to a copy of the index. */
static __always_inline __u64 bounded(__u64 index, __u64 size)
{
    __asm__ volatile("" : "+r"(index));
    return index & (size - 1);
}

#endif
