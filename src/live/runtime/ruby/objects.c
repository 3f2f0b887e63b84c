#include "live/runtime/ruby/objects.h"

enum { CLASS_WORDS = 48, STORAGE_FLAG = 1 << 13 };

/* The first words of an object of this type. Small numbers and the like are no addresses. */
static bool read_object(const struct ww_ruby_objects *objects, uint64_t object,
                        enum ww_ruby_type type, uint64_t words[5])
{
    return object % 8 == 0 && objects->target->read(objects->target, object, words, 40) &&
           (words[0] & WW_RUBY_TYPE_BITS) == type;
}

uint64_t ww_ruby_element(const struct ww_ruby_objects *objects, uint64_t array, uint64_t index)
{
    uint64_t words[5];
    if (!read_object(objects, array, WW_RUBY_ARRAY, words))
        return 0;
    bool is_embedded = words[0] & STORAGE_FLAG;
    uint64_t length = is_embedded ? words[0] >> 15 & (objects->version < 302 ? 3 : 127) : words[2];
    return index < length
               ? ww_target_word(objects->target, (is_embedded ? array + 16 : words[4]) + 8 * index)
               : 0;
}

bool ww_ruby_string(const struct ww_ruby_objects *objects, uint64_t string, char text[WW_RUBY_TEXT])
{
    uint64_t words[5];
    if (!read_object(objects, string, WW_RUBY_STRING, words))
        return false;
    uint64_t length = words[2];
    uint64_t bytes = words[0] & STORAGE_FLAG ? words[3] : string + 24;
    if (objects->version < 302 && !(words[0] & STORAGE_FLAG)) {
        length = words[0] >> 14 & 31;
        bytes = string + 16;
    }
    if (!length || length >= WW_RUBY_TEXT ||
        !objects->target->read(objects->target, bytes, text, length))
        return false;
    text[length] = 0;
    return strlen(text) == length;
}

static bool is_text(const struct ww_ruby_objects *objects, uint64_t string, const char *expected)
{
    char text[WW_RUBY_TEXT];
    return ww_ruby_string(objects, string, text) && strcmp(text, expected) == 0;
}

/* The table is an array of arrays, in which each symbol has its string and then itself. */
static uint64_t symbol_string(const struct ww_ruby_objects *objects, uint64_t table,
                              uint64_t serial)
{
    enum { PER_ARRAY = 512 };
    return ww_ruby_element(objects, ww_ruby_element(objects, table, serial / PER_ARRAY),
                           serial % PER_ARRAY * 2);
}

bool ww_ruby_symbol(const struct ww_ruby_objects *objects, uint64_t id, char text[WW_RUBY_TEXT])
{
    enum { OPERATORS = 256, SCOPE_BITS = 4 }; /* an operator's ID is its serial number */
    uint64_t table = ww_target_word(objects->target, objects->symbols);
    return ww_ruby_string(
        objects, symbol_string(objects, table, id < OPERATORS ? id : id >> SCOPE_BITS), text);
}

/* ruby_global_symbols is not exported. It is a count, a pointer and the table, in which the symbol
 * of a character has that character's number. */
static uint64_t find_symbols(const struct ww_ruby_objects *objects, uint64_t near)
{
    enum { PAGE = 4096, PAGES = 64, FEWEST = 1000, MOST = 1 << 26, LOWEST_ADDRESS = 1 << 16 };
    uint64_t words[PAGE / 8 + 2];
    for (uint64_t i = 0; i < PAGES; i++) {
        uint64_t page = (near / PAGE - i) * PAGE;
        if (!objects->target->read(objects->target, page, words, sizeof words))
            continue;
        for (size_t at = 0; at < PAGE / 8; at++)
            if (words[at] >= FEWEST && words[at] < MOST && words[at + 1] >= LOWEST_ADDRESS &&
                words[at + 2] >= LOWEST_ADDRESS &&
                is_text(objects, symbol_string(objects, words[at + 2], '+'), "+"))
                return page + 8 * (at + 2);
    }
    return 0;
}

/* Where a class keeps its name, and a singleton class its object. In 3.1 these are among its
 * instance variables, each a hash, an ID and a value, and later among its own words. */
static size_t read_class(const struct ww_ruby_objects *objects, uint64_t klass,
                         uint64_t words[CLASS_WORDS])
{
    enum { EXTENSION = 24, VARIABLES = 8, ENTRY_COUNT = 40, ENTRIES = 48, OWN_WORDS = 20 };
    const struct ww_target *target = objects->target;
    uint64_t type = ww_target_word(target, klass) & WW_RUBY_TYPE_BITS;
    if (klass % 8 || (type != WW_RUBY_CLASS && type != WW_RUBY_MODULE))
        return 0;
    size_t count = OWN_WORDS;
    if (objects->version < 302) {
        uint64_t table =
            ww_target_word(target, ww_target_word(target, klass + EXTENSION) + VARIABLES);
        uint64_t entries = ww_target_word(target, table + ENTRY_COUNT);
        count = 3 * WW_MIN(entries, CLASS_WORDS / 3);
        klass = ww_target_word(target, table + ENTRIES);
    }
    return target->read(target, klass, words, 8 * count) ? count : 0;
}

static bool name_class(const struct ww_ruby_objects *objects, uint64_t klass,
                       char text[WW_RUBY_TEXT])
{
    uint64_t words[CLASS_WORDS];
    size_t count = read_class(objects, klass, words);
    for (size_t i = 1; i < count; i++)
        if (objects->version < 302 ? i % 3 == 2 && words[i - 1] == objects->class_name_key
                                   : i == objects->class_name_key)
            return ww_ruby_string(objects, words[i], text) && text[0] != '#';
    return false;
}

void ww_ruby_find_names(struct ww_ruby_objects *objects, uint64_t near)
{
    const struct ww_target *target = objects->target;
    uint64_t words[CLASS_WORDS];
    size_t count =
        read_class(objects, ww_target_word(target, target->variable(target, "rb_cObject")), words);
    for (size_t i = 1; i < count && !objects->class_name_key; i++)
        if (is_text(objects, words[i], "Object"))
            objects->class_name_key = objects->version < 302 ? words[i - 1] : i;
    objects->symbols = find_symbols(objects, near);
}

void ww_ruby_method_prefix(const struct ww_ruby_objects *objects, uint64_t owner,
                           char text[WW_RUBY_TEXT + 1])
{
    enum { OBJECT_CLASS = 8 };
    uint64_t words[CLASS_WORDS];
    bool is_named = objects->class_name_key && name_class(objects, owner, text);
    const char *separator = is_named ? "#" : ".";
    size_t count = is_named || !objects->class_name_key ? 0 : read_class(objects, owner, words);
    for (size_t i = 2; i < count && !is_named; i++)
        is_named = words[i] && ww_target_word(objects->target, words[i] + OBJECT_CLASS) == owner &&
                   name_class(objects, words[i], text);
    if (is_named && strcmp(text, "Object") != 0)
        memcpy(text + strlen(text), separator, 2);
    else
        text[0] = 0;
}
