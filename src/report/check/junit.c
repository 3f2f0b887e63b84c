/* The outcomes of `check` as JUnit XML, with a test case for each budget. */
#include "report/check/check.h"

/* Writes `size` bytes of text as XML data. What XML cannot hold becomes U+FFFD. */
static void put_escaped(FILE *stream, const char *text, size_t size)
{
    for (const char *end = text + size; text < end;) {
        uint32_t character = ww_text_next(&text);
        char bytes[4];
        if ((character != '\n' && ww_text_is_control(character)) || character == 0xfffe ||
            character == 0xffff)
            character = WW_REPLACEMENT_CHARACTER;
        if (character < 0x80 && strchr("<>&\"'", (int)character))
            fprintf(stream, "&#%u;", (unsigned)character);
        else
            fwrite(bytes, 1, ww_text_encode(bytes, character), stream);
    }
}

static void put_case(FILE *stream, const struct ww_budget *budget)
{
    const char *tag = budget->outcome == WW_KEPT     ? "system-out"
                      : budget->outcome == WW_BROKEN ? "failure"
                                                     : "error";
    fputs("    <testcase classname=\"whywait\" name=\"", stream);
    put_escaped(stream, budget->text, strlen(budget->text));
    fprintf(stream, "\">\n      <%s", tag);
    if (budget->outcome != WW_KEPT) {
        fputs(" message=\"", stream);
        put_escaped(stream, budget->finding, strcspn(budget->finding, "\n"));
        fputc('"', stream);
    }
    fputc('>', stream);
    put_escaped(stream, budget->finding, strlen(budget->finding));
    fprintf(stream, "</%s>\n    </testcase>\n", tag);
}

struct ww_error *ww_check_write_junit(const struct ww_check *check)
{
    const char *path = ww_job_option(check->job, "junit");
    const char *title = ww_trace_title(check->job->trace);
    size_t counts[WW_BROKEN + 1] = {0};
    struct ww_outfile file;
    if (!path)
        return NULL;
    WW_TRY(ww_job_open_output(check->job, check->job->trace->path, path, &file));
    for (size_t i = 0; i < check->budgets.count; i++)
        counts[check->budgets.items[i].outcome]++;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"",
          file.stream);
    put_escaped(file.stream, title, strlen(title));
    fprintf(file.stream, "\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\">\n",
            check->budgets.count, counts[WW_BROKEN],
            check->budgets.count - counts[WW_KEPT] - counts[WW_BROKEN]);
    for (size_t i = 0; i < check->budgets.count; i++)
        put_case(file.stream, &check->budgets.items[i]);
    fputs("  </testsuite>\n</testsuites>\n", file.stream);
    return ww_outfile_close(&file,
                            ferror(file.stream) ? ww_error_errno("cannot write %s", path) : NULL);
}
