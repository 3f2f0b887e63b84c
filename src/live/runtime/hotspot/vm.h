/* One HotSpot JVM, as the files of this folder share it. A read that fails gives 0, and so does a
 * read through that, so a way through several pointers needs a check only at its end. */
#ifndef WW_LIVE_RUNTIME_HOTSPOT_VM_H
#define WW_LIVE_RUNTIME_HOTSPOT_VM_H

#include "live/runtime/runtime.h"

#define WW_JVM_ABSENT UINT64_MAX

enum { WW_JVM_TEXT = 512, WW_JVM_HEAPS = 8 };

enum ww_java_field {
    WW_JAVA_CODE_SOURCE,
    WW_JAVA_LOCATION,
    WW_JAVA_PROTOCOL,
    WW_JAVA_PATH,
    WW_JAVA_STRING_BYTES,
    WW_JAVA_PARK_BLOCKER,
    WW_JAVA_NATIVE_THREAD,
    WW_JAVA_OWNER,
    WW_JAVA_FIELDS,
};

struct ww_jvm {
    const struct ww_target *target;
    uint32_t version;
    struct ww_jvm_layout {
#define ROW(name, ...) uint64_t name;
#include "live/runtime/hotspot/layout.def"
#undef ROW
    } at;

    /* Known once it has started. */
    size_t heap_count;
    struct ww_code_heap {
        uint64_t low, high, segment_map;
        uint32_t segment_shift;
    } heaps[WW_JVM_HEAPS];
    uint64_t interpreter, interpreter_size, call_stub_return;
    uint64_t object_base, class_base;
    uint32_t object_shift, class_shift;
    bool has_narrow_objects, has_narrow_classes, has_compact_headers, has_coloured_pointers;

    uint32_t field_offsets[WW_JAVA_FIELDS]; /* 0 until first found */
    struct ww_map origins;                  /* by class */
    bool knows_main_jar;
    char main_jar[WW_JVM_TEXT]; /* its file name; may be empty */
    struct ww_map places;       /* to struct ww_java_place */
    WW_VEC(struct ww_java_thread {
        uint64_t address, stack_base, stack_size;
        int32_t tid;
    })
    threads;
    int64_t threads_listed_at;
};

/* ---- vm.c ---- */

/* As `attach` of struct ww_runtime. */
bool ww_jvm_read_layout(struct ww_jvm *vm, const char **problem);
/* Whether it has got so far as to run Java. */
bool ww_jvm_has_started(struct ww_jvm *vm);
int64_t ww_jvm_now(void);
/* An unsigned field of `size` bytes. */
uint64_t ww_jvm_number(const struct ww_jvm *vm, uint64_t base, uint64_t offset, size_t size);
/* Text that ends in a zero. What is longer than `size` is cut. */
bool ww_jvm_text(const struct ww_jvm *vm, uint64_t address, char *text, size_t size);

static inline uint64_t ww_jvm_word(const struct ww_jvm *vm, uint64_t base, uint64_t offset)
{
    return ww_jvm_number(vm, base, offset, 8);
}

/* Reads HotSpot's packed numbers. Set `vm` and `address`, and zero the rest. */
struct ww_jvm_stream {
    const struct ww_jvm *vm;
    uint64_t address, block_address;
    uint8_t block[64];
    bool failed;
};

uint8_t ww_jvm_next_byte(struct ww_jvm_stream *stream);
uint32_t ww_jvm_next_number(struct ww_jvm_stream *stream);

/* ---- objects.c ---- */

bool ww_jvm_pool_text(const struct ww_jvm *vm, uint64_t pool, uint64_t index,
                      char text[WW_JVM_TEXT]);
/* With dots, as Java writes it. */
bool ww_jvm_class_name(const struct ww_jvm *vm, uint64_t class, char name[WW_JVM_TEXT]);
uint64_t ww_jvm_class_of(const struct ww_jvm *vm, uint64_t object);
/* The object that a word outside the Java heap refers to. */
uint64_t ww_jvm_root(const struct ww_jvm *vm, uint64_t address);
uint64_t ww_jvm_reference(const struct ww_jvm *vm, uint64_t address);
/* The field's address, or 0 if the object is not of a class that has it. */
uint64_t ww_jvm_field(struct ww_jvm *vm, uint64_t object, enum ww_java_field field);
/* Only for ASCII, such as the parts of a URL. */
bool ww_jvm_string(struct ww_jvm *vm, uint64_t string, char text[WW_JVM_TEXT]);

static inline uint64_t ww_jvm_follow(struct ww_jvm *vm, uint64_t object, enum ww_java_field field)
{
    return ww_jvm_reference(vm, ww_jvm_field(vm, object, field));
}

/* ---- methods.c ---- */

/* The frame stays zero for the JVM's own glue. With a negative index it has no line. */
bool ww_jvm_name_method(struct ww_jvm *vm, uint64_t method, int64_t bytecode_index,
                        struct ww_frame *frame);

/* ---- frames.c ---- */

bool ww_jvm_step(void *state, struct ww_runtime_step *step);
void ww_jvm_forget_places(struct ww_jvm *vm);

/* ---- locks.c ---- */

/* The JavaThread on whose stack the address lies, or 0. */
uint64_t ww_jvm_thread_at(struct ww_jvm *vm, uint64_t address);
int32_t ww_jvm_holder(void *state, const struct ww_target_thread *thread,
                      struct ww_runtime_lock *lock);

#endif
