/* Which processes serve the ports that the user asked about. */
#ifndef WW_TRACE_SERVERS_H
#define WW_TRACE_SERVERS_H

#include "trace/trace.h"

/* Makes a pass to fill the tables' `chosen_ports` and `chosen_servers`. If one of the ports
 * `must_be_served` and none is, the refusal names those that are. */
struct ww_error *ww_find_servers(struct ww_trace *trace, const struct ww_ranges *ports,
                                 bool must_be_served);

#endif
