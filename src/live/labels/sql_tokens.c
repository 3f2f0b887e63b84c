#include "live/labels/sql_tokens.h"

/* The byte that many places on, or 0 past the end. */
static unsigned ahead(const struct ww_sql_scanner *scanner, size_t places)
{
    return places < (size_t)(scanner->end - scanner->at) ? scanner->at[places] : 0;
}

static bool is_in_word(unsigned byte)
{
    return ww_is_letter(byte) || ww_is_digit(byte) || byte == '_' || byte >= 0x80;
}

static void skip_line(struct ww_sql_scanner *scanner)
{
    while (scanner->at < scanner->end && *scanner->at != '\n' &&
           (*scanner->at != '\r' || scanner->dialect == WW_MYSQL))
        scanner->at++;
}

/* MySQL runs what is in a comment that begins with `!`, so a string in that may hold its end. */
static void skip_comment(struct ww_sql_scanner *scanner)
{
    bool nests = scanner->dialect == WW_POSTGRES;
    bool is_code = !nests && (ahead(scanner, 2) == '!' || ahead(scanner, 3) == '!');
    size_t depth = 0;
    do {
        unsigned byte = *scanner->at;
        bool opens = byte == '/' && ahead(scanner, 1) == '*' && (nests || !depth);
        bool closes = byte == '*' && ahead(scanner, 1) == '/';
        depth = depth + opens - closes;
        scanner->at += opens || closes ? 2 : 1;
        if (is_code && (byte == '\'' || byte == '"'))
            scanner->at = scanner->end;
    } while (depth && scanner->at < scanner->end);
}

/* Returns whether it was closed. */
static bool skip_quoted(struct ww_sql_scanner *scanner, bool has_escapes)
{
    unsigned quote = *scanner->at++;
    while (scanner->at < scanner->end) {
        unsigned byte = *scanner->at++;
        scanner->met_backslash |= byte == '\\';
        if (byte == quote && ahead(scanner, 0) != quote)
            return true;
        if (scanner->at < scanner->end && (byte == quote || (byte == '\\' && has_escapes)))
            scanner->at++;
    }
    scanner->is_in_string = true;
    return false;
}

static enum ww_sql_token scan_quoted_name(struct ww_sql_scanner *scanner)
{
    const uint8_t *name = scanner->at + 1;
    if (!skip_quoted(scanner, false))
        return WW_SQL_LITERAL;
    size_t size = (size_t)(scanner->at - 1 - name);
    return ww_span_of_letters(name, size, "_0123456789") == size ? WW_SQL_NAME : WW_SQL_LITERAL;
}

/* A placeholder such as $1, or a string between two of $tag$. */
static void skip_dollar(struct ww_sql_scanner *scanner)
{
    const uint8_t *tag = scanner->at++;
    bool is_placeholder = ww_is_digit(ahead(scanner, 0));
    while (is_in_word(ahead(scanner, 0)))
        scanner->at++;
    if (is_placeholder || ahead(scanner, 0) != '$')
        return;
    size_t size = (size_t)(++scanner->at - tag);
    for (; (size_t)(scanner->end - scanner->at) >= size; scanner->at++)
        if (*scanner->at == '$' && memcmp(scanner->at, tag, size) == 0) {
            scanner->at += size;
            return;
        }
    scanner->at = scanner->end;
    scanner->is_in_string = true;
}

/* In any base, and with any exponent. */
static void skip_number(struct ww_sql_scanner *scanner)
{
    for (unsigned last = 0, byte; (byte = ahead(scanner, 0)); last = byte, scanner->at++) {
        bool is_sign =
            (byte == '-' || byte == '+') && (last | 0x20) == 'e' && ww_is_digit(ahead(scanner, 1));
        if (!is_in_word(byte) && byte != '.' && !is_sign)
            return;
    }
}

/* A word directly before a quote may say what kind of string that is, as in E'' and _utf8''. */
static enum ww_sql_token scan_word(struct ww_sql_scanner *scanner)
{
    const uint8_t *word = scanner->at;
    bool is_ascii = true;
    for (; is_in_word(ahead(scanner, 0)) || ahead(scanner, 0) == '$'; scanner->at++)
        is_ascii &= *scanner->at < 0x80;
    size_t size = (size_t)(scanner->at - word);
    unsigned first = *word | 0x20U;
    if (size == 1 && first == 'u' && ahead(scanner, 0) == '&' && ahead(scanner, 1) == '\'')
        scanner->at++;
    if (ahead(scanner, 0) == '\'' && (size == 1 || *word == '_')) {
        skip_quoted(scanner, scanner->has_escapes || (first == 'e' && size == 1));
        return WW_SQL_LITERAL;
    }
    bool is_truth = (first == 't' || first == 'f') && ww_is_among(" true false ", word, size);
    return is_ascii && !is_truth ? WW_SQL_NAME : WW_SQL_LITERAL;
}

static bool skip_space(struct ww_sql_scanner *scanner)
{
    unsigned byte = *scanner->at;
    unsigned next = ahead(scanner, 1);
    /* To MySQL, --x is two signs. But whoever wrote it meant a comment. */
    if ((byte == '-' && next == '-') || (byte == '#' && scanner->dialect == WW_MYSQL)) {
        const uint8_t *line = scanner->at;
        bool may_be_code = byte == '-' && scanner->dialect == WW_MYSQL && ahead(scanner, 2) > ' ';
        skip_line(scanner);
        size_t size = (size_t)(scanner->at - line);
        if (may_be_code && (memchr(line, '\'', size) || memchr(line, '"', size)))
            scanner->at = scanner->end;
    } else if (byte == '/' && next == '*') {
        skip_comment(scanner);
    } else if (byte <= ' ' || byte == 0x7f) {
        scanner->at++;
    } else {
        return false;
    }
    return true;
}

enum ww_sql_token ww_scan_sql(struct ww_sql_scanner *scanner)
{
    unsigned byte = *scanner->at;
    bool is_mysql = scanner->dialect == WW_MYSQL;
    if (skip_space(scanner))
        return WW_SQL_SPACE;
    if (byte == (is_mysql ? '`' : '"'))
        return scan_quoted_name(scanner);
    if (byte == '\'' || byte == '"') {
        skip_quoted(scanner, scanner->has_escapes);
    } else if (byte == '$') {
        skip_dollar(scanner);
    } else if (ww_is_digit(byte) || (byte == '.' && ww_is_digit(ahead(scanner, 1)))) {
        skip_number(scanner);
    } else if (is_in_word(byte)) {
        return scan_word(scanner);
    } else if (byte == '\\') {
        scanner->is_invalid = true;
        scanner->at = scanner->end;
    } else {
        scanner->at++;
        return byte == '?' ? WW_SQL_LITERAL : WW_SQL_SIGN;
    }
    return WW_SQL_LITERAL;
}
