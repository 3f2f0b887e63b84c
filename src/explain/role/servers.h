/* The places where well-known servers idle in a way that their primitives misstate. */
#ifndef WW_EXPLAIN_ROLE_SERVERS_H
#define WW_EXPLAIN_ROLE_SERVERS_H

#include <stdbool.h>

/* Whether a mutex that this function takes is a gate, which is kept shut while there is no work. */
bool ww_waits_at_gate(const char *function);
/* Whether a sleep anywhere inside this function awaits news, as a long poll does. */
bool ww_awaits_news(const char *function);

#endif
