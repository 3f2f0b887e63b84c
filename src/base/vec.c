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

struct sorting {
    size_t item_size;
    int (*compare)(const void *, const void *);
    char *spare; /* room for half the items */
};

/* NOLINTNEXTLINE(misc-no-recursion): it halves `count` */
static void merge_sort(const struct sorting *sorting, char *items, size_t count)
{
    size_t size = sorting->item_size;
    if (count < 2)
        return;
    char *right = items + count / 2 * size;
    const char *right_end = items + count * size;
    merge_sort(sorting, items, count / 2);
    merge_sort(sorting, right, count - count / 2);
    if (count > 2 && sorting->compare(right - size, right) <= 0)
        return;
    char *left = memcpy(sorting->spare, items, count / 2 * size);
    const char *left_end = left + count / 2 * size;
    for (; left < left_end && right < right_end; items += size) {
        char **from = sorting->compare(left, right) <= 0 ? &left : &right;
        memcpy(items, *from, size);
        *from += size;
    }
    memcpy(items, left, (size_t)(left_end - left));
}

/* qsort leaves equal items in an order that differs between systems, and reports would too. */
void ww_sort(void *items, size_t count, size_t item_size,
             int (*compare)(const void *, const void *))
{
    if (count < 2)
        return;
    struct sorting sorting = {item_size, compare, malloc(count / 2 * item_size)};
    if (sorting.spare)
        merge_sort(&sorting, items, count);
    else
        qsort(items, count, item_size, compare);
    free(sorting.spare);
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
