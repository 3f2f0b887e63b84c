#include "live/labels/labeler.h"

#include "live/labels/paths.h"
#include "live/labels/protocol.h"

#include <stdio.h>

/* The first that does not refuse a turn decides. MySQL has the weakest signature. */
static ww_protocol_parser *const parsers[] = {ww_parse_http,  ww_parse_postgres,  ww_parse_fastcgi,
                                              ww_parse_redis, ww_parse_memcached, ww_parse_mysql};

struct unfinished {
    size_t size;
    bool is_answer;
    uint8_t bytes[WW_TURN_WINDOW];
};

void ww_labeler_init(struct ww_labeler *labeler)
{
    *labeler = (struct ww_labeler){.conversations.capacity = 1 << 14,
                                   .unfinished.capacity = 1 << 9,
                                   .statements.capacity = 1 << 14,
                                   .routes.candidates.capacity = 1 << 9};
}

void ww_labeler_deinit(struct ww_labeler *labeler)
{
    ww_cache_deinit(&labeler->conversations);
    ww_cache_deinit(&labeler->unfinished);
    ww_cache_deinit(&labeler->statements);
    ww_routes_clear(&labeler->routes);
    ww_map_deinit(&labeler->labels);
}

void ww_labeler_forget(struct ww_labeler *labeler, uint64_t connection)
{
    ww_cache_remove(&labeler->conversations, connection);
    ww_cache_remove(&labeler->unfinished, connection);
}

void ww_labeler_renew(struct ww_labeler *labeler, int64_t now)
{
    static const int64_t PERIOD_NS = 600000000000;
    if (labeler->renewed_at && now - labeler->renewed_at < PERIOD_NS)
        return;
    if (labeler->renewed_at && labeler->labels.count >= WW_MOST_LABELS)
        ww_map_deinit(&labeler->labels);
    if (labeler->renewed_at && labeler->routes.parts.count >= WW_MOST_PATH_PARTS)
        ww_routes_clear(&labeler->routes);
    labeler->renewed_at = now;
}

static struct ww_conversation *conversation_of(struct ww_labeler *labeler, uint64_t connection)
{
    struct ww_conversation *known = ww_cache_find(&labeler->conversations, connection);
    if (!known && (known = ww_cache_add(&labeler->conversations, connection, sizeof *known)))
        *known = (struct ww_conversation){.serial = ++labeler->serials};
    return known;
}

/* A connection keeps its protocol, so a body or a stream is never read as another one's request. */
static enum ww_parsing parse(const struct ww_turn_start *turn)
{
    struct ww_conversation *conversation = turn->conversation;
    conversation->awaits_statement_id = false;
    if (conversation->protocol)
        return parsers[conversation->protocol - 1](turn);
    for (size_t i = 0; i < WW_LENGTH(parsers); i++) {
        enum ww_parsing verdict = parsers[i](turn);
        if (verdict == WW_PARSED && *turn->label)
            conversation->protocol = (uint8_t)(i + 1);
        if (verdict != WW_OTHER_PROTOCOL)
            return verdict;
    }
    return WW_OTHER_PROTOCOL;
}

/* Past the most labels, a new one keeps only its first word, which is one of a fixed list. */
static const char *admit(struct ww_labeler *labeler)
{
    char *label = labeler->label;
    uint64_t hash = ww_hash_text(label);
    if (ww_map_get(&labeler->labels, hash) ||
        (labeler->labels.count < WW_MOST_LABELS && ww_map_put(&labeler->labels, hash, 1)))
        return label;
    char *rest = label + strcspn(label, " ");
    bool is_path = strncmp(rest, " /", 2) == 0;
    rest = label + ww_span_of_letters((const uint8_t *)label, (size_t)(rest - label), "_.");
    if (*rest) {
        snprintf(rest, WW_LABEL_SIZE - (size_t)(rest - label), is_path ? " /*" : " ...");
        labeler->folded++;
    }
    return label;
}

const char *ww_labeler_take(struct ww_labeler *labeler, const struct ww_turn_piece *piece)
{
    struct unfinished *start = ww_cache_find(&labeler->unfinished, piece->connection);
    struct ww_conversation *conversation = conversation_of(labeler, piece->connection);
    bool follows = start && start->size == piece->offset && start->is_answer == piece->is_answer;
    if (!conversation || !piece->size || (piece->offset && !follows)) {
        ww_cache_remove(&labeler->unfinished, piece->connection);
        return NULL;
    }
    size_t size = WW_MIN(piece->size, WW_TURN_WINDOW - piece->offset);
    if (follows) {
        memcpy(start->bytes + start->size, piece->bytes, size);
        size = start->size += size;
    }
    struct ww_turn_start turn = {follows ? start->bytes : piece->bytes,
                                 size,
                                 size == WW_TURN_WINDOW,
                                 piece->service,
                                 labeler,
                                 conversation,
                                 labeler->label};
    *labeler->label = 0;
    enum ww_parsing verdict = piece->is_answer ? ww_parse_mysql_answer(&turn) : parse(&turn);
    if (verdict != WW_NEEDS_MORE || turn.is_full) {
        if (start)
            ww_cache_remove(&labeler->unfinished, piece->connection);
        return verdict == WW_PARSED && *labeler->label ? admit(labeler) : NULL;
    }
    if (!follows &&
        (start = ww_cache_add(&labeler->unfinished, piece->connection, sizeof *start))) {
        start->size = size;
        start->is_answer = piece->is_answer;
        memcpy(start->bytes, piece->bytes, size);
    }
    return NULL;
}
