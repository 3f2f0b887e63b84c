#include "explain/sentence.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>

void ww_sentence_add(struct ww_sentence *sentence, const char *format, ...)
{
    size_t room = sizeof sentence->text - sentence->used;
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(sentence->text + sentence->used, room, format, arguments);
    va_end(arguments);
    if (size >= 0 && (size_t)size < room)
        sentence->used += (size_t)size;
    sentence->text[sentence->used] = 0;
}

struct ww_words ww_pool_stem(const char *name)
{
    struct ww_words whole = ww_say_name(name);
    struct ww_words stem = {0};
    size_t used = 0;
    for (const char *at = whole.text; *at;) {
        /* Binder counts its threads in hexadecimal. */
        bool counter = used >= 2 && !memcmp(stem.text + used - 2, "*_", 2) &&
                       !at[strspn(at, "0123456789ABCDEF")];
        size_t digits = counter ? strlen(at) : strspn(at, "0123456789");
        /* The digits in "cc1plus" and "jbd2/" belong to the word, and those in \x1b to the escape.
         */
        bool in_word = digits && !counter &&
                       (isalpha((unsigned char)at[digits]) || at == whole.text ||
                        (at[digits] == '/' && isalpha((unsigned char)at[-1])));
        if (!digits || in_word)
            stem.text[used++] = *at++;
        else
            stem.text[used++] = '*';
        at += in_word ? 0 : digits;
    }
    return stem;
}

struct ww_words ww_say_thread(const struct ww_timeline *timeline, size_t thread)
{
    const char *name = ww_timeline_name(timeline, thread);
    struct ww_words words = ww_say_name(name);
    if (!name)
        snprintf(words.text, sizeof words.text, "thread %" PRId64,
                 ww_timeline_thread(timeline, thread)->tid);
    return words;
}

struct ww_words ww_say_thread_fully(const struct ww_timeline *timeline, size_t thread, int64_t time)
{
    enum { LINUX_REAL_TIME = 100, LINUX_NORMAL = 120 };
    int priority = ww_timeline_priority(timeline, thread, time);
    char rank[32] = "";
    if (priority == WW_NO_PRIORITY)
        rank[0] = 0;
    else if (timeline->machine->facts->higher_priority_wins)
        snprintf(rank, sizeof rank, ", priority %d", priority);
    else if (priority < 0)
        snprintf(rank, sizeof rank, ", deadline");
    else if (priority < LINUX_REAL_TIME) /* a trace does not tell FIFO from RR */
        snprintf(rank, sizeof rank, ", RT %d", LINUX_REAL_TIME - 1 - priority);
    else if (priority != LINUX_NORMAL)
        snprintf(rank, sizeof rank, ", nice %d", priority - LINUX_NORMAL);
    char name[96];
    const char *raw = ww_timeline_name(timeline, thread);
    ww_text_printable(name, sizeof name, raw ? raw : "thread");
    struct ww_words words;
    snprintf(words.text, sizeof words.text, "%s (%" PRId64 "%s)", name,
             ww_timeline_thread(timeline, thread)->tid, rank);
    return words;
}

