/* A goroutine's wait in words. */
#include "explain/role/goroutines.h"
#include "explain/wording/sentence_parts.h"

enum { LONGEST_CYCLE = 4 };

static void add_holder(struct ww_sentence *sentence, const struct ww_timeline *timeline,
                       const struct ww_goroutine_wait *wait)
{
    ww_name code = ww_goroutine_code(timeline, wait->holders_stack);
    ww_sentence_add(sentence, "held %sby %s", ww_go_is_lock(wait->reason) ? "" : "up ",
                    code ? ww_say_function(timeline, code).text : "another goroutine");
}

/* Tells the holders' own waits, if they lead round in a circle. */
static void add_deadlock(struct ww_sentence *sentence, const struct ww_timeline *timeline,
                         const struct ww_goroutine_wait *wait)
{
    const struct ww_goroutine_wait *chain[LONGEST_CYCLE + 1] = {wait};
    for (size_t count = 1; count <= LONGEST_CYCLE; count++) {
        if (!(chain[count] = ww_holders_lock_wait(timeline, chain[count - 1])))
            return;
        bool closes = false;
        for (size_t i = 0; i < count; i++)
            closes |= chain[i]->goroutine == chain[count]->holder;
        for (size_t i = 1; closes && i <= count; i++) {
            ww_sentence_add(sentence, ", which waits %s ", ww_go_reason_words(chain[i]->reason));
            add_holder(sentence, timeline, chain[i]);
        }
        if (closes) {
            ww_sentence_add(sentence, ": a deadlock");
            return;
        }
    }
}

void ww_add_goroutine_wait(struct ww_sentence *sentence, const struct ww_timeline *timeline,
                           const struct ww_goroutine_wait *wait)
{
    ww_name code = ww_goroutine_code(timeline, wait->stack);
    ww_sentence_add(sentence, "%s%s%s %s", wait->flags & WW_GO_IS_OPEN ? "still waits" : "waited",
                    !code                                         ? ""
                    : ww_goroutine_wait_has_rival(timeline, wait) ? " probably in "
                                                                  : " in ",
                    ww_say_function(timeline, code).text, ww_go_reason_words(wait->reason));
    if (!wait->holder)
        return;
    ww_sentence_add(sentence, ", probably ");
    add_holder(sentence, timeline, wait);
    if (wait->flags & WW_GO_IS_OPEN)
        add_deadlock(sentence, timeline, wait);
}
