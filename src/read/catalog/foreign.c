/* Says what a file is when it is no trace. */
#include "input/lines.h"
#include "input/unpack.h"
#include "read/catalog/parts.h"
#include "read/catalog/unread.h"
#include "read/ctf/magic.h"
#include "read/thread_dump/dump.h"

#define ART_TRACE \
    "an ART method trace, which has calls but no context switches; record a System Trace in " \
    "Android Studio, or run: adb shell atrace -t 5 sched > trace.txt"
#define NO_SWITCHES \
    ", which holds no context switches; record them with `whywait record`, or as docs/formats.md " \
    "says"

static const struct {
    const char *magic, *what;
} foreign[] = {
    {"*version\n", ART_TRACE},
    {"*version\r", ART_TRACE},
    {"SLOW\xf1", ART_TRACE},
    {"SLOW\xf2", ART_TRACE},
    {"SLOW\xf3", ART_TRACE},
    {"SLOW\x04", ART_TRACE},
    {"SLOW\x05", ART_TRACE},
    {"SIMPLEPERF\x01", "a report of simpleperf's; name the perf.data that it was made from"},
    {"JAVA PROFILE 1.0", "a Java heap dump" NO_SWITCHES},
    {"Nettrace", "a .NET EventPipe trace" NO_SWITCHES},
    {"MDMP\x93\xa7", "a Windows minidump" NO_SWITCHES},
    {"\177ELF", "a program or core dump" NO_SWITCHES},
    {"\xd4\xc3\xb2\xa1", "a packet capture" NO_SWITCHES},
    {"SQLite format 3", "an SQLite database, as from `whywait export`; name the trace itself"},
    {"7z\xbc\xaf\x27\x1c", "a 7-Zip archive; unpack it first"},
    {"Rar!\x1a\x07", "a RAR archive; unpack it first"},
    {"version https://git-lfs", "a Git LFS pointer; fetch the file with: git lfs pull"},
};

struct ww_error *ww_refuse_foreign(const uint8_t *data, size_t size)
{
    struct ww_line text = {(const char *)data, (const char *)data + size};
    for (size_t i = 0; i < WW_LENGTH(foreign); i++)
        if (ww_line_take(&text, foreign[i].magic))
            return ww_error_at(0, "not a scheduler trace: this is %s", foreign[i].what);
    if (size >= 4 && memcmp(data, "FLR", 4) == 0)
        return ww_error_at(0, "not a scheduler trace: this is a Java flight recording" NO_SWITCHES);
    if (ww_is_ctf_stream(data, size))
        return ww_error_at(0, "this is one stream of a CTF trace; name the folder that holds it");
    return ww_is_all_zeros(data, WW_MIN(size, WW_TELLING_ZEROS)) ? ww_refuse_zeros() : NULL;
}

struct ww_error *ww_refuse_bundle(const char *path)
{
    const char *ending = strstr(path, ".trace/");
    if (!ending)
        return NULL;
    return ww_error_new(
        WW_ERROR_INPUT,
        "an Instruments bundle cannot be read directly; on a Mac, run: xctrace "
        "export --input %.*s.trace --xpath '/trace-toc/run[@number=\"1\"]/data/table"
        "[@schema=\"thread-state\"]' --output thread-state.xml",
        (int)(ending - path), path);
}

void ww_list_readers(char *text, size_t size)
{
    const struct ww_reader *reader;
    *text = '\0';
    for (size_t i = 0; (reader = ww_reader_at(i)); i++)
        snprintf(text + strlen(text), size - strlen(text), "%s%s", i ? ", " : "", reader->name);
}

struct ww_error *ww_refuse_unknown(const struct ww_input *input)
{
    enum { SEARCHED = 64 << 10 };
    const char *text = (const char *)input->data;
    char known[512];
    if (!input->size)
        return ww_error_at(0, "the file is empty; record the trace again");
    if (ww_input_has_dump(input))
        return ww_error_suggest(
            ww_error_at(0, "not a scheduler trace but a thread dump, which `whywait dump` shows"),
            "dump");
    if (ww_is_archive(input->data, input->size))
        return ww_error_new(WW_ERROR_INPUT,
                            "no member of this %s is in a format that this command reads",
                            *input->data == 'P' ? "zip" : "archive");
    WW_TRY(ww_refuse_unread(text, input->size));
    if (ww_line_find((struct ww_line){text, text + WW_MIN(input->size, SEARCHED)}, " sched:sched_"))
        return ww_error_at(0, "this text from `perf script` lacks fields that are needed; name the "
                              "perf.data itself, or use -F comm,pid,tid,cpu,time,event,trace");
    ww_list_readers(known, sizeof known);
    return ww_error_at(0,
                       "not a scheduler trace: expected one of %s. Text needs event lines such as "
                       "'make-410 [000] 20.000100: sched_switch: ...'. Nor is it a thread dump "
                       "that `whywait dump` reads",
                       known);
}
