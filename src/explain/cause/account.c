/* Opens an account, and adds it up after the walk. */
#include "explain/cause/walk.h"

const char *ww_cause_name(enum ww_cause cause)
{
    static const char *const names[] = {"running", "interrupt", "cpu",     "idle_cpu",
                                        "io",      "timer",     "unknown", "throttled",
                                        "reply",   "deadlock",  "client",  "set_aside"};
    return (size_t)cause < WW_LENGTH(names) ? names[cause] : NULL;
}

static int by_charge_and_time(const void *left, const void *right)
{
    const struct ww_charged_sample *a = left;
    const struct ww_charged_sample *b = right;
    return a->charge != b->charge ? WW_COMPARE(a->charge, b->charge) : WW_COMPARE(a->time, b->time);
}

/* One account is about as large as the last, so a map keeps its slots unless few were used, or
 * their memory counts. */
static void empty_map(struct ww_map *map)
{
    enum { SPARSE = 32, MOST_SLOTS = 1 << 16 };
    if (!map->count)
        return;
    if (map->count <= map->capacity / SPARSE || map->capacity > MOST_SLOTS) {
        ww_map_deinit(map);
        return;
    }
    memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}

/* The maps serve only the walk, and are empty between two. */
static void end_walk(struct ww_account *account)
{
    empty_map(&account->link_indices);
    empty_map(&account->charge_numbers);
}

static bool open_account(struct ww_account *account, size_t thread, struct ww_window window)
{
    account->window = window;
    account->links.count = account->charges.count = account->samples.count = 0;
    account->inferred_ns = account->unknown_ns = 0;
    account->is_path = account->blames_cpus = false;
    return !account->failed &&
           WW_VEC_REACH(&account->scratch, ww_account_timeline(account)->tracks.count) &&
           WW_VEC_PUSH(&account->links, (struct ww_link){.thread = (uint32_t)thread, .length = 1});
}

/* A wait that goes on, or that a signal cut short, has no cause to name, but nothing is missing. */
static bool is_unrecorded(const struct ww_account *account, const struct ww_charge *charge)
{
    return !charge->wait.thread || !(charge->wait.open || charge->wait.is_sampled ||
                                     ww_is_broken_off(ww_account_timeline(account), &charge->wait));
}

static struct ww_error *add_up(struct ww_account *account)
{
    size_t longest_chain = 1;
    end_walk(account);
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        account->links.items[charge->link].ns += charge->ns;
        if (charge->cause == WW_CAUSE_UNKNOWN && is_unrecorded(account, charge))
            account->unknown_ns += charge->ns;
        else if (charge->inferred)
            account->inferred_ns += charge->ns;
    }
    for (size_t i = account->links.count; --i;) {
        const struct ww_link *link = &account->links.items[i];
        account->links.items[link->parent].ns += link->ns;
        longest_chain = WW_MAX(longest_chain, link->length);
    }
    account->failed |= !ww_sort_charges(account);
    WW_VEC_SORT(&account->samples, by_charge_and_time);
    return !account->failed && !account->waits->failed &&
                   WW_VEC_RESERVE(&account->chain, longest_chain)
               ? NULL
               : ww_error_no_memory();
}

static struct ww_error *attribute(struct ww_account *account, size_t thread,
                                  struct ww_window window, bool stays)
{
    if (!open_account(account, thread, window))
        return ww_error_no_memory();
    account->is_path = stays;
    ww_begin_visit(account, 0, window, window.end, false, stays);
    ww_walk(account);
    return add_up(account);
}

struct ww_error *ww_attribute_time(struct ww_account *account, size_t thread,
                                   struct ww_window window)
{
    return attribute(account, thread, window, false);
}

struct ww_error *ww_attribute_pool(struct ww_account *account, const uint32_t *threads,
                                   size_t count)
{
    if (!open_account(account, *threads, ww_account_timeline(account)->window))
        return ww_error_no_memory();
    while (count--) {
        struct ww_window life = ww_timeline_life(ww_account_timeline(account), threads[count]);
        account->links.items->thread = threads[count];
        ww_begin_visit(account, 0, life, life.end, false, false);
        ww_walk(account);
    }
    return add_up(account);
}

struct ww_error *ww_attribute_path(struct ww_account *account, size_t thread,
                                   struct ww_window window)
{
    return attribute(account, thread, window, true);
}

