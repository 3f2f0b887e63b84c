/* Undoing the codings in which wrappers hold their text. */
#include "base/file.h"
#include "base/text.h"
#include "read/ftrace_text/scan.h"
#include "read/systrace/wrapper.h"

#define ZLIB_CONST
#include <zlib.h>

enum { BUFFER_SIZE = 1 << 15, LONGEST_CHARACTER = 4 };

struct decoder {
    const struct ww_input *input;
    struct ww_line text;    /* what is left */
    const char *flushed_at; /* where `text` began at the last flush */
    int fd;
    size_t filled;
    char buffer[BUFFER_SIZE + LONGEST_CHARACTER];
};

static size_t offset_of(const struct decoder *decoder)
{
    return (size_t)(decoder->text.at - (const char *)decoder->input->data);
}

static struct ww_error *flush(struct decoder *decoder)
{
    size_t size = decoder->filled;
    decoder->filled = 0;
    ww_input_mark_read(decoder->input, decoder->flushed_at,
                       (size_t)(decoder->text.at - decoder->flushed_at));
    decoder->flushed_at = decoder->text.at;
    return ww_scratch_write(decoder->fd, decoder->buffer, size);
}

/* Copies up to `end`. */
static struct ww_error *copy(struct decoder *decoder, const char *end)
{
    do {
        if (decoder->filled >= BUFFER_SIZE)
            WW_TRY(flush(decoder));
        size_t size = WW_MIN((size_t)(end - decoder->text.at), BUFFER_SIZE - decoder->filled);
        memcpy(decoder->buffer + decoder->filled, decoder->text.at, size);
        decoder->filled += size;
        decoder->text.at += size;
    } while (decoder->text.at < end);
    return NULL;
}

static bool take_code_unit(struct ww_line *text, uint64_t *unit)
{
    struct ww_line digits = *text;
    if (!ww_line_take(&digits, "u") || ww_line_length(digits) < 4)
        return false;
    digits.end = digits.at + 4;
    if (!ww_scan_hex(&digits, unit) || digits.at != digits.end)
        return false;
    text->at = digits.end;
    return true;
}

/* Joins a surrogate to its other half. */
static uint32_t complete_character(struct ww_line *text, uint64_t first)
{
    struct ww_line rest = *text;
    uint64_t second;
    if (first >> 11 != 0xd800 >> 11)
        return (uint32_t)first;
    if (first >= 0xdc00 || !ww_line_take(&rest, "\\") || !take_code_unit(&rest, &second) ||
        second >> 10 != 0xdc00 >> 10)
        return WW_REPLACEMENT_CHARACTER;
    *text = rest;
    return (uint32_t)(0x10000 + ((first & 0x3ff) << 10) + (second & 0x3ff));
}

/* Takes what follows a backslash. */
static void unescape(struct decoder *decoder)
{
    static const char letters[] = "nrtbf";
    struct ww_line *text = &decoder->text;
    uint64_t unit;
    while (ww_line_take(text, "\r"))
        continue;
    if (take_code_unit(text, &unit)) {
        decoder->filled +=
            ww_text_encode(decoder->buffer + decoder->filled, complete_character(text, unit));
    } else if (!ww_line_take(text, "\n") && text->at < text->end) {
        const char *letter = memchr(letters, *text->at, sizeof letters - 1);
        decoder->buffer[decoder->filled++] = *(letter ? &"\n\r\t\b\f"[letter - letters] : text->at);
        text->at++;
    }
}

/* Old systrace leaves the quotes inside its string unescaped, so only one that is followed by what
 * may follow a string counts as its end. */
static bool ends_string(struct ww_line rest)
{
    ww_scan_blanks(&rest);
    if (ww_line_take(&rest, ","))
        ww_scan_blanks(&rest);
    else if (ww_line_take(&rest, "}"))
        return true;
    else
        ww_line_take(&rest, ";");
    return rest.at == rest.end || strchr("\r\n\"<", *rest.at);
}

static struct ww_error *decode_string(struct decoder *decoder, bool *whole)
{
    struct ww_line *text = &decoder->text;
    while (text->at < text->end) {
        size_t reach = WW_MIN(ww_line_length(*text), 256);
        const char *slash = memchr(text->at, '\\', reach);
        const char *stop = slash ? slash : text->at + reach;
        const char *quote = memchr(text->at, '"', (size_t)(stop - text->at));
        if (quote && ends_string((struct ww_line){quote + 1, text->end}))
            return copy(decoder, quote);
        WW_TRY(copy(decoder, quote ? quote + 1 : stop));
        if (!quote && slash) {
            text->at++;
            unescape(decoder);
        }
    }
    *whole = false;
    return NULL;
}

