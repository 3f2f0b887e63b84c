/* The monitor or java.util.concurrent lock that a thread waits for, and who holds it. */
#include "live/runtime/hotspot/vm.h"

#include <stdio.h>

static int32_t tid_of(const struct ww_jvm *vm, uint64_t thread)
{
    return (int32_t)ww_jvm_number(vm, ww_jvm_word(vm, thread, vm->at.thread_system),
                                  vm->at.system_tid, 4);
}

/* All threads are asked about in one go, so one list serves for a while. */
static void list_threads(struct ww_jvm *vm)
{
    enum { FRESH_NS = 100000000, MOST_THREADS = 32768 };
    const struct ww_jvm_layout *at = &vm->at;
    if (vm->threads.count && ww_jvm_now() - vm->threads_listed_at < FRESH_NS)
        return;
    uint64_t list = ww_jvm_word(vm, at->threads, 0);
    uint64_t array = ww_jvm_word(vm, list, at->threads_data);
    uint64_t count = list ? ww_jvm_number(vm, list, at->threads_length, 4) : MOST_THREADS;
    uint64_t thread = 0;
    vm->threads.count = 0;
    for (size_t i = 0; i < WW_MIN(count, MOST_THREADS); i++) {
        thread = list ? ww_jvm_word(vm, array, 8 * i)
                 : i  ? ww_jvm_word(vm, thread, at->thread_next)
                      : ww_jvm_word(vm, at->first_thread, 0);
        if (!thread ||
            !WW_VEC_PUSH(&vm->threads,
                         (struct ww_java_thread){
                             thread, ww_jvm_word(vm, thread, at->thread_stack_base),
                             ww_jvm_word(vm, thread, at->thread_stack_size), tid_of(vm, thread)}))
            break;
    }
    vm->threads_listed_at = ww_jvm_now();
}

static bool is_on_stack(const struct ww_java_thread *thread, uint64_t address)
{
    return address < thread->stack_base && thread->stack_base - address <= thread->stack_size;
}

uint64_t ww_jvm_thread_at(struct ww_jvm *vm, uint64_t address)
{
    list_threads(vm);
    for (size_t i = 0; i < vm->threads.count; i++)
        if (is_on_stack(&vm->threads.items[i], address))
            return vm->threads.items[i].address;
    return 0;
}

/* Java 16 put the JVM's own references to objects behind handles. */
static uint64_t held_object(const struct ww_jvm *vm, uint64_t field)
{
    return ww_jvm_root(vm, vm->version >= 16 ? ww_jvm_word(vm, field, 0) : field);
}

static bool has_on_lock_stack(const struct ww_jvm *vm, uint64_t thread, uint64_t object)
{
    enum { CAPACITY = 8 };
    if (vm->at.thread_locks == WW_JVM_ABSENT)
        return false;
    uint64_t top = ww_jvm_number(vm, thread + vm->at.thread_locks, vm->at.locks_top, 4);
    uint64_t base = vm->at.thread_locks + vm->at.locks_base;
    for (uint64_t i = 0; object && i < CAPACITY && base + 8 * i < top; i++)
        if (ww_jvm_word(vm, thread, base + 8 * i) == object)
            return true;
    return false;
}

/* An owner that took the lock before anyone contended for it is known only by an address on its
 * stack, or by its own list of such locks. */
static int32_t monitor_holder(const struct ww_jvm *vm, uint64_t monitor, uint64_t object)
{
    enum { ANONYMOUS = 1 };
    uint64_t owner = ww_jvm_word(vm, monitor, vm->at.monitor_owner);
    uint64_t locker =
        owner == ANONYMOUS ? ww_jvm_word(vm, monitor, vm->at.monitor_stack_locker) : 0;
    owner = locker ? locker : owner;
    for (size_t i = 0; owner && i < vm->threads.count; i++) {
        const struct ww_java_thread *thread = &vm->threads.items[i];
        if (owner == ANONYMOUS
                ? has_on_lock_stack(vm, thread->address, object)
                : owner == thread->address || is_on_stack(thread, owner) ||
                      owner == ww_jvm_word(vm, thread->address, vm->at.thread_owner_id))
            return thread->tid;
    }
    return 0;
}

static int32_t read_monitor(const struct ww_jvm *vm, uint64_t monitor, struct ww_runtime_lock *lock)
{
    char name[WW_JVM_TEXT];
    uint64_t object = held_object(vm, monitor + vm->at.monitor_object);
    lock->address = monitor;
    if (ww_jvm_class_name(vm, ww_jvm_class_of(vm, object), name)) {
        uint64_t mirrored =
            strcmp(name, "java.lang.Class") == 0
                ? ww_jvm_word(vm, object, ww_jvm_number(vm, vm->at.mirrored_class, 0, 4))
                : 0;
        if (!mirrored || ww_jvm_class_name(vm, mirrored, name))
            snprintf(lock->name, sizeof lock->name, "%.120s%s", name, mirrored ? ".class" : "");
    }
    return monitor_holder(vm, monitor, object);
}

/* Latches and semaphores are built on the same class as locks, but never have an owner. */
static int32_t read_park_blocker(struct ww_jvm *vm, uint64_t thread, struct ww_runtime_lock *lock)
{
    static const char package[] = "java.util.concurrent.locks.";
    char name[WW_JVM_TEXT];
    uint64_t blocker =
        ww_jvm_follow(vm, held_object(vm, thread + vm->at.thread_object), WW_JAVA_PARK_BLOCKER);
    if (!ww_jvm_class_name(vm, ww_jvm_class_of(vm, blocker), name))
        return 0;
    uint64_t owner = ww_jvm_follow(vm, blocker, WW_JAVA_OWNER);
    bool is_standard = strncmp(name, package, strlen(package)) == 0;
    if (!owner && !(is_standard && (strstr(name, "Reentrant") || strstr(name, "StampedLock"))))
        return 0;
    lock->address = blocker;
    if (!is_standard) /* the stack shows the class of the others, and an address tells them apart */
        snprintf(lock->name, sizeof lock->name, "%.127s", name);
    return tid_of(vm, ww_jvm_word(vm, ww_jvm_field(vm, owner, WW_JAVA_NATIVE_THREAD), 0));
}

int32_t ww_jvm_holder(void *state, const struct ww_target_thread *thread,
                      struct ww_runtime_lock *lock)
{
    struct ww_jvm *vm = state;
    if (!ww_jvm_has_started(vm))
        return 0;
    list_threads(vm);
    for (size_t i = 0; i < vm->threads.count; i++) {
        uint64_t address = vm->threads.items[i].address;
        if (vm->threads.items[i].tid != thread->inner_tid ||
            tid_of(vm, address) != thread->inner_tid)
            continue;
        uint64_t monitor = ww_jvm_word(vm, address, vm->at.thread_monitor);
        int32_t holder =
            monitor ? read_monitor(vm, monitor, lock) : read_park_blocker(vm, address, lock);
        /* A monitor's waiter is its own owner for a moment, once it has got it. */
        return monitor && holder == thread->inner_tid ? 0 : holder;
    }
    return 0;
}