static void walk_whole_wait(struct ww_account *account, const struct ww_wait *wait)
{
    struct ww_window window = ww_wait_window(wait);
    account->window = (struct ww_window){WW_MIN(account->window.start, wait->start),
                                         WW_MAX(account->window.end, wait->end)};
    /* A call is no interval of the thread's, so the walk would not come upon it. */
    ww_begin_visit(account, 0, wait->call ? (struct ww_window){wait->start, wait->start} : window,
                   wait->end, false, false);
    if (wait->call && !account->failed)
        ww_follow_wait(account, wait, window);
    ww_walk(account);
}

/* Opens the account, and walks one wait from each of `parts` equal parts of the list. */
static struct ww_error *walk_some(struct ww_account *account, const struct ww_wait *waits,
                                  size_t count, size_t parts)
{
    if (!open_account(account, waits->thread, ww_wait_window(waits)))
        return ww_error_no_memory();
    for (size_t part = 0; part < parts; part++) {
        size_t first = part * count / parts;
        size_t size = (part + 1) * count / parts - first;
        walk_whole_wait(account, &waits[first + ww_choose_among(part, size)]);
    }
    return NULL;
}

struct ww_error *ww_attribute_waits(struct ww_account *account, const struct ww_wait *waits,
                                    size_t count)
{
    WW_TRY(walk_some(account, waits, count, count));
    return add_up(account);
}

struct ww_error *ww_attribute_sample(struct ww_account *account, const struct ww_wait *waits,
                                     size_t count)
{
    /* The fewest waits show a cause that has a quarter of them, all but one time in a hundred. The
     * steps take a few milliseconds, and cover a thousand calls to a server. */
    enum { FEWEST_WAITS = 16, MOST_STEPS = 8192 };
    int64_t before = account->effort;
    WW_TRY(walk_some(account, waits, count, WW_MIN(count, FEWEST_WAITS)));
    size_t affordable =
        (size_t)((int64_t)FEWEST_WAITS * MOST_STEPS / (account->effort - before + 1));
    if (WW_MIN(count, affordable) > FEWEST_WAITS) {
        end_walk(account);
        WW_TRY(walk_some(account, waits, count, WW_MIN(count, affordable)));
    }
    return add_up(account);
}

struct ww_error *ww_attribute_requests(struct ww_account *account, size_t thread,
                                       const uint32_t *requests, size_t count)
{
    if (!open_account(account, thread, (struct ww_window){INT64_MAX, INT64_MIN}))
        return ww_error_no_memory();
    for (size_t i = 0; i < count; i++) {
        struct ww_window window = {
            ww_timeline_turn(ww_account_timeline(account), requests[i])->start,
            ww_request_end(account->waits, requests[i])};
        account->window = (struct ww_window){WW_MIN(account->window.start, window.start),
                                             WW_MAX(account->window.end, window.end)};
        account->links.items->request = requests[i];
        ww_begin_request(account, 0, requests[i], window, false);
        ww_walk(account);
    }
    return add_up(account);
}

int64_t *ww_account_chain(const struct ww_account *account, uint32_t link)
{
    for (size_t index = account->links.items[link].length; index--;) {
        account->chain.items[index] = account->links.items[link].thread;
        link = account->links.items[link].parent;
    }
    return account->chain.items;
}

size_t ww_listed_links(const struct ww_account *account, uint32_t link,
                       uint32_t listed[WW_LISTED_LINKS])
{
    size_t count = WW_MIN(account->links.items[link].length, WW_LISTED_LINKS);
    for (size_t index = count; index--; link = account->links.items[link].listed)
        listed[index] = link;
    return count;
}

struct ww_index_range ww_charge_samples(const struct ww_account *account,
                                        const struct ww_charge *charge)
{
    struct ww_charged_sample before = {.time = INT64_MIN, .charge = charge->id};
    struct ww_charged_sample after = {.time = INT64_MAX, .charge = charge->id};
    return (struct ww_index_range){WW_VEC_RANK(&account->samples, &before, by_charge_and_time),
                                   WW_VEC_RANK(&account->samples, &after, by_charge_and_time)};
}

void ww_account_deinit(struct ww_account *account)
{
    free(account->links.items);
    free(account->charges.items);
    free(account->samples.items);
    free(account->visits.items);
    free(account->scratch.items);
    free(account->chain.items);
    ww_map_deinit(&account->link_indices);
    ww_map_deinit(&account->charge_numbers);
    *account = (struct ww_account){0};
}
