#include "read/catalog/unread.h"

#include "input/lines.h"

#define NAME_PERF_DATA "name the perf.data that it was made from"
#define JAVACORE \
    "on the machine of the JVM, run `whywait dump -p PID`, or open the file in IBM's Thread and " \
    "Monitor Dump Analyzer"

/* A text is known by two marks near its start. */
static const struct {
    const char *marks[2], *what, *advice;
} unread[] = {
    {{"0SECTION ", "1TISIGINFO"}, "a javacore of OpenJ9", JAVACORE},
    {{"3XMTHREADINFO ", "J9VMThread:"}, "a javacore of OpenJ9", JAVACORE},
    {{"  wait time  sch delay", "[tid/pid]"}, "the text of `perf sched timehist`", NAME_PERF_DATA},
    {{"Runtime summary", "sched-in"}, "the summary of `perf sched timehist`", NAME_PERF_DATA},
    {{"|   Runtime ms  |", " Switches |"}, "the text of `perf sched latency`", NAME_PERF_DATA},
    {{"# Samples: ", "# Overhead "}, "the text of `perf report`", NAME_PERF_DATA},
    {{"# A fatal error has been detected by the Java", "#  "},
     "the crash log of a JVM",
     "while the JVM runs, take a dump with `jstack -l PID`"},
};

struct ww_error *ww_refuse_unread(const char *text, size_t size)
{
    enum { SEARCHED = 16 << 10 };
    if (!size)
        return NULL;
    struct ww_line head = {text, text + WW_MIN(size, SEARCHED)};
    for (size_t i = 0; i < WW_LENGTH(unread); i++)
        if (ww_line_find(head, unread[i].marks[0]) && ww_line_find(head, unread[i].marks[1]))
            return ww_error_at(0, "this is %s, and whywait does not read it; %s", unread[i].what,
                               unread[i].advice);
    return NULL;
}
