/* What the files behind sentence.h share. */
#ifndef WW_EXPLAIN_WORDING_SENTENCE_PARTS_H
#define WW_EXPLAIN_WORDING_SENTENCE_PARTS_H

#include "explain/wording/sentence.h"

static inline int ww_percent(int64_t part, int64_t whole)
{
    return (int)(100.0 * (double)part / (double)WW_MAX(whole, 1) + 0.5);
}

/* ---- sentence.c ---- */

/* "running", "queueing for a CPU"... */
const char *ww_say_kind_of_cause(const struct ww_charge *charge);

/* ---- wait_sentence.c ---- */

/* The words of ww_say_charge. With `by_pool`, the threads of a pool are not told apart. */
void ww_add_charge_words(struct ww_sentence *sentence, const struct ww_account *account,
                         const struct ww_charge *charge, bool by_pool);
/* "; backup had 1.1 MB in flight", if the charge knows who used the disk. */
void ww_add_disk_user(struct ww_sentence *sentence, const struct ww_account *account,
                      const struct ww_charge *charge);
/* "throttled by cpu.max of /shop/api (20 ms per 100 ms)", for the cgroup with that id. */
void ww_add_throttling(struct ww_sentence *sentence, const struct ww_timeline *timeline,
                       uint32_t id);

/* ---- goroutine_sentence.c ---- */

/* "waited in main.lookup for a Mutex, probably held by main.reload" */
void ww_add_goroutine_wait(struct ww_sentence *sentence, const struct ww_timeline *timeline,
                           const struct ww_goroutine_wait *wait);
/* The same for one that is a stall of its own. */
void ww_add_goroutine_stall(struct ww_sentence *sentence, struct ww_waits *waits,
                            const struct ww_wait *stall);

/* ---- mechanism_sentence.c ---- */

/* " (from fetch_blob)", for a thread that sleeps while another waits for it in the kernel. The
 * function that sleeps is often a helper, whose name says little. */
void ww_add_sleepers_caller(struct ww_sentence *sentence, const struct ww_account *account,
                            const struct ww_charge *charge);
/* "waited in flush_log for the limit on dirty pages to write /srv/log". */
void ww_add_mechanism_wait(struct ww_sentence *sentence, struct ww_waits *waits,
                           const struct ww_wait *wait);
/* ", held by backup", for a wait that is followed to that thread. */
void ww_add_mechanism_thread(struct ww_sentence *sentence, enum ww_mechanism mechanism,
                             enum ww_tenure tenure, const char *name);
/* " in switch_links", if the charge is of a thread that holds one of the kernel's locks and its own
 * words do not say where that is. Otherwise "". */
struct ww_words ww_say_holders_place(const struct ww_account *account,
                                     const struct ww_charge *charge);
/* "; backup held the mmap_lock in grow_table", for a sentence that does not tell the chain. */
void ww_add_held_lock(struct ww_sentence *sentence, const struct ww_account *account,
                      const struct ww_charge *charge);
/* A mechanism's wait with "; dumper dirtied most, in dump_table". */
void ww_add_mechanism_charge(struct ww_sentence *sentence, const struct ww_account *account,
                             const struct ww_charge *charge);

/* ---- packet_sentence.c, for a charge of lost packets ---- */

/* ": a firewall rule (netfilter) dropped packets, and TCP retransmitted 2 times" */
void ww_add_packet_loss(struct ww_sentence *sentence, const struct ww_account *account,
                        const struct ww_charge *charge);
const char *ww_advise_on_packet_loss(const struct ww_account *account,
                                     const struct ww_charge *charge);

/* ---- chain_sentence.c ---- */

/* Whether an event loop gave its request's work to the link's thread. */
bool ww_leads_to_helper(const struct ww_account *account, const struct ww_link *link);
/* "waited for a, which waited for b, which ". It adds nothing for link 0. */
void ww_add_chain_words(struct ww_sentence *sentence, const struct ww_account *account,
                        uint32_t link, bool by_pool);

/* ---- advice.c ---- */

/* Whether the last thread of the charge's chain held the GIL or its like. */
bool ww_ends_at_interpreters_lock(const struct ww_account *account, const struct ww_charge *main);

#endif
