/* Classes, and the objects on the Java heap. The collector may move one at any time, so its class
 * is checked before a field is read. */
#include "live/runtime/hotspot/vm.h"

/* In one of HotSpot's own arrays of small numbers, they follow the length. */
enum { ARRAY_DATA = 4, MOST_FIELDS = 256 };

static bool read_symbol(const struct ww_jvm *vm, uint64_t symbol, char text[WW_JVM_TEXT])
{
    size_t length = ww_jvm_number(vm, symbol, vm->at.symbol_length, 2);
    length = WW_MIN(length, WW_JVM_TEXT - 1);
    if (!length || !vm->target->read(vm->target, symbol + vm->at.symbol_text, text, length))
        return false;
    text[length] = 0;
    for (size_t i = 0; i < length; i++)
        if ((uint8_t)text[i] < ' ')
            return false;
    return true;
}

bool ww_jvm_pool_text(const struct ww_jvm *vm, uint64_t pool, uint64_t index,
                      char text[WW_JVM_TEXT])
{
    return index && index < ww_jvm_number(vm, pool, vm->at.pool_length, 4) &&
           read_symbol(vm, ww_jvm_word(vm, pool, vm->at.pool_size + 8 * index), text);
}

bool ww_jvm_class_name(const struct ww_jvm *vm, uint64_t class, char name[WW_JVM_TEXT])
{
    if (!read_symbol(vm, ww_jvm_word(vm, class, vm->at.class_name), name))
        return false;
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    return true;
}

uint64_t ww_jvm_class_of(const struct ww_jvm *vm, uint64_t object)
{
    enum { CLASS = 8, COMPACT_SHIFT = 42 };
    if (!vm->has_narrow_classes)
        return ww_jvm_word(vm, object, CLASS);
    uint64_t narrow = vm->has_compact_headers ? ww_jvm_word(vm, object, 0) >> COMPACT_SHIFT
                                              : ww_jvm_number(vm, object, CLASS, 4);
    return narrow ? vm->class_base + (narrow << vm->class_shift) : 0;
}

uint64_t ww_jvm_root(const struct ww_jvm *vm, uint64_t address)
{
    /* Generational ZGC sets one of four bits, and the address lies just above that. */
    enum { REMAPPED_BITS = 0xf000 };
    uint64_t word = ww_jvm_word(vm, address, 0);
    if (!vm->has_coloured_pointers)
        return word;
    return word & REMAPPED_BITS ? word >> (__builtin_ctzll(word & REMAPPED_BITS) + 1) : 0;
}

uint64_t ww_jvm_reference(const struct ww_jvm *vm, uint64_t address)
{
    if (!vm->has_narrow_objects)
        return ww_jvm_root(vm, address);
    uint64_t narrow = ww_jvm_number(vm, address, 0, 4);
    return narrow ? vm->object_base + (narrow << vm->object_shift) : 0;
}

static bool is_named(const struct ww_jvm *vm, uint64_t class, uint64_t index, const char *name)
{
    char text[WW_JVM_TEXT];
    return ww_jvm_pool_text(vm, ww_jvm_word(vm, class, vm->at.class_pool), index, text) &&
           strcmp(text, name) == 0;
}

/* Up to Java 20, each field has six 16-bit numbers. */
static uint32_t find_in_table(const struct ww_jvm *vm, uint64_t class, const char *name)
{
    enum { ENTRY = 12, NAME = 2, OFFSET = 8, TAG_BITS = 2 };
    uint64_t table = ww_jvm_word(vm, class, vm->at.class_fields);
    uint64_t count = ww_jvm_number(vm, class, vm->at.class_field_count, 2);
    for (uint64_t i = 0, at = ARRAY_DATA; i < WW_MIN(count, MOST_FIELDS); i++, at += ENTRY)
        if (is_named(vm, class, ww_jvm_number(vm, table, at + NAME, 2), name))
            return (uint32_t)ww_jvm_number(vm, table, at + OFFSET, 4) >> TAG_BITS;
    return 0;
}

static uint32_t find_in_stream(const struct ww_jvm *vm, uint64_t class, const char *name)
{
    enum { NAME, SIGNATURE, OFFSET, ACCESS, FLAGS, NUMBERS };
    enum { FLAGS_WITH_A_NUMBER = 0x15 }; /* initialised, generic, contended */
    struct ww_jvm_stream stream = {
        vm, .address = ww_jvm_word(vm, class, vm->at.class_field_stream) + ARRAY_DATA};
    uint32_t count = ww_jvm_next_number(&stream);
    ww_jvm_next_number(&stream); /* how many the JVM has added after those */
    for (uint32_t i = 0; i < WW_MIN(count, MOST_FIELDS); i++) {
        uint32_t field[NUMBERS];
        for (size_t j = 0; j < NUMBERS; j++)
            field[j] = ww_jvm_next_number(&stream);
        for (int j = __builtin_popcount(field[FLAGS] & FLAGS_WITH_A_NUMBER); j > 0; j--)
            ww_jvm_next_number(&stream);
        if (is_named(vm, class, field[NAME], name))
            return field[OFFSET];
    }
    return 0;
}

uint64_t ww_jvm_field(struct ww_jvm *vm, uint64_t object, enum ww_java_field field)
{
    enum { MOST_ANCESTORS = 16 };
    static const struct {
        const char *class, *name;
    } fields[WW_JAVA_FIELDS] = {
        [WW_JAVA_CODE_SOURCE] = {"java.security.ProtectionDomain", "codesource"},
        [WW_JAVA_LOCATION] = {"java.security.CodeSource", "location"},
        [WW_JAVA_PROTOCOL] = {"java.net.URL", "protocol"},
        [WW_JAVA_PATH] = {"java.net.URL", "path"},
        [WW_JAVA_STRING_BYTES] = {"java.lang.String", "value"},
        [WW_JAVA_PARK_BLOCKER] = {"java.lang.Thread", "parkBlocker"},
        [WW_JAVA_NATIVE_THREAD] = {"java.lang.Thread", "eetop"},
        [WW_JAVA_OWNER] = {"java.util.concurrent.locks.AbstractOwnableSynchronizer",
                           "exclusiveOwnerThread"}};
    char name[WW_JVM_TEXT];
    uint32_t *offset = &vm->field_offsets[field];
    uint64_t class = ww_jvm_class_of(vm, object);
    for (size_t i = 0; i < MOST_ANCESTORS && ww_jvm_class_name(vm, class, name); i++) {
        if (strcmp(name, fields[field].class) == 0) {
            if (!*offset)
                *offset = vm->at.class_field_stream == WW_JVM_ABSENT
                              ? find_in_table(vm, class, fields[field].name)
                              : find_in_stream(vm, class, fields[field].name);
            return *offset ? object + *offset : 0;
        }
        class = ww_jvm_word(vm, class, vm->at.class_super);
    }
    return 0;
}

bool ww_jvm_string(struct ww_jvm *vm, uint64_t string, char text[WW_JVM_TEXT])
{
    uint64_t array = ww_jvm_follow(vm, string, WW_JAVA_STRING_BYTES);
    uint64_t header = vm->has_compact_headers ? 8 : vm->has_narrow_classes ? 12 : 16;
    uint64_t data = header + (header == 16 && vm->version < 23 ? 8 : 4);
    uint64_t length = ww_jvm_number(vm, array, header, 4);
    if (!length || length >= WW_JVM_TEXT ||
        !vm->target->read(vm->target, array + data, text, length))
        return false;
    text[length] = 0;
    return strlen(text) == length;
}
