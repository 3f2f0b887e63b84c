/* Makes the labels of turns from their first bytes. A label is a shape, such as "GET /cart", with
 * nothing of the request's own data. The bytes go no further than this folder.
 *
 * All memory is bounded. Without memory a turn has no label. */
#ifndef WW_LIVE_LABELS_LABELER_H
#define WW_LIVE_LABELS_LABELER_H

#include "base/map.h"
#include "live/labels/cache.h"
#include "live/labels/window.h"

enum { WW_LABEL_SIZE = 256, WW_MOST_LABELS = 4096 };

/* What is known of one end of a connection. */
struct ww_conversation {
    uint64_t serial;  /* its statements are kept under this */
    uint8_t protocol; /* once a turn has had a label: its parser's place, plus 1 */
    bool awaits_statement_id;
};

/* The parts of paths that are shown; see paths.c. */
struct ww_routes {
    struct ww_map parts;    /* a set, by the hash of the service and the path up to there */
    struct ww_map branches; /* by the same: how many parts may follow */
    struct ww_cache candidates;
};

struct ww_labeler {
    struct ww_cache conversations, unfinished, statements;
    struct ww_routes routes;
    struct ww_map labels; /* a set, by hash */
    uint64_t serials;
    int64_t renewed_at;
    /* Counts for the caller to take. */
    uint64_t folded;             /* labels that lost detail because there were too many */
    uint64_t unknown_statements; /* executions of a statement whose preparation was not seen */
    char label[WW_LABEL_SIZE];
};

/* Some bytes of a turn, or of its answer. */
struct ww_turn_piece {
    uint64_t connection; /* a key for this end of it */
    uint64_t service;    /* equal for the connections to one server */
    const uint8_t *bytes;
    size_t size;
    size_t offset; /* of these bytes; 0 begins a turn or an answer */
    bool is_answer;
};

void ww_labeler_init(struct ww_labeler *labeler);
void ww_labeler_deinit(struct ww_labeler *labeler);

/* Gives the turn's label if this piece settles it, else NULL. It is printable ASCII, and lasts
 * until the next call. A turn of which a piece is missing gets none. */
const char *ww_labeler_take(struct ww_labeler *labeler, const struct ww_turn_piece *piece);
/* Call it as a connection opens or closes. */
void ww_labeler_forget(struct ww_labeler *labeler, uint64_t connection);
/* Call it now and then. A table of labels or paths that is full starts anew every ten minutes. */
void ww_labeler_renew(struct ww_labeler *labeler, int64_t now);

#endif
