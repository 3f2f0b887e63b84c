/* Making and passing on errors. */
#ifndef WW_BASE_ERROR_H
#define WW_BASE_ERROR_H

#include <whywait.h>

#define WW_PRINTF(format_at, first) __attribute__((format(__printf__, format_at, first)))
#define WW_NEVER_NULL __attribute__((returns_nonnull))
#define WW_HOT static inline __attribute__((always_inline))
/* For a rare case that a frequent function ends with, which then has no registers to save. */
#define WW_COLD static __attribute__((noinline))
#define WW_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define WW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WW_MAX(a, b) ((a) > (b) ? (a) : (b))
#define WW_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Returns from the calling function if `call` fails. */
#define WW_TRY(call) \
    do { \
        struct ww_error *failure_ = (call); \
        if (failure_) \
            return failure_; \
    } while (0)

/* Control characters and bad UTF-8 in the message are escaped, so it may quote a trace. */
WW_NEVER_NULL WW_PRINTF(2, 3) struct ww_error *ww_error_new(enum ww_error_code code,
                                                            const char *format, ...);
/* A WW_ERROR_INPUT at a byte offset of the file. */
WW_NEVER_NULL WW_PRINTF(2, 3) struct ww_error *ww_error_at(uint64_t offset, const char *format,
                                                           ...);
/* A WW_ERROR_SYSTEM with errno's text appended. */
WW_NEVER_NULL WW_PRINTF(1, 2) struct ww_error *ww_error_errno(const char *format, ...);
WW_NEVER_NULL struct ww_error *ww_error_no_memory(void);
WW_NEVER_NULL struct ww_error *ww_error_stopped(void);

/* Puts "place: " before the message. Consumes `error`; NULL stays NULL. */
struct ww_error *ww_error_within(const char *place, struct ww_error *error);
/* Sets what ww_error_better_report gives, which must be a constant. Returns `error`. */
struct ww_error *ww_error_suggest(struct ww_error *error, const char *report);
/* Keeps the first error in `*slot` and drops later ones. */
void ww_error_keep(struct ww_error **slot, struct ww_error *error);
/* Moves the error out of `*slot`. */
struct ww_error *ww_error_take(struct ww_error **slot);
/* Drops an error that only says that somebody stopped early. */
struct ww_error *ww_error_unless_stopped(struct ww_error *error);

#endif
