#include "trace/servers.h"

struct search {
    struct ww_trace *trace;
    const struct ww_ranges *wanted;
    uint64_t served[(UINT16_MAX + 1) / 64]; /* a bit for each port */
};

/* A process serves a port if it listens there, or reads or writes on a connection accepted there.
 * The actor of any other transfer is whoever happened to run. */
static void on_other(void *context, const struct ww_event *event, const struct ww_thread *actor)
{
    struct search *search = context;
    struct ww_tables *tables = &search->trace->tables;
    if (event->kind != WW_EVENT_TRANSFER || !actor || !actor->index || !actor->process)
        return;
    unsigned kind = event->transfer.kind;
    const struct ww_object *socket = ww_object_at(&tables->objects, event->transfer.object);
    if (!socket ||
        !(kind == WW_TRANSFER_LISTENS || (socket->side == WW_SIDE_ACCEPTED &&
                                          (kind == WW_TRANSFER_READ || kind == WW_TRANSFER_WRITE ||
                                           (event->flags & WW_TRANSFER_LISTED)))))
        return;
    const char *colon = socket->local && !socket->identity
                            ? strrchr(ww_names_text(&tables->names, socket->local), ':')
                            : NULL;
    uint16_t port = colon ? (uint16_t)strtoul(colon + 1, NULL, 10) : 0;
    search->served[port / 64] |= (uint64_t)1 << port % 64;
    if (port && ww_ranges_hold(search->wanted, port) &&
        !(ww_map_put(&tables->chosen_ports, port, 1) &&
          ww_map_put(&tables->chosen_servers, actor->process->index + 1, 1)))
        ww_trace_fail(search->trace, ww_error_no_memory());
}

static struct ww_error *refuse(const struct search *search)
{
    enum { MOST_NAMED = 20 };
    char list[MOST_NAMED * sizeof ", 65535"] = "none";
    size_t count = 0;
    size_t used = 0;
    const char *title = ww_trace_title(search->trace);
    if (!(search->trace->facts.recorded & WW_RECORDED_REQUESTS))
        return ww_error_new(WW_ERROR_USAGE,
                            "%s does not say who serves a port; `whywait record` does", title);
    for (unsigned port = 1; port <= UINT16_MAX; port++)
        if ((search->served[port / 64] >> port % 64 & 1) && count++ < MOST_NAMED)
            used += (size_t)snprintf(list + used, sizeof list - used, used ? ", %u" : "%u", port);
    return ww_error_new(WW_ERROR_USAGE, "nothing in %s serves that --port; served are: %s%s", title,
                        list, count > MOST_NAMED ? " and more" : "");
}

struct ww_error *ww_find_servers(struct ww_trace *trace, const struct ww_ranges *ports,
                                 bool must_be_served)
{
    struct search search = {.trace = trace, .wanted = ports};
    WW_TRY(ww_trace_replay(trace, &(struct ww_observer){.context = &search, .other = on_other}));
    return trace->tables.chosen_ports.count || !must_be_served ? NULL : refuse(&search);
}
