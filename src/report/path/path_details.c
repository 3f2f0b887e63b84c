/* The functions that a process ran on the path, and the files that it waited on. */
#include "report/path/path.h"

enum { SHOWN = 3 };

/* What a sample was in. */
enum place { IN_FUNCTION, IN_IMPORT, IN_UNNAMED_CODE, IN_KERNEL };

struct tally {
    WW_VEC(struct entry {
        int64_t amount;
        uint32_t id; /* a name or an object */
        enum place place;
    })
    entries;
    struct ww_map numbers;
    int64_t total;
    bool failed;
};

static void add_as(struct tally *tally, uint64_t key, struct entry entry)
{
    uint64_t number = ww_map_get(&tally->numbers, key);
    tally->total += entry.amount;
    if (number)
        tally->entries.items[number - 1].amount += entry.amount;
    else if (!WW_VEC_PUSH(&tally->entries, entry) ||
             !ww_map_put(&tally->numbers, key, tally->entries.count))
        tally->failed = true;
}

static void add(struct tally *tally, struct entry entry)
{
    add_as(tally, (uint64_t)entry.place << 32 | entry.id, entry);
}

static int largest_first(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    return a->amount != b->amount ? WW_COMPARE(b->amount, a->amount) : WW_COMPARE(a->id, b->id);
}

static bool finish(struct tally *tally)
{
    free(tally->entries.items);
    ww_map_deinit(&tally->numbers);
    return !tally->failed;
}

/* The innermost frame in the program's own language, and the application's before a library's. */
static const struct ww_frame *language_frame(const struct ww_stacks *stacks, ww_stack stack)
{
    const struct ww_frame *best = NULL;
    for (size_t level = 0; level < ww_stack_depth(stacks, stack); level++) {
        const struct ww_frame *frame = ww_stack_frame(stacks, stack, level);
        if (frame->file && ww_frame_standing(frame) > (best ? ww_frame_standing(best) : 0))
            best = frame;
    }
    return best;
}

/* The length of "pandas" in "<module pandas.io>", with `*name` set to it; 0 for other functions. */
static int package_of(const char **name)
{
    static const char start[] = "<module ";
    if (strncmp(*name, start, strlen(start)) != 0)
        return 0;
    *name += strlen(start);
    return strcmp(*name, "__main__>") == 0 ? 0 : (int)strcspn(*name, ".>");
}

/* An import's time is spread over hundreds of modules, so it goes by the innermost package. */
static bool add_import(struct tally *tally, const struct ww_tables *tables, ww_stack stack)
{
    for (size_t level = 0; level < ww_stack_depth(&tables->stacks, stack); level++) {
        const struct ww_frame *frame = ww_stack_frame(&tables->stacks, stack, level);
        const char *name = ww_names_text(&tables->names, frame->function);
        if (frame->file && ww_frame_standing(frame) == 2)
            return false;
        int length = ww_frame_standing(frame) ? package_of(&name) : 0;
        if (length && !strstr(name, ".__main__>")) {
            add_as(tally, ww_hash_bytes(name, (size_t)length),
                   (struct entry){1, frame->function, IN_IMPORT});
            return true;
        }
    }
    return false;
}

/* Without a frame of the language, the kernel's time goes by system call, and that of code without
 * symbols by its file. */
static void add_sample(struct tally *tally, const struct ww_tables *tables, ww_stack stack)
{
    const struct ww_stacks *stacks = &tables->stacks;
    if (!ww_stack_depth(stacks, stack) || add_import(tally, tables, stack))
        return;
    const struct ww_frame *frame = language_frame(stacks, stack);
    frame = frame ? frame : ww_stack_frame(stacks, stack, 0);
    if (frame->flags & WW_FRAME_KERNEL)
        add(tally, (struct entry){1, ww_stack_call(stacks, stack), IN_KERNEL});
    else if (frame->flags & WW_FRAME_UNNAMED)
        add(tally, (struct entry){1, frame->module, IN_UNNAMED_CODE});
    else
        add(tally, (struct entry){1, frame->function, IN_FUNCTION});
}

static void add_place(struct ww_sentence *sentence, const struct ww_timeline *timeline,
                      const struct entry *entry)
{
    struct ww_words name = ww_say_name(entry->id ? ww_timeline_text(timeline, entry->id) : "");
    const char *package = name.text;
    int length = package_of(&package);
    if (entry->place == IN_IMPORT)
        ww_sentence_add(sentence, "importing %.*s", length, package);
    else if (entry->place == IN_FUNCTION)
        ww_sentence_add(sentence, "%s", ww_say_function(timeline, entry->id).text);
    else if (entry->place == IN_UNNAMED_CODE)
        ww_sentence_add(sentence, "unnamed code%s%s", entry->id ? " in " : "", name.text);
    else
        ww_sentence_add(sentence, "the kernel%s%s", entry->id ? " for " : "", name.text);
}

bool ww_path_say_hottest(const struct ww_path *path, uint64_t process, struct ww_sentence *sentence)
{
    enum { FEWEST_SAMPLES = 5, FEWEST_EACH = 2 };
    const struct ww_account *account = &path->explainer->account;
    const struct ww_timeline *timeline = &path->explainer->timeline;
    struct tally tally = {0};
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        if (charge->cause != WW_CAUSE_RUNNING ||
            ww_path_process_key(path, ww_path_owner(path, charge)) != process)
            continue;
        struct ww_index_range range = ww_charge_samples(account, charge);
        for (size_t at = range.first; at < range.after; at++)
            add_sample(&tally, timeline->tables, account->samples.items[at].stack);
    }
    WW_VEC_SORT(&tally.entries, largest_first);
    for (size_t i = 0; tally.total >= FEWEST_SAMPLES && i < WW_MIN(tally.entries.count, SHOWN) &&
                       tally.entries.items[i].amount >= FEWEST_EACH;
         i++) {
        if (!i)
            ww_sentence_add(sentence, "hottest of %s samples:", ww_say_count(tally.total).text);
        ww_sentence_add(sentence, "%s %.0f%% ", i ? "," : "",
                        100 * (double)tally.entries.items[i].amount / (double)tally.total);
        add_place(sentence, timeline, &tally.entries.items[i]);
    }
    return finish(&tally);
}

bool ww_path_say_files(const struct ww_path *path, uint64_t process, int64_t least_ns,
                       struct ww_sentence *sentence)
{
    struct tally tally = {0};
    for (size_t i = 0; i < path->file_waits.count; i++) {
        const struct ww_file_wait *wait = &path->file_waits.items[i];
        if (ww_path_process_key(path, wait->thread) == process)
            add(&tally, (struct entry){.amount = wait->ns, .id = wait->file});
    }
    WW_VEC_SORT(&tally.entries, largest_first);
    size_t count = tally.total >= least_ns ? tally.entries.count : 0;
    if (count)
        ww_sentence_add(sentence, "%s of waits on %s file%s:", ww_say_duration(tally.total).text,
                        ww_say_count((int64_t)count).text,
                        count > SHOWN ? "s, the longest"
                        : count > 1   ? "s"
                                      : "");
    for (size_t i = 0; i < WW_MIN(count, SHOWN); i++) {
        const struct entry *file = &tally.entries.items[i];
        ww_sentence_add(sentence, "%s %s", i ? "," : "",
                        ww_say_object(&path->explainer->timeline, file->id).text);
        if (count > 1)
            ww_sentence_add(sentence, " (%s)", ww_say_duration(file->amount).text);
    }
    return finish(&tally);
}
