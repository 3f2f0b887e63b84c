#include "input/utf16.h"

#include "base/file.h"

#include <iconv.h>
#include <string.h>

enum { LONGEST_CHARACTER = 4 };

bool ww_is_utf16(const uint8_t *data, size_t size)
{
    return size >= 2 && (memcmp(data, "\xff\xfe", 2) == 0 || memcmp(data, "\xfe\xff", 2) == 0);
}

/* errno does not come across from a Windows DLL, so a call that gets nowhere marks the end. */
static struct ww_error *convert(iconv_t converter, const struct ww_input *input, int fd)
{
    char buffer[1 << 16];
    char *from = (char *)input->data;
    size_t left = input->size;
    for (size_t before = SIZE_MAX; left < before;) {
        char *to = buffer;
        size_t room = sizeof buffer;
        before = left;
        iconv(converter, &from, &left, &to, &room);
        if (left == before && left >= LONGEST_CHARACTER)
            return ww_error_at(input->size - left,
                               "this begins as UTF-16 text but is none; PowerShell's > spoils "
                               "binary output, so write the trace to a file and copy that");
        WW_TRY(ww_scratch_write(fd, buffer, sizeof buffer - room));
        ww_input_mark_read(input, from - (before - left), before - left);
    }
    return NULL;
}

struct ww_error *ww_recode_utf16(const struct ww_input *input, int fd)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1)
        return ww_error_errno("cannot convert it from UTF-16");
    struct ww_error *error = convert(converter, input, fd);
    iconv_close(converter);
    return error;
}
