/* Reading the values of a job's options. */
#include "base/text.h"
#include "report/report.h"

#include <errno.h>
#include <inttypes.h>

const char *ww_job_next_option(const struct ww_job *job, const char *name, size_t *cursor)
{
    while (*cursor < job->setting_count)
        if (strcmp(job->settings[(*cursor)++].name, name) == 0)
            return job->settings[*cursor - 1].value;
    return NULL;
}

const char *ww_job_option(const struct ww_job *job, const char *name)
{
    for (size_t i = job->setting_count; i-- > 0;)
        if (strcmp(job->settings[i].name, name) == 0)
            return job->settings[i].value;
    return NULL;
}

struct ww_error *ww_job_duration(const struct ww_job *job, const char *name, int64_t *ns)
{
    const char *text = ww_job_option(job, name);
    if (text && (!ww_parse_duration(text, ns) || *ns <= 0 || *ns >= WW_MAX_SPAN))
        return ww_error_new(WW_ERROR_USAGE,
                            "--%s takes a time above zero, such as 1.5s, 20ms or 50us, not '%s'",
                            name, text);
    return NULL;
}

struct ww_error *ww_job_integer(const struct ww_job *job, const char *name, int64_t low,
                                int64_t high, int64_t *value)
{
    const char *text = ww_job_option(job, name);
    if (!text)
        return NULL;
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (errno || end == text || *end || *value < low || *value > high)
        return ww_error_new(WW_ERROR_USAGE,
                            "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                            name, low, high, text);
    return NULL;
}

struct ww_error *ww_job_size(const struct ww_job *job, const char *name, size_t *bytes)
{
    const char *text = ww_job_option(job, name);
    if (!text)
        return NULL;
    char *unit;
    double amount = strtod(text, &unit);
    const char *units = "kKmMgG";
    const char *found = *unit ? strchr(units, *unit) : NULL;
    amount *= found ? (double)(1 << (10 + (found - units) / 2 * 10)) : 0;
    if (!(amount >= 4096 && amount <= (double)(SIZE_MAX / 4)) || unit[1 + strspn(unit + 1, "iB")])
        return ww_error_new(WW_ERROR_USAGE, "--%s takes a size such as 512K or 16M, not '%s'", name,
                            text);
    *bytes = (size_t)amount;
    return NULL;
}

struct ww_error *ww_job_ranges(const struct ww_job *job, const char *name, struct ww_ranges *ranges)
{
    size_t cursor = 0;
    for (const char *text; (text = ww_job_next_option(job, name, &cursor));)
        WW_TRY(ww_ranges_parse(ranges, name, text));
    return NULL;
}

int ww_word_index(const char *words, const char *word, size_t size)
{
    for (int index = 0; words && *words; index++) {
        size_t length = strcspn(words, ",");
        if (length == size && memcmp(words, word, size) == 0)
            return index;
        words += length + (words[length] != 0);
    }
    return WW_NONE;
}

struct ww_error *ww_job_words(const struct ww_job *job, const char *name, const char *words,
                              unsigned *indices, size_t *count)
{
    const char *at = ww_job_option(job, name);
    size_t room = *count;
    for (size_t read = 0; at; read++) {
        size_t size = strcspn(at, ",");
        int index = ww_word_index(words, at, size);
        if (index == WW_NONE || read == room)
            return ww_error_new(WW_ERROR_USAGE, "--%s takes %s of %s, not '%s'", name,
                                room == 1 ? "one" : "some", words, ww_job_option(job, name));
        indices[read] = (unsigned)index;
        *count = read + 1;
        at = at[size] ? at + size + 1 : NULL;
    }
    return NULL;
}

struct ww_error *ww_job_word_mask(const struct ww_job *job, const char *name, const char *words,
                                  unsigned *mask)
{
    unsigned indices[32] = {0};
    size_t count = WW_LENGTH(indices);
    if (!ww_job_option(job, name))
        return NULL;
    WW_TRY(ww_job_words(job, name, words, indices, &count));
    *mask = 0;
    for (size_t i = 0; i < count; i++)
        *mask |= 1U << indices[i];
    return NULL;
}
