#include "input/utf16.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"

#include <string.h>

enum { LONGEST_CHARACTER = 4, HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00 };

bool ww_is_utf16(const uint8_t *data, size_t size)
{
    return size >= 2 && (memcmp(data, "\xff\xfe", 2) == 0 || memcmp(data, "\xfe\xff", 2) == 0);
}

/* Not by iconv: glibc keeps UTF-16 in a module, which the static program cannot load. A file that
 * was cut short loses only its last character. */
struct ww_error *ww_recode_utf16(const struct ww_input *input, int fd)
{
    char buffer[1 << 16];
    bool big_endian = input->data[0] == 0xfe;
    size_t at = 2;
    while (input->size - at >= 2) {
        size_t start = at;
        size_t used = 0;
        for (; input->size - at >= 2 && used + LONGEST_CHARACTER <= sizeof buffer; at += 2) {
            uint32_t character = ww_load16(input->data + at, big_endian);
            if (character >> 11 == HIGH_SURROGATE >> 11) {
                if (input->size - at < LONGEST_CHARACTER)
                    continue;
                uint32_t low = ww_load16(input->data + at + 2, big_endian);
                if (character >= LOW_SURROGATE || low >> 10 != LOW_SURROGATE >> 10)
                    return ww_error_at(
                        at, "this begins as UTF-16 text but is none; PowerShell's > spoils "
                            "binary output, so write the trace to a file and copy that");
                character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
                at += 2;
            }
            used += ww_text_encode(buffer + used, character);
        }
        WW_TRY(ww_scratch_write(fd, buffer, used));
        ww_input_mark_read(input, input->data + start, at - start);
    }
    return NULL;
}
