/* Who dirtied the pages that the kernel's threads write, and whose page a fault waits for. */
#ifndef WW_LIVE_BPF_KERNEL_DIRTY_PAGES_H
#define WW_LIVE_BPF_KERNEL_DIRTY_PAGES_H

#include "live/bpf/kernel/files.h"
#include "live/bpf/kernel/mechanisms.h"
#include "live/bpf/kernel/registers.h"
#include "live/bpf/kernel/tasks.h"
#include "model/mechanism.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the kernel's names */
/* clang-format off */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct rb_root___pages { void *rb_node; };
struct rb_root_cached___pages { struct rb_root___pages rb_root; };
struct rb_node___pages { void *rb_left; };
struct address_space___pages { struct inode *host; struct rb_root_cached___pages i_mmap; };
struct vm_area_struct___pages { struct file *vm_file; struct { struct rb_node___pages rb; } shared; };
struct folio___pages { void *mapping; };
struct bio_vec___pages { void *bv_page; };
struct bio___pages { struct bio_vec___pages *bi_io_vec; };
#pragma clang attribute pop
/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The thread that last dirtied a page of each file. Files that collide take turns. */
enum { DIRTIER_BITS = 13 };
struct dirtier {
    __u64 mapping;
    __s32 tid;
};
TABLE(dirtiers, struct dirtier, 1 << DIRTIER_BITS);

static __always_inline struct dirtier *dirtier_entry(__u64 mapping)
{
    return entry_of(&dirtiers, mapping * 0x9e3779b97f4a7c15ULL >> (64 - DIRTIER_BITS));
}

SEC("raw_tp/writeback_dirty_folio")
int on_dirty_page(const __u64 *context)
{
    enum { TYPE_REGULAR = 0100000 };
    const struct task_struct *task = bpf_get_current_task_btf();
    __u64 mapping = context[1];
    struct dirtier *dirtier = dirtier_entry(mapping);
    if (!dirtier || (dirtier->mapping == mapping && dirtier->tid == task->pid) ||
        !is_user_thread(task))
        return 0;
    /* The pages of a disk itself hold everybody's metadata. */
    __u32 mode = BPF_CORE_READ((const struct address_space___pages *)mapping, host, i_mode);
    const struct ww_probe_cpu *cpu = this_cpu();
    if ((mode & FILE_TYPE) == TYPE_REGULAR && cpu && !context_of(cpu))
        *dirtier = (struct dirtier){mapping, task->pid};
    return 0;
}

/* The thread for which the current one writes, if that is one of the kernel's; or 0. */
static __always_inline __s32 dirtier_of(const struct bio *bio)
{
    enum { OPERATION = 0xff, WRITE = 1 };
    if (is_user_thread(bpf_get_current_task_btf()) ||
        (BPF_CORE_READ(bio, bi_opf) & OPERATION) != WRITE)
        return 0;
    const struct folio___pages *folio =
        BPF_CORE_READ((const struct bio___pages *)bio, bi_io_vec, bv_page);
    __u64 mapping = (__u64)BPF_CORE_READ(folio, mapping);
    const struct dirtier *dirtier = dirtier_entry(mapping);
    return dirtier && dirtier->mapping == mapping ? dirtier->tid : 0;
}

/* A system call names its file by itself. For a fault, any of the file's memory maps does. */
SEC("raw_tp/folio_wait_writeback")
int on_writeback_wait(const __u64 *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct address_space___pages *mapping = (const void *)context[1];
    const struct vm_area_struct___pages *map = NULL;
    if (!bpf_core_field_exists(map->shared.rb) || !bpf_core_field_exists(mapping->i_mmap.rb_root) ||
        !is_user_thread(task) || call_of(task).number >= 0)
        return 0;
    const char *node = BPF_CORE_READ(mapping, i_mmap.rb_root.rb_node);
    struct ww_noted_mechanism *noted = node && this_cpu() ? current_note() : NULL;
    if (!noted)
        return 0;
    map = (const void *)(node - bpf_core_field_offset(map->shared.rb));
    __u64 key = key_of_file((__u64)BPF_CORE_READ(map, vm_file), task->tgid, 0);
    *noted = (struct ww_noted_mechanism){.mechanism = WW_MECHANISM_WRITEBACK, .key = key};
    return 0;
}

#endif
