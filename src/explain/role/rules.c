#include "explain/role/rules.h"

#include <stddef.h>

#define AS_ROW(constant, key, kind, confidence, when) {key, when, WW_KIND_##kind, WW_##confidence},
const struct ww_rule_row ww_rules[WW_RULE_COUNT] = {{NULL, NULL, WW_KIND_UNCLASSED, WW_GUESSED},
                                                    WW_RULE_LIST(AS_ROW)};

const char *ww_wait_kind_name(enum ww_wait_kind kind)
{
    static const char *const names[] = {"cpu",       "disk",  "kernel", "lock",    "full",
                                        "stopped",   "call",  "thread", "starved", "span",
                                        "unclassed", "timer", "child",  "idle"};
    return names[kind];
}
