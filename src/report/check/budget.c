/* Reads budgets such as "audio:p99<2ms", from the command line and from files. */
#include "input/line_file.h"
#include "report/check/check.h"

enum { MILLION = 1000000, MOST_BUDGETS = 10000 };

static const char quantity_words[] =
    "running,interrupted,runnable,preempted,sleeping,blocked,stopped,unknown,stall,max,switches";

/* A trimmed copy, or NULL without memory. */
static const char *copy_of(struct ww_check *check, const char *at, const char *end)
{
    struct ww_line line = ww_line_trim((struct ww_line){at, end});
    return ww_arena_text(&check->texts, line.at, ww_line_length(line));
}

static bool parse_quantity(struct ww_budget *budget, const char *word)
{
    int index = ww_word_index(quantity_words, word, strlen(word));
    int64_t millionths = 0;
    budget->quantity = index == WW_NONE ? WW_QUANTITY_PERCENTILE : (enum ww_quantity)index;
    if (index != WW_NONE)
        return true;
    if (*word++ != 'p' || !ww_parse_scaled(&word, MILLION, &millionths) || *word)
        return false;
    budget->percentile = (double)millionths / MILLION;
    return budget->percentile > 0 && budget->percentile <= 100;
}

/* A time must name its unit in full, so that "16ms" cut short is not 16 minutes or seconds. */
static bool parse_limit(struct ww_budget *budget, const char *text)
{
    size_t length = strlen(text);
    if (budget->quantity == WW_QUANTITY_SWITCHES)
        return !strchr(text, '.') && ww_parse_scaled(&text, 1, &budget->limit) && !*text;
    budget->is_share = length && text[length - 1] == '%';
    if (budget->is_share)
        return budget->quantity < WW_QUANTITY_STALL &&
               ww_parse_scaled(&text, MILLION / 100, &budget->limit) && strcmp(text, "%") == 0;
    return length && text[length - 1] == 's' && ww_parse_duration(text, &budget->limit);
}

/* ":8000" or ":8000 GET /cart". Any other pattern is a name or a label. */
static struct ww_error *parse_service(struct ww_budget *budget)
{
    const char *digits = budget->pattern + (*budget->pattern == ':');
    const char *rest = digits + strspn(digits, "0123456789");
    budget->label = budget->pattern;
    if (digits == budget->pattern || rest == digits || (*rest && *rest != ' '))
        return NULL;
    unsigned long port = strtoul(digits, NULL, 10);
    if (!port || port > UINT16_MAX)
        return ww_error_new(WW_ERROR_USAGE, "budget '%s': a port is from 1 to 65535",
                            ww_say_name(budget->text).text);
    if (!ww_budget_suits_requests(budget))
        return ww_error_new(
            WW_ERROR_USAGE,
            "budget '%s': for a port the figure is a percentile such as p99, or max",
            ww_say_name(budget->text).text);
    budget->port = (uint32_t)port;
    budget->label = *rest ? rest + strspn(rest, " ") : NULL;
    return NULL;
}

static struct ww_error *add_budget(struct ww_check *check, struct ww_line line)
{
    struct ww_budget budget = {.text = copy_of(check, line.at, line.end)};
    if (!budget.text)
        return ww_error_no_memory();
    /* A name may hold either sign, so the last ones count. */
    const char *sign = strrchr(budget.text, '<');
    const char *colon = strrchr(budget.text, ':');
    if (!sign || !colon || colon > sign || colon == budget.text ||
        memchr(line.at, 0, ww_line_length(line)))
        return ww_error_new(WW_ERROR_USAGE,
                            "'%s' is no budget; the form is NAME:FIGURE<LIMIT, as in "
                            "'audio:p99<2ms', in quotes for the shell",
                            ww_say_name(budget.text).text);
    budget.allows_limit = sign[1] == '=';
    budget.pattern = copy_of(check, budget.text, colon);
    const char *quantity = copy_of(check, colon + 1, sign);
    const char *limit = copy_of(check, sign + 1 + budget.allows_limit, sign + strlen(sign));
    if (!budget.pattern || !quantity || !limit)
        return ww_error_no_memory();
    if (!parse_quantity(&budget, quantity))
        return ww_error_new(
            WW_ERROR_USAGE,
            "budget '%s': the figure must be a percentile such as p99, or one of %s",
            ww_say_name(budget.text).text, quantity_words);
    if (!parse_limit(&budget, limit))
        return ww_error_new(WW_ERROR_USAGE, "budget '%s': the limit must be %s",
                            ww_say_name(budget.text).text,
                            budget.quantity == WW_QUANTITY_SWITCHES ? "a whole number"
                            : budget.quantity < WW_QUANTITY_STALL
                                ? "a time in ns, us, ms or s, or a share such as 5%"
                                : "a time in ns, us, ms or s");
    WW_TRY(parse_service(&budget));
    if (check->budgets.count == MOST_BUDGETS)
        return ww_error_new(WW_ERROR_LIMIT, "more than the limit of %d budgets", MOST_BUDGETS);
    return WW_VEC_PUSH(&check->budgets, budget) ? NULL : ww_error_no_memory();
}

/* A name may hold a '#' too, so a comment begins the line or follows a limit. */
static struct ww_line without_comment(struct ww_line line)
{
    const char *sign = ww_line_find(line, "<");
    const char *comment = sign ? ww_line_find((struct ww_line){sign, line.end}, " #") : NULL;
    if (*line.at == '#')
        comment = line.at;
    return (struct ww_line){line.at, comment ? comment : line.end};
}

static struct ww_error *add_line(void *context, struct ww_line line, bool cut)
{
    (void)cut;
    line = without_comment(line);
    return ww_line_length(line) ? add_budget(context, line) : NULL;
}

struct ww_error *ww_check_read_budgets(struct ww_check *check)
{
    struct ww_job *job = check->job;
    const char *text;
    for (size_t cursor = 0; (text = ww_job_next_option(job, "budget", &cursor));)
        WW_TRY(add_budget(check, (struct ww_line){text, text + strlen(text)}));
    for (size_t cursor = 0; (text = ww_job_next_option(job, "budgets", &cursor));) {
        size_t before = check->budgets.count;
        WW_TRY(ww_read_lines(text, &job->warnings, add_line, check));
        if (check->budgets.count == before)
            return ww_error_new(WW_ERROR_INPUT,
                                "%s: no budget in it; expected lines such as audio:p99<2ms", text);
    }
    return check->budgets.count
               ? NULL
               : ww_error_new(WW_ERROR_USAGE,
                              "give a budget, as in --budget 'audio:p99<2ms', or --budgets FILE");
}
