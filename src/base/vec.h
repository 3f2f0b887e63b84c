/* Growing arrays. A zeroed one is empty; free `items` to release it. */
#ifndef WW_BASE_VEC_H
#define WW_BASE_VEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define WW_VEC(...) \
    struct { \
        __VA_ARGS__ *items; \
        size_t count, capacity; \
    }

/* Makes room for `wanted` items; false without memory. Arguments are evaluated twice. */
#define WW_VEC_RESERVE(vec, wanted) \
    ((wanted) <= (vec)->capacity || \
     ((vec)->items = ww_vec_grow((vec)->items, &(vec)->capacity, (wanted), sizeof *(vec)->items), \
      (wanted) <= (vec)->capacity))

/* Appends the value; false without memory. */
#define WW_VEC_PUSH(vec, ...) \
    (WW_VEC_RESERVE(vec, (vec)->count + 1) && ((vec)->items[(vec)->count++] = (__VA_ARGS__), true))

/* Appends zeroed items until there is one at `index`; false without memory. */
#define WW_VEC_REACH(vec, index) \
    ((index) < (vec)->count || \
     (WW_VEC_RESERVE(vec, (size_t)(index) + 1) && \
      ww_vec_zero_to((vec)->items, &(vec)->count, (size_t)(index) + 1, sizeof *(vec)->items)))

/* The same, giving the item or NULL. */
#define WW_VEC_AT(vec, index) (WW_VEC_REACH(vec, index) ? &(vec)->items[index] : NULL)

#define WW_VEC_SORT(vec, compare) ww_sort((vec)->items, (vec)->count, sizeof *(vec)->items, compare)

/* How many items of a sorted vector come no later than `*item`. */
#define WW_VEC_RANK(vec, item, compare) \
    ww_rank((vec)->items, (vec)->count, sizeof *(vec)->items, item, compare)

/* -1, 0 or 1, for comparison functions. */
#define WW_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Returns the moved items, or the old ones with `*capacity` unchanged. */
__attribute__((cold)) void *ww_vec_grow(void *items, size_t *capacity, size_t wanted,
                                        size_t item_size);
bool ww_vec_zero_to(void *items, size_t *count, size_t wanted, size_t item_size);
/* qsort that accepts an empty array at NULL. */
void ww_sort(void *items, size_t count, size_t item_size,
             int (*compare)(const void *, const void *));

size_t ww_rank(const void *items, size_t count, size_t item_size, const void *item,
               int (*compare)(const void *, const void *));

#endif
