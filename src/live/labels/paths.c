#include "live/labels/paths.h"

#include <stdio.h>

/* A part that found no room, and may yet prove to be a route. */
struct candidate {
    uint64_t first_seen, count; /* the former by the cache's clock */
};

void ww_routes_clear(struct ww_routes *routes)
{
    ww_map_deinit(&routes->parts);
    ww_map_deinit(&routes->branches);
    ww_cache_deinit(&routes->candidates);
}

/* So a flood of made-up paths does not hide the routes that are in real use. */
static bool has_become_frequent(struct ww_routes *routes, uint64_t path)
{
    enum { LEAST_COUNT = 16, ONE_IN = 20 };
    struct ww_cache *candidates = &routes->candidates;
    struct candidate *known = ww_cache_find(candidates, path);
    if (!known && (known = ww_cache_add(candidates, path, sizeof *known)))
        *known = (struct candidate){.first_seen = candidates->clock};
    if (!known || ++known->count < LEAST_COUNT)
        return false;
    bool is_frequent = candidates->clock - known->first_seen < (uint64_t)LEAST_COUNT * ONE_IN;
    ww_cache_remove(candidates, path);
    return is_frequent;
}

/* Whether `path` may be shown, which is `parent` and one more part. */
static bool has_room(struct ww_routes *routes, uint64_t parent, uint64_t path)
{
    enum { MOST_WITH_FREQUENT = 4 * WW_MOST_BRANCHES };
    if (ww_map_get(&routes->parts, path))
        return true;
    uint64_t branches = ww_map_get(&routes->branches, parent);
    if (routes->parts.count >= WW_MOST_PATH_PARTS || branches >= MOST_WITH_FREQUENT ||
        (branches >= WW_MOST_BRANCHES && !has_become_frequent(routes, path)))
        return false;
    return ww_map_put(&routes->branches, parent, branches + 1) &&
           ww_map_put(&routes->parts, path, 1);
}

/* A password can read as a name, so the part before it has to tell. */
static bool announces_secret(const uint8_t *part, size_t size)
{
    static const char words[] =
        " activate activation apikey auth code confirm confirmation credential credentials email"
        " invitation invitations invite invites key keys link login mail otp pass passwd password"
        " passwords pin pw pwd recover reset secret secrets session sessions share signature token"
        " tokens unlock unsubscribe verification verify ";
    size_t start = size;
    while (start && ww_is_letter(part[start - 1]))
        start--;
    return ww_is_among(words, part + start, size - start);
}

static bool is_usual_action(const uint8_t *part, size_t size)
{
    static const char words[] =
        " authorize callback change check confirm create current delete edit forgot list login"
        " logout me new refresh register request resend reset revoke send session signin signout"
        " signup status token update validate verify ";
    return ww_is_among(words, part, size);
}

/* Leaves out the query, the parameters and, in a request to a proxy, the user and the host. */
static struct ww_cursor path_in(struct ww_cursor target, bool *is_cut)
{
    const uint8_t *end = target.at;
    while (end < target.end && *end != '?' && *end != '#' && *end != ';')
        end++;
    *is_cut &= end == target.end;
    target.end = end;
    size_t scheme = ww_span_of_letters(target.at, ww_cursor_left(&target), "");
    if (scheme && ww_cursor_left(&target) > scheme + 3 &&
        memcmp(target.at + scheme, "://", 3) == 0) {
        target.at += scheme + 3;
        while (target.at < target.end && *target.at != '/')
            target.at++;
    }
    return target;
}

void ww_label_path(const struct ww_turn_start *turn, struct ww_cursor method,
                   struct ww_cursor target, bool is_cut)
{
    enum { MOST_PARTS = 10, LONGEST_END = 4 };
    struct ww_cursor path = path_in(target, &is_cut);
    char *label = turn->label;
    size_t used = (size_t)snprintf(label, WW_LABEL_SIZE, "%.*s *", (int)ww_cursor_left(&method),
                                   (const char *)method.at);
    if (path.at == path.end || *path.at != '/')
        return;
    used--;
    uint64_t parent = ww_hash_add(1, turn->service);
    bool follows_announcement = false;
    bool was_folded = false;
    for (unsigned depth = 1; path.at < path.end; depth++) {
        const uint8_t *part = path.at + 1;
        const uint8_t *slash = memchr(part, '/', (size_t)(path.end - part));
        path.at = slash ? slash : path.end;
        size_t size = (size_t)(path.at - part);
        bool is_too_long = depth > MOST_PARTS || used + LONGEST_END >= WW_LABEL_SIZE - 48;
        bool shows = !is_too_long && (slash || !is_cut) && ww_reads_as_name(part, size) &&
                     (!follows_announcement || !size || is_usual_action(part, size));
        uint64_t child = shows ? ww_hash_add(parent, ww_hash_bytes(part, size)) : 0;
        if (shows && size && !has_room(&turn->labeler->routes, parent, child)) {
            shows = false;
            was_folded = true;
        }
        follows_announcement = announces_secret(part, size);
        parent = shows ? child : ww_hash_add(parent, '*');
        label[used++] = '/';
        memcpy(label + used, shows ? part : (const uint8_t *)"*", shows ? size : 1);
        used += shows ? size : 1;
        if (is_too_long)
            break;
    }
    label[used] = 0;
    turn->labeler->folded += was_folded;
}
