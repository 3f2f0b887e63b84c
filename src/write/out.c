#include "write/out.h"

#include "base/system.h"
#include "base/text.h"

#include <errno.h>
#include <stdarg.h>

void ww_out_drain(struct ww_out *out)
{
    if (out->stream && !out->failure && fwrite(out->buffer, 1, out->used, out->stream) != out->used)
        out->failure = errno ? errno : EIO;
    out->used = 0;
}

struct ww_error *ww_out_flush(struct ww_out *out)
{
    ww_out_drain(out);
    if (out->stream && !out->failure && fflush(out->stream) != 0)
        out->failure = errno;
    if (!out->failure)
        return NULL;
    errno = out->failure;
    return ww_means_closed_pipe(errno) ? ww_error_stopped()
                                       : ww_error_errno("cannot write the output");
}

void ww_out_bytes(struct ww_out *out, const void *data, size_t size)
{
    if (size && size <= WW_OUT_SIZE - out->used) {
        memcpy(out->buffer + out->used, data, size);
        out->used += size;
        return;
    }
    for (size_t done = 0, part; done < size; done += part) {
        part = WW_MIN(size - done, WW_OUT_MAX_ROOM);
        memcpy(ww_out_room(out, part), (const char *)data + done, part);
        out->used += part;
    }
}

void ww_out_printf(struct ww_out *out, const char *format, ...)
{
    char *to = ww_out_room(out, WW_OUT_MAX_ROOM);
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(to, WW_OUT_MAX_ROOM, format, arguments);
    va_end(arguments);
    out->used += (size_t)WW_MIN(WW_MAX(size, 0), WW_OUT_MAX_ROOM - 1);
}

void ww_out_repeat(struct ww_out *out, char character, size_t count)
{
    count = WW_MIN(count, WW_OUT_MAX_ROOM);
    memset(ww_out_room(out, count), character, count);
    out->used += count;
}

static char *put_digits_before(char *end, uint64_t value, unsigned count)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    for (; count >= 2; count -= 2, value /= 100)
        end = memcpy(end - 2, &pairs[value % 100 * 2], 2);
    if (count)
        *--end = (char)('0' + value % 10);
    return end;
}

char *ww_put_decimal(char *to, uint64_t value, unsigned decimals, unsigned width)
{
    uint64_t whole = value;
    for (unsigned i = 0; i < decimals / 3; i++)
        whole /= 1000;
    for (unsigned i = 0; i < decimals % 3; i++)
        whole /= 10;
    unsigned digits = 1;
    for (uint64_t bound = 10; digits < 20 && whole >= bound; bound *= 10)
        digits++;
    unsigned size = WW_MAX(digits + decimals + (decimals > 0), width);
    for (unsigned i = 0; i < width; i += 16)
        memset(to + i, ' ', 16);
    char *at = put_digits_before(to + size, value, decimals);
    if (decimals)
        *--at = '.';
    put_digits_before(at, whole, digits);
    return to + size;
}

void ww_out_integer(struct ww_out *out, int64_t value)
{
    char *to = ww_out_room(out, 32);
    if (value < 0)
        *to++ = '-';
    ww_out_advance(out,
                   ww_put_decimal(to, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, 0, 0));
}

static size_t out_name_span(struct ww_out *out, const char *name, const char *end)
{
    enum { PART = 1024 };
    size_t columns = ww_text_plain_run(name, (size_t)(end - name));
    ww_out_bytes(out, name, columns);
    for (name += columns; name < end;) {
        char part[PART + 8];
        const char *stop = name;
        while (stop < end && stop - name < PART)
            ww_text_next(&stop);
        memcpy(part, name, (size_t)(stop - name));
        part[stop - name] = 0;
        char *to = ww_out_room(out, sizeof part * WW_TEXT_GROWTH);
        columns += ww_text_printable(to, sizeof part * WW_TEXT_GROWTH, part);
        out->used += strlen(to);
        name = stop;
    }
    return columns;
}

size_t ww_out_name(struct ww_out *out, const char *name)
{
    return out_name_span(out, name, name + strlen(name));
}

void ww_out_stack(struct ww_out *out, const char *stack, size_t max_frames)
{
    for (size_t frame = 0; *stack && frame < max_frames; frame++) {
        const char *end = stack + strcspn(stack, "\n");
        ww_out_text(out, frame ? " <- " : "");
        out_name_span(out, stack, end);
        stack = end + (*end != 0);
    }
}

void ww_out_json_span(struct ww_out *out, const char *text, size_t size)
{
    ww_out_char(out, '"');
    for (const char *end = text + size; text < end;) {
        if (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\' && *text != '<') {
            ww_out_char(out, *text++);
            continue;
        }
        uint32_t character = ww_text_next(&text);
        char *to = ww_out_room(out, 8);
        if (character == '"' || character == '\\')
            *to++ = '\\';
        if (character == '<' || ww_text_is_control(character))
            to += snprintf(to, 8, "\\u%04x", character);
        else
            to += ww_text_encode(to, character);
        ww_out_advance(out, to);
    }
    ww_out_char(out, '"');
}

void ww_out_json_string(struct ww_out *out, const char *text)
{
    if (text)
        ww_out_json_span(out, text, strlen(text));
    else
        ww_out_text(out, "null");
}
