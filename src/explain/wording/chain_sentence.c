/* A chain of waits in words: which hops are told, and by what names. */
#include "explain/role/goroutines.h"
#include "explain/role/helpers.h"
#include "explain/role/owners.h"
#include "explain/wording/sentence_parts.h"

#include <inttypes.h>

/* A longer chain is told by its first threads and its last one. */
enum { MOST_HOPS = 4 };

/* A step of a chain as it is told: a wait, and the thread that it is put down to. */
struct hop {
    const struct ww_wait *wait;
    uint32_t thread;
    const struct ww_link *queue; /* if it is no wait, but a request's time in a queue */
    bool is_to_helper;           /* an event loop gave the request's work to that thread */
    bool stands_for_process;     /* the hops to the thread that waited are left out */
    enum ww_tenure tenure;
};

struct chain {
    struct hop hops[MOST_HOPS]; /* the last one first */
    size_t count;
    size_t skipped; /* before the last one */
};

/* Whether the thread in the middle was only ahead in the same queue, or handed work to a namesake.
 */
static bool only_passes_on(const struct ww_account *account, const struct ww_link *link,
                           struct hop next)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_wait_site *site = &ww_wait_detail(timeline, &link->wait)->site;
    if (link->wait.kind == WW_KIND_IDLE && next.wait->kind == WW_KIND_IDLE && !next.wait->open)
        return ww_timeline_name(timeline, link->thread) ==
                   ww_timeline_name(timeline, next.thread) &&
               ww_timeline_name(timeline, next.thread);
    if (next.wait->open)
        return false;
    if (!ww_may_share_queue(timeline, &link->wait, next.wait))
        return false;
    if (site->object)
        return true;
    /* "Held by" would be false if they were two locks, but "waited for" holds either way. With no
     * stacks, the sign of one queue is that these threads come in another order at other times. */
    return link->wait.kind != WW_KIND_LOCK &&
           (ww_site_call(&timeline->tables->stacks, site) ||
            ww_has_woken(account->waits, next.thread, link->wait.thread) ||
            strcmp(ww_say_pool(timeline, link->wait.thread).text,
                   ww_say_pool(timeline, link->thread).text) == 0);
}

bool ww_leads_to_helper(const struct ww_account *account, const struct ww_link *link)
{
    return link->is_handover && ww_helps_loop(account->waits, link->thread, link->wait.thread);
}

/* An interpreter's lock stops its whole process, so it does not matter how a request was being
 * passed between the threads that it stopped. */
static bool is_stopped_with(const struct ww_account *account, const struct ww_link *link,
                            const struct hop *next)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    bool passes_request = link->queue ? link->queue != WW_QUEUED_BEHIND_CALL
                                      : link->wait.kind == WW_KIND_IDLE && !link->wait.open;
    return passes_request && !next->queue && next->wait->kind == WW_KIND_LOCK &&
           ww_in_one_process(timeline, link->wait.thread, next->wait->thread) &&
           ww_is_interpreters_lock(
               ww_read_site(&account->waits->stacks, &ww_wait_detail(timeline, next->wait)->site)
                   .lock);
}

static struct chain chain_to(const struct ww_account *account, uint32_t index)
{
    struct chain chain = {0};
    for (; index; index = account->links.items[index].parent) {
        const struct ww_link *link = &account->links.items[index];
        /* Which thread of a pool went on with a request says nothing. */
        bool is_to_helper = ww_leads_to_helper(account, link);
        if (link->is_handover && !is_to_helper &&
            link->signature == account->links.items[link->parent].signature)
            continue;
        if (chain.count && is_stopped_with(account, link, &chain.hops[chain.count - 1])) {
            chain.hops[chain.count - 1].stands_for_process = true;
            continue;
        }
        if (chain.count && !link->queue && !is_to_helper && !chain.hops[chain.count - 1].queue &&
            only_passes_on(account, link, chain.hops[chain.count - 1])) {
            chain.hops[chain.count - 1].wait = &link->wait;
            continue;
        }
        if (chain.count == MOST_HOPS) {
            memmove(&chain.hops[1], &chain.hops[2], (--chain.count - 1) * sizeof *chain.hops);
            chain.skipped++;
        }
        chain.hops[chain.count++] =
            (struct hop){&link->wait,  link->thread, link->queue ? link : NULL,
                         is_to_helper, false,        link->hold.tenure};
    }
    return chain;
}

