/* Kernel text in a wrapper: the output of atrace, systrace's pages, and Chrome's JSON. */
#include "base/file.h"
#include "read/systrace/wrapper.h"

/* Gathers the parts that hold events. A single plain one is read where it lies. */
struct gathering {
    struct ww_source *source;
    const struct ww_input *input; /* the one being searched */
    struct ww_part only;
    size_t parts;
    int spool; /* holds all parts once it is open */
};

static struct ww_error *note_found(void *context, const struct ww_part *part)
{
    *(bool *)context = !part->lists_processes;
    return part->lists_processes ? NULL : ww_error_stopped();
}

static int probe(const uint8_t *data, size_t size)
{
    struct ww_input input = {.data = data, .size = size};
    struct ww_line text = ww_input_text(&input);
    enum ww_wrapper wrapper = ww_wrapper_of(text);
    bool found = false;
    if (wrapper == WW_WRAPPER_NONE)
        return 0;
    /* A page's data follows megabytes of the viewer, and a zip shows only a member's start. */
    text.end = text.at + WW_MIN(size, 4096);
    if (wrapper == WW_WRAPPER_HTML && ww_line_find(text, "System Trace</title>"))
        return 60;
    ww_error_destroy(ww_wrapper_find_parts(&input, note_found, &found));
    return found ? 60 : 0;
}

static bool any_member(const char *name, const uint8_t *head, size_t size)
{
    (void)name, (void)head, (void)size;
    return true;
}

static struct ww_error *open_part(const struct gathering *gathering, const struct ww_part *part,
                                  struct ww_input *content)
{
    struct ww_warnings *warnings = gathering->source->warnings;
    int fd;
    WW_TRY(ww_scratch_open(&fd));
    *content = (struct ww_input){0};
    struct ww_error *error = ww_part_decode(gathering->input, part, fd, warnings);
    if (!error)
        error = ww_input_map(content, fd);
    ww_scratch_close(fd);
    if (!error && part->coding == WW_CODING_BASE64)
        error = ww_input_unwrap(content, any_member, false, warnings);
    if (error)
        ww_input_close(content);
    return error;
}

static struct ww_error *spool(struct gathering *gathering, const struct ww_input *input,
                              const struct ww_part *part)
{
    if (gathering->spool < 0)
        WW_TRY(ww_scratch_open(&gathering->spool));
    else
        WW_TRY(ww_scratch_write(gathering->spool, "\n", 1));
    return ww_part_decode(input, part, gathering->spool, gathering->source->warnings);
}

static struct ww_error *take_events(struct gathering *gathering, const struct ww_part *part)
{
    const struct ww_input *file = gathering->source->input;
    if (!gathering->parts++ && part->coding == WW_CODING_PLAIN && gathering->input == file) {
        gathering->only = *part;
        return NULL;
    }
    if (gathering->spool < 0 && gathering->only.text.at)
        WW_TRY(spool(gathering, file, &gathering->only));
    return spool(gathering, gathering->input, part);
}

static struct ww_error *take_part(void *context, const struct ww_part *part)
{
    struct gathering *gathering = context;
    const struct ww_input *outer = gathering->input;
    struct ww_input content;
    if (!part->lists_processes && part->coding != WW_CODING_BASE64)
        return take_events(gathering, part);
    if (part->coding == WW_CODING_PLAIN)
        return ww_read_process_dump(gathering->source, part->text);
    if (!part->lists_processes && outer != gathering->source->input)
        return ww_error_new(WW_ERROR_INPUT, "the page holds another page; save the inner one");
    WW_TRY(open_part(gathering, part, &content));
    gathering->input = &content;
    struct ww_error *error = part->lists_processes
                                 ? ww_read_process_dump(gathering->source, ww_input_text(&content))
                                 : ww_wrapper_find_parts(&content, take_part, gathering);
    gathering->input = outer;
    ww_input_close(&content);
    return error;
}

static uint64_t count_lines(struct ww_line text)
{
    uint64_t count = 0;
    for (; (text.at = ww_line_find(text, "\n")); text.at++)
        count++;
    return count;
}

static struct ww_error *read_gathered(const struct gathering *gathering)
{
    struct ww_source *source = gathering->source;
    if (!gathering->parts)
        return ww_error_new(WW_ERROR_INPUT,
                            "the file holds no kernel trace; expected a trace-data block, "
                            "systemTraceEvents or atrace's TRACE: line. Record one with: %s",
                            source->facts->advice);
    if (gathering->spool < 0) {
        struct ww_line before = {(const char *)source->input->data, gathering->only.text.at};
        return ww_ftrace_text_read(source, source->input, gathering->only.text,
                                   count_lines(before));
    }
    struct ww_input content;
    WW_TRY(ww_input_map(&content, gathering->spool));
    ww_input_release(source->input);
    struct ww_error *error = ww_ftrace_text_read(source, &content, ww_input_text(&content), 0);
    ww_input_close(&content);
    return error;
}

static struct ww_error *read_systrace(struct ww_source *source)
{
    struct gathering gathering = {.source = source, .input = source->input, .spool = -1};
    enum ww_wrapper wrapper = ww_wrapper_of(ww_input_text(source->input));
    source->facts->format = wrapper == WW_WRAPPER_ATRACE ? "atrace" : "systrace";
    /* Chrome writes such JSON on other systems too. */
    source->facts->os = wrapper == WW_WRAPPER_JSON ? "linux" : "android";
    source->facts->advice = "adb shell atrace -t 5 sched > trace.txt";
    struct ww_error *error = ww_wrapper_find_parts(source->input, take_part, &gathering);
    if (!error)
        error = read_gathered(&gathering);
    if (gathering.spool >= 0)
        ww_scratch_close(gathering.spool);
    return error;
}

const struct ww_reader ww_reader_systrace = {"systrace", probe, read_systrace};
