/* Packs the page's data: each part is deflated, and stands in base64 in an element of its own. */
#include "report/view/view.h"

#include <unistd.h>
#include <zlib.h>

static void write_base64(struct ww_out *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t bits = (uint32_t)(bytes[at] << 16 | (at + 1 < size ? bytes[at + 1] << 8 : 0) |
                                   (at + 2 < size ? bytes[at + 2] : 0));
        char *to = ww_out_room(out, 4);
        for (size_t i = 0; i < 4; i++)
            to[i] = (char)(at + i <= size ? digits[bits >> (18 - 6 * i) & 63] : '=');
        ww_out_advance(out, to + 4);
    }
}

/* Only the last piece is no multiple of three bytes, so the pieces join into one base64 text. */
static struct ww_error *pack(FILE *from, struct ww_out *out)
{
    enum { FAST_LEVEL = 2 };
    uint8_t plain[1 << 15];
    uint8_t packed[3 << 13];
    z_stream packer = {.next_out = packed, .avail_out = sizeof packed};
    if (deflateInit(&packer, FAST_LEVEL) != Z_OK)
        return ww_error_no_memory();
    for (int status = Z_OK; status == Z_OK;) {
        if (!packer.avail_in && !feof(from)) {
            packer.next_in = plain;
            packer.avail_in = (uInt)fread(plain, 1, sizeof plain, from);
        }
        status = deflate(&packer, feof(from) || ferror(from) ? Z_FINISH : Z_NO_FLUSH);
        if (packer.avail_out && status != Z_STREAM_END)
            continue;
        write_base64(out, packed, sizeof packed - packer.avail_out);
        packer.next_out = packed;
        packer.avail_out = sizeof packed;
    }
    deflateEnd(&packer);
    return ferror(from) ? ww_error_errno("cannot read a temporary file") : NULL;
}

static struct ww_error *add_through_scratch(struct ww_view *view, const char *name,
                                            struct ww_error *(*write)(struct ww_view *view))
{
    struct ww_out *page = view->job->out;
    WW_TRY(write(view));
    if (view->failed)
        return ww_error_no_memory();
    WW_TRY(ww_error_within("a temporary file (set TMPDIR to a larger disk)",
                           ww_out_flush(&view->part)));
    rewind(view->part.stream);
    ww_out_printf(page, "<script id=\"%s-part\" type=\"text/plain\">", name);
    WW_TRY(pack(view->part.stream, page));
    ww_out_text(page, "</script>\n");
    return NULL;
}

struct ww_error *ww_view_add_part(struct ww_view *view, const char *name,
                                  struct ww_error *(*write)(struct ww_view *view))
{
    int fd;
    WW_TRY(ww_scratch_open(&fd));
    if (!(view->part.stream = fdopen(fd, "w+b"))) {
        close(fd);
        return ww_error_no_memory();
    }
    struct ww_error *error = add_through_scratch(view, name, write);
    fclose(view->part.stream);
    return error;
}
