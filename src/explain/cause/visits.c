/* The stack of visits, and the links that they charge. */
#include "explain/cause/walk.h"

void ww_move_cursor(struct ww_visit *visit, const struct ww_thread_track *track, int64_t time)
{
    visit->cursor = time;
    visit->left.end = WW_MIN(visit->left.end, time);
    bool before_birth = !track->intervals.count || track->intervals.items->start >= time;
    if (before_birth)
        visit->index = 0;
    else if (visit->index > 1 && track->intervals.items[visit->index - 1].start == time)
        visit->index--;
    else
        visit->index = ww_track_find(track, time - 1) + 1;
}

void ww_begin_visit(struct ww_account *account, uint32_t link, struct ww_window left,
                    int64_t cursor, bool inferred, bool stays)
{
    uint32_t thread = account->links.items[link].thread;
    struct ww_thread_scratch *scratch = &account->scratch.items[thread];
    int64_t weight = account->visits.count ? ww_latest_visit(account)->weight : 0;
    cursor = weight ? left.end : cursor;
    struct ww_visit visit = {.left = left,
                             .arrival = cursor,
                             .weight = weight,
                             .hops = weight ? ww_latest_visit(account)->hops + 1 : 0,
                             .link = link,
                             .number = ++account->visit_count,
                             .earlier_link = scratch->link,
                             .earlier_wait = scratch->following,
                             .earlier_end = scratch->following_end,
                             .inferred = inferred,
                             .stays = stays};
    ww_move_cursor(&visit, ww_track_of(ww_account_timeline(account), thread), cursor);
    if (!WW_VEC_PUSH(&account->visits, visit))
        account->failed = true;
    scratch->link = link + 1;
}

void ww_end_visit(struct ww_account *account)
{
    const struct ww_visit *visit = ww_latest_visit(account);
    struct ww_thread_scratch *scratch = &account->scratch.items[ww_visited_thread(account, visit)];
    scratch->link = visit->earlier_link;
    scratch->following = visit->earlier_wait;
    scratch->following_end = visit->earlier_end;
    account->visits.count--;
}

void ww_begin_request(struct ww_account *account, uint32_t link, uint32_t request,
                      struct ww_window left, bool inferred)
{
    const struct ww_turn *turn = ww_timeline_turn(ww_account_timeline(account), request);
    ww_begin_visit(account, link, left, left.end,
                   inferred || (turn->flags & (WW_TURN_READER_IS_GUESSED | WW_TURN_OVERLAPS)),
                   false);
    if (account->failed)
        return;
    struct ww_visit *visit = ww_latest_visit(account);
    uint32_t thread = ww_visited_thread(account, visit);
    visit->request = (struct ww_request_cursor){request, ww_request_server(turn),
                                                ww_owner_of(account->waits, request).earlier, 0, 0};
    /* An account of several requests begins at the first one's thread. That is no part of another
     * one's chain, and may be what holds it up. */
    if (thread != ww_request_server(turn))
        account->scratch.items[thread].link = visit->earlier_link;
}

uint64_t ww_pool_of(const struct ww_account *account, uint32_t thread)
{
    uint64_t *pool = &account->scratch.items[thread].pool;
    return *pool = *pool ? *pool : ww_service_pool_key(account->waits, thread);
}

/* Tells apart the ways in which one thread leads to another. */
static uint64_t variant_of(struct ww_account *account, const struct ww_link *link)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_turn *request = ww_timeline_turn(timeline, link->request);
    bool has_site = !link->queue && !link->is_handover && !link->wait.call &&
                    ww_kind_holds_up(link->wait.kind) && link->wait.kind != WW_KIND_DISK &&
                    link->wait.kind != WW_KIND_KERNEL;
    return ww_hash_add((uint64_t)(request ? request->label : 0) << 8 | link->queue,
                       has_site ? ww_code_at(account->waits, link->wait.detail) : 0);
}

uint32_t ww_reach_link(struct ww_account *account, struct ww_link wanted, int64_t ns)
{
    uint32_t on_chain = account->scratch.items[wanted.thread].link;
    if (on_chain && !wanted.queue && !wanted.is_handover && !wanted.request)
        return on_chain - 1;
    uint64_t variant = variant_of(account, &wanted);
    uint64_t key = ww_hash_add(variant, (uint64_t)wanted.parent << 32 | wanted.thread);
    uint32_t index = (uint32_t)ww_map_get(&account->link_indices, key);
    if (index) {
        struct ww_link *link = &account->links.items[index];
        if (ns >= link->longest) {
            link->longest = ns;
            link->wait = wanted.wait;
            link->hold = wanted.hold;
            link->request = wanted.request;
        }
        return index;
    }
    const struct ww_link *shorter = &account->links.items[wanted.parent];
    uint64_t pool = ww_pool_of(account, wanted.thread);
    index = (uint32_t)account->links.count;
    wanted.longest = ns;
    wanted.length = shorter->length + 1;
    wanted.first = wanted.parent ? shorter->first : index;
    wanted.listed = shorter->length < WW_LISTED_LINKS ? wanted.parent : shorter->listed;
    wanted.signature = wanted.is_handover && pool == ww_pool_of(account, shorter->thread)
                           ? shorter->signature
                           : ww_hash_add(ww_hash_add(shorter->signature, variant), pool);
    account->failed |=
        !WW_VEC_PUSH(&account->links, wanted) || !ww_map_put(&account->link_indices, key, index);
    return account->failed ? 0 : index;
}
