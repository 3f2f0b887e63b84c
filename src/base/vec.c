#include "base/vec.h"

#include <stdint.h>
#include <string.h>

void *ww_vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = *capacity + *capacity / 2 + 4;
    if (grown < wanted)
        grown = wanted;
    void *moved = grown <= SIZE_MAX / 2 / item_size ? realloc(items, grown * item_size) : NULL;
    if (!moved)
        return items;
    *capacity = grown;
    return moved;
}

bool ww_vec_zero_to(void *items, size_t *count, size_t wanted, size_t item_size)
{
    memset((char *)items + *count * item_size, 0, (wanted - *count) * item_size);
    *count = wanted;
    return true;
}

void ww_sort(void *items, size_t count, size_t item_size,
             int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, compare);
}

size_t ww_rank(const void *items, size_t count, size_t item_size, const void *item,
               int (*compare)(const void *, const void *))
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare((const char *)items + middle * item_size, item) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