/* Its name, with its tid if the subject or another thread of the chain has that name too. */
static struct ww_words name_in_chain(const struct ww_account *account, const struct chain *chain,
                                     uint32_t thread)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const char *name = ww_timeline_name(timeline, thread);
    uint32_t subject = account->links.items->thread;
    bool shared = subject != thread && name == ww_timeline_name(timeline, subject);
    for (size_t i = 0; i < chain->count; i++)
        shared |= chain->hops[i].thread != thread && !chain->hops[i].queue &&
                  name == ww_timeline_name(timeline, chain->hops[i].thread);
    struct ww_words words = ww_say_thread(timeline, thread);
    size_t used = strlen(words.text);
    if (name && shared)
        snprintf(words.text + used, sizeof words.text - used, " %" PRId64,
                 ww_timeline_thread(timeline, thread)->tid);
    return words;
}

/* On Android the process is what a caller knows: "system_server (binder:1858_B)". */
static struct ww_words with_process(const struct ww_timeline *timeline, const struct hop *hop,
                                    struct ww_words name)
{
    const struct ww_thread *thread = ww_timeline_thread(timeline, hop->thread);
    const char *process = ww_process_name(&timeline->tables->names, thread->process);
    struct ww_words words;
    if (!ww_facts_are_androids(&timeline->facts) || !thread->process ||
        thread->process == ww_timeline_thread(timeline, hop->wait->thread)->process ||
        !(process || hop->wait->kind == WW_KIND_CALL) || ww_is_kernel_thread(timeline, hop->thread))
        return name;
    if (!process)
        snprintf(words.text, sizeof words.text, "process %d (%.60s)", thread->process->pid,
                 name.text);
    else if (thread->process->leader == thread)
        words = ww_say_process(process);
    else
        snprintf(words.text, sizeof words.text, "%.80s (%.40s)", ww_say_process(process).text,
                 name.text);
    return words;
}

static struct ww_words name_ahead(const struct ww_timeline *timeline, const struct ww_turn *request)
{
    return request && request->label ? ww_say_label(timeline, request->label)
                                     : ww_say_name(request ? "another request" : "other work");
}

/* The goroutine's wait that the link stands for, or NULL. The request may have gone on for long
 * after it. */
static const struct ww_goroutine_wait *wait_behind_call(const struct ww_timeline *timeline,
                                                        const struct ww_link *link)
{
    const struct ww_turn *request = ww_timeline_turn(timeline, link->wait.turn);
    if (link->queue != WW_QUEUED_BEHIND_CALL)
        return NULL;
    const struct ww_goroutine_wait *wait = ww_goroutine_wait_of(timeline, link->wait.turn);
    return wait ? wait
                : ww_goroutine_wait_over(timeline, link->thread,
                                         (struct ww_window){request->read_at, link->wait.end},
                                         request->answered_at);
}

struct ww_sentence ww_say_link(const struct ww_account *account, const struct ww_link *link,
                               const char *name)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    if (!link->queue)
        return ww_say_wait_for(account->waits, &link->wait, name, link->hold.tenure);
    const struct ww_turn *behind = ww_timeline_turn(timeline, link->request);
    bool is_unaccepted =
        ww_timeline_turn(timeline, link->wait.turn)->flags & WW_TURN_WAS_UNACCEPTED &&
        link->wait.end <= ww_timeline_turn(timeline, link->wait.turn)->read_at;
    struct ww_sentence sentence = {0};
    const struct ww_goroutine_wait *inside = wait_behind_call(timeline, link);
    if (inside) {
        ww_add_goroutine_wait(&sentence, timeline, inside);
        if (!inside->holder)
            ww_sentence_add(&sentence, ", behind %s", name_ahead(timeline, behind).text);
        return sentence;
    }
    /* A request's own sentence has said that it was queued. */
    bool is_own = account->links.items->request && ww_is_subjects_own(account, link->parent);
    const char *joint = is_own && !is_unaccepted ? "" : " while ";
    if (!is_own || is_unaccepted || link->queue == WW_QUEUED_BEHIND_CALL)
        ww_sentence_add(&sentence, "%s %s", is_own ? "waited" : "had it",
                        is_unaccepted ? "in the accept queue"
                        : is_own      ? "its turn"
                                      : "queued");
    if (link->queue == WW_QUEUED_BEHIND_CALL)
        ww_sentence_add(&sentence,
                        " inside the program, as for a lock or a pool of connections, behind %s",
                        name_ahead(timeline, behind).text);
    else if (link->queue == WW_QUEUED_FOR_LOOP)
        ww_sentence_add(&sentence, "%sits event loop was blocked", joint);
    else
        ww_sentence_add(&sentence, "%sall its workers were busy", joint);
    if (link->queue != WW_QUEUED_BEHIND_CALL && behind && behind->label)
        ww_sentence_add(&sentence, " %s %s", link->queue == WW_QUEUED_FOR_LOOP ? "by" : "with",
                        ww_say_label(timeline, behind->label).text);
    return sentence;
}

