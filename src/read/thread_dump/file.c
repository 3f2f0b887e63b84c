/* Finding the dumps in a file, which may be a zipped bug report. */
#include "input/input.h"
#include "input/lines.h"
#include "input/unpack.h"
#include "read/thread_dump/dump.h"

static bool holds(const uint8_t *head, size_t size, const char *text)
{
    return ww_line_find((struct ww_line){(const char *)head, (const char *)head + size}, text);
}

/* Its dumps lie too far in to be seen from here. */
static bool is_bug_report(const char *name, const uint8_t *head, size_t size)
{
    const char *slash = strrchr(name, '/');
    const char *base = slash ? slash + 1 : name;
    const char *ending = strrchr(base, '.');
    return holds(head, size, "== dumpstate: ") || holds(head, size, "------ VM TRACES ") ||
           (strncmp(base, "bugreport", strlen("bugreport")) == 0 && ending &&
            strcmp(ending, ".txt") == 0);
}

static bool is_dump(const char *name, const uint8_t *head, size_t size)
{
    (void)name;
    return holds(head, size, "----- pid ") || holds(head, size, "sysTid=") ||
           holds(head, size, " systid=") || holds(head, size, " nid=") ||
           holds(head, size, "\"threadDump\"") || holds(head, size, "\"threadName\"");
}

static struct ww_error *read_members(struct ww_dump *dump, const struct ww_input *file,
                                     ww_member_test *wanted, struct ww_warnings *warnings)
{
    struct ww_input text = ww_input_slice(file, 0, file->size);
    struct ww_error *error = ww_input_unwrap(&text, wanted, wanted == is_dump, warnings);
    if (!error)
        error = ww_input_outcome(&text, ww_dump_parse(dump, text.data, text.size, warnings));
    ww_input_close(&text);
    return error;
}

/* A zipped bug report also has the files of /data/anr, which its main text repeats in part. They
 * are read only if that text has no dump. */
static struct ww_error *read_file(struct ww_dump *dump, struct ww_input *file,
                                  struct ww_warnings *warnings)
{
    WW_TRY(ww_input_unwrap(file, NULL, false, warnings));
    struct ww_error *error = read_members(dump, file, is_bug_report, warnings);
    if (!error || ww_error_code(error) != WW_ERROR_INPUT || !ww_is_archive(file->data, file->size))
        return error;
    ww_error_destroy(error);
    return read_members(dump, file, is_dump, warnings);
}

bool ww_input_has_dump(const struct ww_input *input)
{
    /* Even a bug report has its first dump well within this. */
    enum { TEXT_SEARCHED = 64 << 20 };
    bool archive = ww_is_archive(input->data, input->size);
    struct ww_input file =
        ww_input_slice(input, 0, archive ? input->size : WW_MIN(input->size, TEXT_SEARCHED));
    struct ww_dump *dump = calloc(1, sizeof *dump);
    struct ww_warnings ignored = {0};
    if (!dump)
        return false;
    ww_error_destroy(read_file(dump, &file, &ignored));
    bool found = dump->threads.count;
    ww_input_close(&file);
    ww_warnings_deinit(&ignored);
    ww_dump_deinit(dump);
    free(dump);
    return found;
}

struct ww_error *ww_dump_read(struct ww_dump *dump, const char *path, struct ww_warnings *warnings)
{
    const char *index = ww_input_title(path);
    struct ww_warnings found = {0};
    struct ww_input file;
    struct ww_error *error = ww_input_open(&file, path, NULL, &found);
    if (!error) {
        error = read_file(dump, &file, &found);
        ww_input_close(&file);
    }
    for (size_t i = 0; !error && i < found.messages.count; i++)
        ww_warn(warnings, "%s: %s", index, found.messages.items[i]);
    ww_warnings_deinit(&found);
    return ww_error_within(index, error);
}
