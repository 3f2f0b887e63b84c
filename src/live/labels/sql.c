#include "live/labels/sql.h"

#include "live/labels/sql_tokens.h"

#include <stdio.h>

static const char MORE[] = " ...";
enum { DEEPEST = 16 };

/* A shape as it grows. No token gets longer, so it fits. */
struct draft {
    char text[WW_TURN_WINDOW + sizeof MORE];
    size_t size;
    size_t depth;
    struct group {
        size_t start;      /* of its opening bracket */
        size_t last_start; /* the same for the latest group directly inside it, or 0 */
        size_t last_end;
        bool is_list; /* of IN or ARRAY */
    } groups[DEEPEST + 1];
    size_t columns_at;        /* after the latest SELECT outside of brackets, or 0 */
    size_t first_literal_end; /* or 0 */
    bool has_verb, wants_space;
    bool is_setting, hides_names; /* SET takes bare words as values */
    bool is_valid, met_backslash;
};

static void append(struct draft *draft, const void *text, size_t size)
{
    if (draft->wants_space && draft->size)
        draft->text[draft->size++] = ' ';
    draft->wants_space = false;
    memcpy(draft->text + draft->size, text, size);
    draft->size += size;
}

/* Where the text before `end` ends, without a space. */
static size_t before_space(const struct draft *draft, size_t end)
{
    return end - (end && draft->text[end - 1] == ' ');
}

static bool ends_with_word(const struct draft *draft, const char *list)
{
    size_t start = draft->size;
    while (start &&
           (ww_is_letter((uint8_t)draft->text[start - 1]) || draft->text[start - 1] == '_'))
        start--;
    return ww_is_among(list, (const uint8_t *)draft->text + start, draft->size - start);
}

static void add_literal(struct draft *draft)
{
    size_t size = draft->size;
    /* A number's sign is a part of it. */
    size_t before = size ? before_space(draft, size - 1) : 0;
    if (before && draft->text[size - 1] == '-' && strchr("(,=<>[", draft->text[before - 1]))
        draft->size = --size;
    size_t end = before_space(draft, size);
    draft->wants_space &= end == size;
    if (draft->groups[WW_MIN(draft->depth, DEEPEST)].is_list && end > 1 &&
        memcmp(draft->text + end - 2, "?,", 2) == 0) {
        draft->size = end - 1;
        draft->wants_space = false;
    } else {
        append(draft, "?", 1);
    }
    draft->first_literal_end = draft->first_literal_end ? draft->first_literal_end : draft->size;
}

/* Numbers in a name, as of a partition, a cursor or a savepoint, are data too. */
static void add_name(struct draft *draft, const uint8_t *name, size_t size)
{
    enum { MOST_DIGITS = 2, MOST_NUMBERS = 3 };
    size_t numbers = 0;
    for (size_t i = 0; i < size; i++)
        numbers += ww_is_digit(name[i]) && (i + 1 == size || !ww_is_digit(name[i + 1]));
    if (numbers > MOST_NUMBERS || draft->hides_names) {
        add_literal(draft);
        return;
    }
    for (size_t at = 0, end; at < size; at = end) {
        bool is_number = ww_is_digit(name[at]);
        for (end = at; end < size && ww_is_digit(name[end]) == is_number;)
            end++;
        bool hides = is_number && end - at > MOST_DIGITS;
        append(draft, hides ? (const uint8_t *)"?" : name + at, hides ? 1 : end - at);
    }
}

/* A long list of columns would push the table and the condition out of the label. */
static void fold_columns(struct draft *draft, const uint8_t *word, size_t size)
{
    enum { LONGEST_COLUMNS = 80 };
    if (draft->depth || (size != 4 && size != 6))
        return;
    if (draft->columns_at && draft->size > draft->columns_at + LONGEST_COLUMNS &&
        ww_is_among(" from ", word, size)) {
        memcpy(draft->text + draft->columns_at, MORE, sizeof MORE - 1);
        draft->size = draft->columns_at + sizeof MORE - 1;
        draft->first_literal_end = WW_MIN(draft->first_literal_end, draft->size);
    }
    if (ww_is_among(" from select ", word, size))
        draft->columns_at =
            size == 4 ? 0 : draft->size + (draft->size && draft->wants_space) + size;
}

/* Of equal rows, as after VALUES, the first stands for all. */
static void close_group(struct draft *draft)
{
    if (!draft->depth || draft->depth-- > DEEPEST)
        return;
    struct group *outer = &draft->groups[draft->depth];
    size_t start = outer[1].start;
    size_t size = draft->size - start;
    if (outer->last_start && before_space(draft, start) == outer->last_end + 1 &&
        draft->text[outer->last_end] == ',' && outer->last_end - outer->last_start == size &&
        memcmp(draft->text + outer->last_start, draft->text + start, size) == 0) {
        draft->size = outer->last_end;
    } else {
        outer->last_start = start;
        outer->last_end = draft->size;
    }
}

