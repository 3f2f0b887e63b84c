/* Strings, modules' dictionaries and tables of lines. */
#include "live/runtime/python/python.h"

static size_t put_utf8(char *to, uint32_t point)
{
    size_t size = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = size; --i; point >>= 6)
        to[i] = (char)(0x80 | (point & 0x3f));
    to[0] = (char)(size == 1 ? point : 0xff00U >> size | point);
    return size;
}

bool ww_python_text(const struct ww_python *python, uint64_t string, char text[WW_PY_TEXT_SIZE])
{
    enum { COMPACT = 1 << 5, ASCII = 1 << 6, LAST_POINT = 0x10ffff };
    const struct ww_target *target = python->target;
    struct {
        uint64_t references, type, length, hash;
        uint32_t state;
    } head;
    uint8_t units[WW_PY_TEXT_SIZE];
    text[0] = 0;
    if (!target->read(target, string, &head, sizeof head) || head.type != python->text_type ||
        !(head.state & COMPACT) || !head.length || head.length >= sizeof units)
        return false;
    size_t width = head.state >> 2 & 7;
    uint64_t start = head.state & ASCII ? python->at.ascii_text : python->at.compact_text;
    if ((width != 1 && width != 2 && width != 4) || head.length * width > sizeof units ||
        !target->read(target, string + start, units, head.length * width))
        return false;
    size_t size = 0;
    for (size_t i = 0; i < head.length; i++) {
        uint32_t point = 0;
        memcpy(&point, units + i * width, width);
        if (!point || point > LAST_POINT || size + 4 >= WW_PY_TEXT_SIZE) {
            text[0] = 0;
            return false;
        }
        size += put_utf8(text + size, point);
    }
    text[size] = 0;
    return true;
}

bool ww_python_module_text(const struct ww_python *python, uint64_t dictionary, const char *key,
                           char text[WW_PY_TEXT_SIZE])
{
    enum { KEYS = 32, REACH = 12 };
    const struct ww_target *target = python->target;
    uint64_t keys = ww_target_word(target, dictionary + KEYS);
    uint64_t head[5];
    text[0] = 0;
    if (!ww_python_is(python, dictionary, python->dict_type) ||
        !target->read(target, keys, head, sizeof head))
        return false;
    /* The entries follow an index. Each is a key and a value, after a hash unless, from 3.11 on,
     * all keys are strings. */
    bool is_old = python->minor < 11;
    uint64_t index_width = head[1] <= UINT8_MAX ? 1 : head[1] <= UINT16_MAX ? 2 : 4;
    uint64_t entry =
        keys + (is_old ? 40 + head[1] * index_width : 32 + (1ULL << (head[1] >> 8 & 63)));
    uint64_t hash_size = is_old || !(head[1] >> 16 & 0xff) ? 8 : 0;
    for (uint64_t i = 0; i < WW_MIN(head[is_old ? 4 : 3], REACH); i++, entry += hash_size + 16)
        if (ww_python_text(python, ww_target_word(target, entry + hash_size), text) &&
            strcmp(text, key) == 0)
            return ww_python_text(python, ww_target_word(target, entry + hash_size + 8), text);
    text[0] = 0;
    return false;
}

/* Pairs of a step in bytes and a step in lines. In 3.9 the line's step comes after those bytes. */
static uint32_t line_in_pairs(int minor, const uint8_t *table, size_t size, uint32_t line,
                              uint64_t offset)
{
    uint64_t end = 0;
    for (size_t i = 0; i + 1 < size; i += 2) {
        bool has_no_line = minor == 10 && (int8_t)table[i + 1] == INT8_MIN;
        uint32_t next = has_no_line ? line : line + (uint32_t)(int8_t)table[i + 1];
        if ((end += table[i]) > offset)
            return minor == 9 ? line : has_no_line ? 0 : next;
        line = next;
    }
    return minor == 9 ? line : 0;
}

static uint32_t signed_varint(const uint8_t *at, const uint8_t *end)
{
    uint32_t number = 0;
    for (unsigned shift = 0; at < end && shift < 32; shift += 6) {
        number |= (uint32_t)(*at & 63) << shift;
        if (!(*at++ & 64))
            break;
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

/* From 3.11 on, only the first byte of an entry has its top bit set. It holds the entry's form and
 * how many instructions that covers. */
uint32_t ww_python_line(int minor, const uint8_t *table, size_t size, uint32_t first_line,
                        uint64_t offset)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, NO_LINE = 15 };
    if (minor < 11)
        return line_in_pairs(minor, table, size, first_line, offset);
    uint32_t line = first_line;
    uint64_t end = 0;
    for (size_t i = 0; i < size; i++) {
        if (!(table[i] & 0x80))
            continue;
        unsigned form = table[i] >> 3 & 15;
        if (form >= NO_COLUMNS && form != NO_LINE)
            line += signed_varint(table + i + 1, table + size);
        else if (form > SAME_LINE && form != NO_LINE)
            line += form - SAME_LINE;
        if ((end += 2ULL * ((table[i] & 7U) + 1)) > offset)
            return form == NO_LINE ? 0 : line;
    }
    return 0;
}