/* Every wait passes through the tracer and the scheduler, so their frames say nothing. */
static bool says_nothing(const char *frame)
{
    static const char *const starts[] = {
        "perf_trace_", "trace_event_", "traceiter_",       "schedule", "io_schedule",
        "switch_to",   "ftrace_",      "preempt_schedule", "bpf_",     "[unknown]"};
    frame += strspn(frame, "_");
    for (size_t i = 0; i < WW_LENGTH(starts); i++)
        if (strncmp(frame, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

const char *ww_telling_frames(const char *stack)
{
    while (stack && says_nothing(stack))
        stack = strchr(stack, '\n') ? strchr(stack, '\n') + 1 : NULL;
    return stack;
}

struct ww_words ww_say_place(const struct ww_timeline *timeline, struct ww_wait_site where)
{
    const struct ww_names *names = timeline->machine->names;
    const char *frame = where.reason ? ww_names_text(names, where.reason)
                                     : ww_telling_frames(ww_names_text(names, where.stack));
    struct ww_words words = {""};
    if (!frame || strncmp(frame, "0x", 2) == 0)
        return words;
    char line[100];
    snprintf(line, sizeof line, "%.*s", (int)strcspn(frame, "\n"), frame);
    ww_text_printable(stpcpy(words.text, " in "), sizeof words.text - 4, line);
    return words;
}

static void add_disk_user(struct ww_sentence *sentence, const struct ww_account *account,
                          const struct ww_charge *charge)
{

    if (charge->own_byte_ns > charge->byte_ns)
        ww_sentence_add(sentence, "; its own requests had %s in flight",
                        ww_say_bytes(ww_charge_bytes(charge, charge->own_byte_ns)).text);
    else if (charge->by)
        ww_sentence_add(sentence, "; %s had %s in flight",
                        ww_say_thread(account->timeline, charge->by).text,
                        ww_say_bytes(ww_charge_bytes(charge, charge->byte_ns)).text);
}

struct ww_sentence ww_say_charge(const struct ww_account *account, const struct ww_charge *charge)
{
    const struct ww_timeline *timeline = account->timeline;
    struct ww_words place = ww_say_place(timeline, charge->where);
    struct ww_sentence sentence = {0};
    const char *interrupt = ww_names_text(timeline->machine->names, charge->interrupt);
    bool waited = ww_state_in(charge->state, WW_WAITING_STATES);
    if (charge->cause == WW_CAUSE_RUNNING) {
        ww_sentence_add(&sentence, "ran");
    } else if (charge->cause == WW_CAUSE_INTERRUPT && !waited) {
        ww_sentence_add(&sentence, "was interrupted");
    } else if (charge->cause == WW_CAUSE_INTERRUPT) {
        ww_sentence_add(&sentence, "waited%s for %s%s", place.text,
                        interrupt ? "interrupt " : "an interrupt",
                        interrupt ? ww_say_name(interrupt).text : "");
    } else if (charge->cause == WW_CAUSE_CPU) {
        ww_sentence_add(&sentence, "waited for CPU %u behind %s", charge->cpu,
                        ww_say_thread(timeline, charge->by).text);
    } else if (charge->cause == WW_CAUSE_IDLE_CPU) {
        ww_sentence_add(&sentence, "was runnable beside idle CPU %u", charge->cpu);
    } else if (charge->cause == WW_CAUSE_IO) {
        ww_sentence_add(&sentence, "waited%s for the disk", place.text);
        add_disk_user(&sentence, account, charge);
    } else if (charge->cause == WW_CAUSE_TIMER) {
        ww_sentence_add(&sentence, "slept%s on a timer", place.text);
    } else if (waited) {
        ww_sentence_add(&sentence, "was %s%s, with no waker recorded", ww_state_name(charge->state),
                        place.text);
    } else {
        ww_sentence_add(&sentence, charge->state == WW_UNKNOWN
                                       ? "was out of the trace's sight"
                                       : "waited for a CPU that the trace does not show");
    }
    return sentence;
}

/* The threads of one pool that held the CPU. */
struct holders {
    struct ww_words stem;
    uint32_t first;
    bool several, one_name;
    int64_t ns;
};

static int most_first(const void *left, const void *right)
{
    const struct holders *a = left;
    const struct holders *b = right;
    return a->ns != b->ns ? WW_COMPARE(b->ns, a->ns) : WW_COMPARE(a->first, b->first);
}

/* Returns how many pools there are, of which those past `room` are left out. */
static size_t gather_holders(const struct ww_account *account, struct holders *pools, size_t room)
{
    size_t count = 0;
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        if (charge->link || charge->cause != WW_CAUSE_CPU)
            continue;
        const char *name = ww_timeline_name(account->timeline, charge->by);
        struct ww_words stem =
            name ? ww_pool_stem(name) : ww_say_thread(account->timeline, charge->by);
        size_t at = 0;
        while (at < count && strcmp(pools[at].stem.text, stem.text) != 0)
            at++;
        if (at == room)
            continue;
        if (at == count)
            pools[count++] = (struct holders){stem, charge->by, false, true, 0};
        pools[at].several |= pools[at].first != charge->by;
        pools[at].one_name &= name == ww_timeline_name(account->timeline, pools[at].first);
        pools[at].ns += charge->ns;
    }
    ww_sort(pools, count, sizeof *pools, most_first);
    return count;
}

static void say_contention(struct ww_sentence *sentence, const struct ww_account *account,
                           const struct ww_finding *finding)
{
    enum { ROOM = 64, NAMED = 3 };
    struct holders pools[ROOM];
    size_t count = gather_holders(account, pools, ROOM);
    size_t named = 1;
    int64_t length = account->window.end - account->window.start;
    while (named < WW_MIN(count, NAMED) && pools[named].ns >= length / 10)
        named++;
    ww_sentence_add(sentence, "CPU %u taken by ", finding->main->cpu);
    for (size_t i = 0; i < WW_MIN(named, count); i++) {
        struct ww_words name =
            pools[i].one_name ? ww_say_thread(account->timeline, pools[i].first) : pools[i].stem;
        ww_sentence_add(sentence, "%s%s%s",
                        !i               ? ""
                        : i + 1 == named ? " and "
                                         : ", ",
                        name.text, pools[i].several && pools[i].one_name ? " threads" : "");
        if (pools[i].ns < length - length / 20)
            ww_sentence_add(sentence, " (%s)", ww_say_duration(pools[i].ns).text);
    }
    int idle = (int)(ww_timeline_idle_cpus(account->timeline, account->window) + 0.5);
    if (idle)
        ww_sentence_add(sentence, ", while %d CPU%s idle", idle, idle == 1 ? " was" : "s were");
}

/* "waited for a, which waited for b". The middle of a long chain is only counted. */
static void say_chain(struct ww_sentence *sentence, const struct ww_account *account, uint32_t link)
{
    enum { NAMED = 4 };
    const int64_t *chain = ww_account_chain(account, link);
    size_t length = account->links.items[link].length;
    uint32_t first = link;
    while (account->links.items[first].parent)
        first = account->links.items[first].parent;
    ww_sentence_add(sentence, "waited%s for %s",
                    ww_say_place(account->timeline, account->links.items[first].where).text,
                    ww_say_thread(account->timeline, (size_t)chain[1]).text);
    if (length > NAMED + 1)
        ww_sentence_add(sentence, ", and through %zu more threads for %s", length - 3,
                        ww_say_thread(account->timeline, (size_t)chain[length - 1]).text);
    for (size_t i = 2; length <= NAMED + 1 && i < length; i++)
        ww_sentence_add(sentence, ", which waited for %s",
                        ww_say_thread(account->timeline, (size_t)chain[i]).text);
}

struct ww_sentence ww_say_cause(const struct ww_account *account, const struct ww_charge *charge)
{
    struct ww_sentence sentence = {0};
    if (charge->link)
        say_chain(&sentence, account, charge->link);
    ww_sentence_add(&sentence, "%s%s", charge->link ? ", which " : "",
                    ww_say_charge(account, charge).text);
    return sentence;
}

static void say_verdict(struct ww_sentence *sentence, const struct ww_account *account,
                        const struct ww_finding *finding)
{
    const struct ww_timeline *timeline = account->timeline;
    const struct ww_charge *main = finding->main;
    struct ww_words last = ww_say_thread(timeline, ww_charge_thread(account, main));
    int64_t length = account->window.end - account->window.start;
    if (finding->verdict == WW_VERDICT_CONTENTION) {
        say_contention(sentence, account, finding);
    } else if (finding->verdict == WW_VERDICT_INVERSION) {
        ww_sentence_add(sentence, "priority inversion: %s could not run behind %s", last.text,
                        ww_say_thread(timeline, finding->by).text);
    } else if (finding->verdict == WW_VERDICT_IO) {
        ww_sentence_add(sentence, "disk wait%s%s%s", main->link ? " through " : "",
                        main->link ? last.text : "", ww_say_place(timeline, main->where).text);
        add_disk_user(sentence, account, main);
    } else if (finding->verdict == WW_VERDICT_THROTTLED) {
        ww_sentence_add(sentence, "runnable beside an idle CPU");
    } else {
        *sentence = ww_say_cause(account, main);
        if (main->ns < length / 2)
            ww_sentence_add(sentence, " (%s of it)", ww_say_duration(main->ns).text);
    }
}

struct ww_sentence ww_say_finding(const struct ww_account *account,
                                  const struct ww_finding *finding,
                                  const struct ww_worst_stall *worst)
{
    struct ww_sentence sentence = {0};
    bool regular = worst && worst->period != WW_NONE;
    if (!finding->main)
        return sentence;
    say_verdict(&sentence, account, finding);
    if (finding->verdict == WW_VERDICT_THROTTLED &&
        !account->timeline->machine->facts->higher_priority_wins)
        ww_sentence_add(&sentence, regular ? ": probably a CPU quota"
                                           : ": a CPU quota, or a host that took the virtual CPU");
    if (finding->inferred)
        ww_sentence_add(&sentence, " (inferred)");
    if (worst && worst->alike > 1)
        ww_sentence_add(&sentence, "; %" PRId64 " times%s%s", worst->alike,
                        regular ? ", every " : "",
                        regular ? ww_say_duration(worst->period).text : "");
    return sentence;
}

const char *ww_advise_on_doubt(const struct ww_timeline *timeline, bool inferred)
{
    const struct ww_facts *facts = timeline->machine->facts;
    bool on_linux = !facts->higher_priority_wins;
    if (!(facts->recorded & WW_RECORDED_WAKEUPS))
        return on_linux
                   ? "record sched_waking too, as `whywait record` does with tracing rights"
                   : "record wake-ups too (ReadyThread on Windows, MACH_MAKE_RUNNABLE on a Mac)";
    if (inferred && !(facts->recorded & WW_RECORDED_INTERRUPTS))
        return on_linux
                   ? "record the irq, irq_vectors and block events too, as `whywait record` does"
                   : "record interrupts and disk IO too";
    if (inferred)
        return on_linux ? "record sched_waking and sched_migrate_task, as `whywait record` does"
                        : NULL;
    if (facts->repairs[WW_REPAIR_LOSS])
        return "record with larger buffers, so that no events are lost";
    if (facts->partial)
        return "record all threads on all CPUs";
    return facts->repairs[WW_REPAIR_WRONG_THREAD] ? NULL
                                                  : "start the recording earlier and stop it later";
}