static struct ww_error *decode_base64(struct decoder *decoder)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t bits = 0;
    unsigned count = 0;
    for (; decoder->text.at < decoder->text.end; decoder->text.at++) {
        const char *digit = memchr(digits, *decoder->text.at, sizeof digits - 1);
        if (!digit)
            continue;
        bits = bits << 6 | (uint32_t)(digit - digits);
        count += 6;
        if (count >= 8) {
            count -= 8;
            decoder->buffer[decoder->filled++] = (char)(bits >> count & 0xff);
        }
        if (decoder->filled >= BUFFER_SIZE)
            WW_TRY(flush(decoder));
    }
    return NULL;
}

/* Gives the stream its next piece, leaving out the CRs that adb put before each LF. */
static void supply(struct ww_line *text, unsigned added_returns, z_stream *stream)
{
    size_t size = WW_MIN(ww_line_length(*text), BUFFER_SIZE);
    size_t reach = WW_MIN(ww_line_length(*text), size + added_returns + 1);
    const char *newline = added_returns ? memchr(text->at, '\n', reach) : NULL;
    size_t before = newline ? (size_t)(newline - text->at) : 0;
    if (newline && before <= added_returns) {
        text->at = newline;
        size = 1;
    } else if (newline) {
        size = before - added_returns;
    }
    stream->next_in = (const Bytef *)text->at;
    stream->avail_in = (uInt)size;
    text->at += size;
}

static struct ww_error *inflate_all(struct decoder *decoder, unsigned added_returns,
                                    z_stream *stream, bool *whole)
{
    uint64_t packed = ww_line_length(decoder->text);
    uint64_t unpacked = 0;
    for (int status = Z_OK; status != Z_STREAM_END;) {
        if (!stream->avail_in)
            supply(&decoder->text, added_returns, stream);
        stream->next_out = (Bytef *)decoder->buffer + decoder->filled;
        stream->avail_out = (uInt)(BUFFER_SIZE - decoder->filled);
        status = inflate(stream, Z_NO_FLUSH);
        unpacked += BUFFER_SIZE - stream->avail_out - decoder->filled;
        decoder->filled = BUFFER_SIZE - stream->avail_out;
        if (status == Z_BUF_ERROR) {
            *whole = false;
            break;
        }
        if (status == Z_MEM_ERROR)
            return ww_error_no_memory();
        if (status != Z_OK && status != Z_STREAM_END)
            return ww_error_at(offset_of(decoder) - stream->avail_in,
                               "the compressed trace is damaged (%s); write it with atrace -o and "
                               "fetch it with adb pull, since a terminal changes bytes",
                               stream->msg ? stream->msg : "it needs a dictionary");
        WW_TRY(ww_check_expansion(packed, unpacked));
        if (decoder->filled == BUFFER_SIZE)
            WW_TRY(flush(decoder));
    }
    return NULL;
}

static struct ww_error *decode_zlib(struct decoder *decoder, unsigned added_returns, bool *whole)
{
    z_stream stream = {0};
    if (inflateInit(&stream) != Z_OK)
        return ww_error_no_memory();
    struct ww_error *error = inflate_all(decoder, added_returns, &stream, whole);
    inflateEnd(&stream);
    return error;
}

struct ww_error *ww_part_decode(const struct ww_input *input, const struct ww_part *part, int fd,
                                struct ww_warnings *warnings)
{
    struct decoder decoder = {
        .input = input, .text = part->text, .flushed_at = part->text.at, .fd = fd};
    bool whole = true;
    WW_TRY(part->coding == WW_CODING_STRING   ? decode_string(&decoder, &whole)
           : part->coding == WW_CODING_ZLIB   ? decode_zlib(&decoder, part->added_returns, &whole)
           : part->coding == WW_CODING_BASE64 ? decode_base64(&decoder)
                                              : copy(&decoder, part->text.end));
    if (!whole)
        ww_warn(warnings, "the file is cut short; what came before the cut was read");
    return flush(&decoder);
}
