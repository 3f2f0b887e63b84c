/* Ruby's strings, symbols and classes, as they lie in another process. */
#ifndef WW_LIVE_RUNTIME_RUBY_OBJECTS_H
#define WW_LIVE_RUNTIME_RUBY_OBJECTS_H

#include "live/runtime/target.h"

enum { WW_RUBY_TEXT = 512 };

enum ww_ruby_type {
    WW_RUBY_CLASS = 2,
    WW_RUBY_MODULE = 3,
    WW_RUBY_STRING = 5,
    WW_RUBY_ARRAY = 7,
    WW_RUBY_DATA = 12,
    WW_RUBY_INTERNAL = 26,
    WW_RUBY_TYPE_BITS = 31,
};

struct ww_ruby_objects {
    const struct ww_target *target;
    uint32_t version; /* 301 for 3.1 */
    /* These are searched for, and stay 0 if they are not found. */
    uint64_t symbols;        /* where the array of all symbols' names is kept */
    uint64_t class_name_key; /* in 3.1 an instance variable's ID, and later a word's index */
};

/* `near` is the address of any variable of Ruby's. Only for use while attaching. */
void ww_ruby_find_names(struct ww_ruby_objects *objects, uint64_t near);

/* 0 unless it is an array that long. */
uint64_t ww_ruby_element(const struct ww_ruby_objects *objects, uint64_t array, uint64_t index);
bool ww_ruby_string(const struct ww_ruby_objects *objects, uint64_t string,
                    char text[WW_RUBY_TEXT]);
bool ww_ruby_symbol(const struct ww_ruby_objects *objects, uint64_t id, char text[WW_RUBY_TEXT]);
/* What goes before the name of a method of this class: "Cart#" or "Cart.", or nothing if it is
 * Object or has no name. */
void ww_ruby_method_prefix(const struct ww_ruby_objects *objects, uint64_t owner,
                           char text[WW_RUBY_TEXT + 1]);

#endif