static struct ww_words home_in_chain(const struct ww_account *account, const struct hop *hop)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    if (ww_either_is_in_container(timeline, hop->thread, hop->wait->thread))
        return ww_say_home_beside(timeline, hop->thread, hop->wait->thread);
    /* A call names its server's address already. */
    return !hop->wait->turn || ww_home_of(account->waits, hop->thread).cgroup
               ? ww_say_home(account->waits, hop->thread)
               : (struct ww_words){""};
}

static struct ww_sentence say_hop(const struct ww_account *account, const struct hop *hop,
                                  const char *name)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    struct ww_sentence sentence = {0};
    if (hop->queue)
        return ww_say_link(account, hop->queue, name);
    if (hop->stands_for_process)
        ww_sentence_add(&sentence, "%s for %s, held by %s",
                        hop->wait->open ? "still waits" : "waited",
                        ww_say_lock(account->waits, hop->wait).text, name);
    else if (hop->is_to_helper && ww_is_in_libuv_pool(timeline, hop->thread))
        ww_sentence_add(&sentence, "waited for libuv's thread pool");
    else
        return ww_say_wait_for(account->waits, hop->wait, name, hop->tenure);
    return sentence;
}

/* What leads from a hop to what its thread did. */
static const char *joint_after(const struct ww_timeline *timeline, const struct hop *hop)
{
    if (hop->queue)
        return hop->queue->queue == WW_QUEUED_FOR_WORKER ? ": one " : ": it ";
    return hop->is_to_helper && ww_was_busy_before(timeline, hop->thread, hop->wait->start)
               ? ", which was busy with earlier work: it "
               : ", which ";
}

/* `place` follows the last thread's name. */
static void add_chain(struct ww_sentence *sentence, const struct ww_account *account, uint32_t link,
                      bool by_pool, const char *place)
{
    struct chain chain = chain_to(account, link);
    for (size_t i = chain.count; i--;) {
        const struct hop *hop = &chain.hops[i];
        struct ww_words name = by_pool ? ww_say_pool(ww_account_timeline(account), hop->thread)
                                       : name_in_chain(account, &chain, hop->thread);
        name = with_process(ww_account_timeline(account), hop, name);
        strncat(name.text, home_in_chain(account, hop).text,
                sizeof name.text - 1 - strlen(name.text));
        const struct ww_turn *served =
            hop->wait->turn || hop->queue
                ? NULL
                : ww_timeline_turn(ww_account_timeline(account),
                                   ww_request_at(account->waits, hop->thread,
                                                 hop->wait->start + ww_wait_length(hop->wait) / 2));
        if (served && served->label && !by_pool)
            snprintf(name.text + strlen(name.text), sizeof name.text - strlen(name.text),
                     " (serving %.80s)",
                     ww_say_label(ww_account_timeline(account), served->label).text);
        if (i == 0)
            strncat(name.text, place, sizeof name.text - 1 - strlen(name.text));
        if (chain.skipped && i == 0)
            ww_sentence_add(sentence, "and through %zu more thread%s for %s", chain.skipped,
                            chain.skipped > 1 ? "s" : "", name.text);
        else
            ww_sentence_add(sentence, "%s", say_hop(account, hop, name.text).text);
        ww_sentence_add(sentence, "%s",
                        chain.skipped && i == 1 ? ", "
                        : chain.skipped && !i   ? ", which "
                                                : joint_after(ww_account_timeline(account), hop));
    }
}

void ww_add_chain_words(struct ww_sentence *sentence, const struct ww_account *account,
                        uint32_t link, bool by_pool)
{
    add_chain(sentence, account, link, by_pool, "");
}

struct ww_sentence ww_say_cause(const struct ww_account *account, const struct ww_charge *charge,
                                bool by_pool)
{
    struct ww_sentence sentence = {0};
    add_chain(&sentence, account, charge->link, by_pool,
              ww_say_holders_place(account, charge).text);
    ww_add_charge_words(&sentence, account, charge, by_pool);
    return sentence;
}
