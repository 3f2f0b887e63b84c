/* The words, numbers and times within one line of a dump. */
#ifndef WW_READ_THREAD_DUMP_FIELDS_H
#define WW_READ_THREAD_DUMP_FIELDS_H

#include "input/lines.h"
#include "read/thread_dump/dump.h"

struct ww_dump_fields {
    struct ww_dump *dump;
    bool escaped; /* whywait wrote this process, with \xHH and \uHHHH in its text */
    bool damaged; /* a value could not be read, and was left unknown */
};

/* Steps over the next word and gives it; it is empty at the line's end. */
struct ww_line ww_take_word(struct ww_line *line);
/* Whether the word is all a decimal number, of which only a true answer sets `*number`. */
bool ww_word_number(struct ww_line word, int64_t *number);
/* The kernel's letter for a state, if the word is one letter; otherwise 0. */
char ww_word_state(struct ww_line word);
/* Steps over `key` and the number after it, if both are there. */
bool ww_take_number(struct ww_line *line, const char *key, int64_t *number);
/* "2023-04-04 22:06:31.057056350+0200", of which the fraction and zone may be missing and
 * the space may be a T, as nanoseconds since 1970; otherwise WW_NONE. */
int64_t ww_dump_time(struct ww_line text);

/* The dump's own copy of the text, with escapes undone. */
const char *ww_fields_text(struct ww_dump_fields *fields, struct ww_line text);
/* Reads words of the form KEY=VALUE, and passes over those that it does not know. */
void ww_fields_of_thread(struct ww_dump_fields *fields, struct ww_line line,
                         struct ww_dump_thread *thread);
void ww_fields_of_process(struct ww_dump_fields *fields, struct ww_line line,
                          struct ww_dump_process *process);

#endif
