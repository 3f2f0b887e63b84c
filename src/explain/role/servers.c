#include "explain/role/servers.h"

#include "base/error.h"
#include "base/text.h"

bool ww_waits_at_gate(const char *function)
{
    /* Redis and Valkey stop their IO threads so. */
    return ww_starts_with(function, "IOThreadMain");
}

bool ww_awaits_news(const char *function)
{
    static const char *const starts[] = {
        /* Each driver's monitor, change streams and followers of the oplog. */
        "mongo::repl::(anonymous namespace)::appendReplicationInfo",
        "mongo::insert_listener::waitForInserts",
        "mongo::WaitForMajorityService",
    };
    for (size_t i = 0; i < WW_LENGTH(starts); i++)
        if (ww_starts_with(function, starts[i]))
            return true;
    return false;
}
