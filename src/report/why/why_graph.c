/* `why` as the wait-for graph, in Graphviz's language. */
#include "report/why/why.h"

static bool add_edge(struct ww_why *why, struct ww_why_edge edge)
{
    uint64_t key = (uint64_t)edge.from << 32 | (uint64_t)edge.to << 4 | (uint64_t)(edge.cause + 1);
    uint64_t index = ww_map_get(&why->edge_indices, key);
    if (index)
        why->edges.items[index - 1].ns += edge.ns;
    return index || (WW_VEC_PUSH(&why->edges, edge) &&
                     ww_map_put(&why->edge_indices, key, why->edges.count));
}

struct ww_error *ww_why_add_to_graph(struct ww_why *why)
{
    const struct ww_account *account = &why->explainer.account;
    const struct ww_link *links = account->links.items;
    bool ok = true;
    for (size_t i = 1; i < account->links.count; i++)
        ok &= add_edge(why, (struct ww_why_edge){links[links[i].parent].thread, links[i].thread,
                                                 WW_NONE, links[i].ns});
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        ok &= add_edge(why, (struct ww_why_edge){links[charge->link].thread, charge->by,
                                                 charge->cause, charge->ns});
    }
    return ok ? NULL : ww_error_no_memory();
}

static void write_node(const struct ww_why *why, struct ww_map *written, uint32_t thread)
{
    struct ww_out *out = why->job->out;
    struct ww_words label =
        ww_say_thread_fully(&why->explainer.timeline, thread, why->explainer.timeline.window.end);
    if (ww_map_get(written, thread))
        return;
    ww_map_put(written, thread, 1); /* without memory the node is repeated, which does no harm */
    ww_out_printf(out, "  t%u [label=\"", thread);
    for (const char *at = label.text; *at; at++) {
        ww_out_text(out, *at == '"' || *at == '\\' ? "\\" : "");
        ww_out_char(out, *at);
        ww_out_text(out, *at == '&' ? "amp;" : "");
    }
    ww_out_text(out, "\"];\n");
}

void ww_why_write_graph(const struct ww_why *why)
{
    struct ww_out *out = why->job->out;
    struct ww_map written = {0};
    int64_t longest = 1;
    for (size_t i = 0; i < why->edges.count; i++)
        longest = WW_MAX(longest, why->edges.items[i].ns);
    ww_out_text(out, "digraph why {\n  rankdir=LR;\n  node [shape=box];\n");
    for (size_t i = 0; i < why->edges.count; i++) {
        const struct ww_why_edge *edge = &why->edges.items[i];
        const char *cause = edge->cause == WW_NONE ? "waited for" : ww_cause_name(edge->cause);
        write_node(why, &written, edge->from);
        if (edge->to) {
            write_node(why, &written, edge->to);
            ww_out_printf(out, "  t%u -> t%u [label=\"%s ", edge->from, edge->to, cause);
        } else {
            ww_out_printf(out, "  c%zu [label=\"%s\", shape=ellipse];\n  t%u -> c%zu [label=\"", i,
                          cause, edge->from, i);
        }
        ww_out_printf(out, "%s\", penwidth=%d];\n", ww_say_duration(edge->ns).text,
                      1 + (int)(4 * (double)edge->ns / (double)longest));
    }
    ww_out_text(out, "}\n");
    ww_map_deinit(&written);
}