static void add_sign(struct draft *draft, char sign)
{
    bool opens = sign == '(' || sign == '[';
    bool is_list = opens && ends_with_word(draft, " in array ");
    draft->wants_space &= sign != ',';
    append(draft, &sign, 1);
    if (opens && ++draft->depth <= DEEPEST)
        draft->groups[draft->depth] = (struct group){.start = draft->size - 1, .is_list = is_list};
    if (sign == ')' || sign == ']')
        close_group(draft);
    if (sign == ';')
        draft->has_verb = draft->is_setting = false;
    draft->hides_names = draft->is_setting && (draft->hides_names || sign == '=');
}

static bool is_verb(const uint8_t *word, size_t size)
{
    static const char verbs[] =
        " select insert update delete begin commit rollback with set show abort alter analyze call"
        " checkpoint close cluster comment copy create deallocate declare desc describe discard do"
        " drop end execute explain fetch flush grant kill listen load lock merge move notify"
        " optimize prepare refresh reindex release rename replace reset revoke savepoint start"
        " table truncate unlisten unlock use vacuum values xa ";
    return ww_is_among(verbs, word, size);
}

/* False if a statement does not begin with this word. */
static bool add_word(struct draft *draft, const uint8_t *word, size_t size)
{
    if (!draft->has_verb && !is_verb(word, size))
        return false;
    draft->is_setting |= !draft->has_verb && ww_is_among(" set ", word, size);
    draft->has_verb = true;
    fold_columns(draft, word, size);
    add_name(draft, word, size);
    draft->hides_names |= draft->is_setting && ww_is_among(" to ", word, size);
    return true;
}

static void make_draft(struct draft *draft, struct ww_sql_scanner scanner, bool is_cut)
{
    memset(&draft->size, 0, sizeof *draft - offsetof(struct draft, size));
    bool goes_on = true;
    while (goes_on && scanner.at < scanner.end) {
        const uint8_t *start = scanner.at;
        enum ww_sql_token token = ww_scan_sql(&scanner);
        if (token == WW_SQL_SPACE)
            draft->wants_space = true;
        else if (token == WW_SQL_NAME)
            goes_on = (!is_cut || scanner.at < scanner.end) &&
                      add_word(draft, start, (size_t)(scanner.at - start));
        else if (!draft->has_verb && *start != '(' && *start != ';')
            goes_on = false;
        else if (token == WW_SQL_LITERAL)
            add_literal(draft);
        else
            add_sign(draft, (char)*start);
    }
    while (draft->size && strchr("; ", draft->text[draft->size - 1]))
        draft->size--;
    draft->met_backslash = scanner.met_backslash;
    draft->is_valid = !scanner.is_invalid && (is_cut || (goes_on && !scanner.is_in_string));
}

/* Whether a backslash escapes a quote is a setting of the session, so both readings are made. If
 * both or neither are valid, only what they have in common is known to be outside of strings. */
void ww_shape_sql(const uint8_t *text, size_t size, bool is_cut, enum ww_sql_dialect dialect,
                  char *shape)
{
    struct ww_sql_scanner scanner = {.at = text, .end = text + size, .dialect = dialect};
    struct draft plain;
    struct draft escaped;
    struct draft *draft = &plain;
    make_draft(&plain, scanner, is_cut);
    if (plain.met_backslash) {
        scanner.has_escapes = true;
        make_draft(&escaped, scanner, is_cut);
        size_t common = 0;
        while (common < WW_MIN(plain.size, escaped.size) &&
               plain.text[common] == escaped.text[common])
            common++;
        if (plain.is_valid == escaped.is_valid && common < WW_MAX(plain.size, escaped.size)) {
            plain.size = common;
            is_cut = true;
        } else if (escaped.is_valid) {
            draft = &escaped;
        }
    }
    /* Where a quote is astray, what seems to be between two strings may be inside one. */
    if (!draft->is_valid && draft->first_literal_end) {
        draft->size = WW_MIN(draft->size, draft->first_literal_end);
        is_cut = true;
    }
    size_t kept = WW_MIN(draft->size, WW_LABEL_SIZE - sizeof MORE);
    draft->text[kept] = 0;
    if (!draft->text[strspn(draft->text, "(; ")])
        *shape = 0;
    else
        snprintf(shape, WW_LABEL_SIZE, "%.*s%s", (int)before_space(draft, kept), draft->text,
                 is_cut || kept < draft->size ? MORE : "");
}

void ww_label_preparation(const struct ww_turn_start *turn, const char *shape)
{
    static const char prefix[] = "prepare ";
    if (*shape)
        snprintf(turn->label, WW_LABEL_SIZE, "%s%.*s", prefix, (int)(WW_LABEL_SIZE - sizeof prefix),
                 shape);
}

void ww_label_execution(const struct ww_turn_start *turn, const void *name, size_t size,
                        const char *shown)
{
    const char *shape = ww_statement_named(turn, name, size);
    turn->labeler->unknown_statements += !shape;
    snprintf(turn->label, WW_LABEL_SIZE, "%s", shape ? shape : shown);
}
