/* Puts an account's charges in order. One wait on a crowded CPU has thousands, and they are large,
 * so their lengths are sorted by radix and each charge is moved once. */
#include "explain/cause/walk.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, FEW = 32 };

struct ww_charge_rank {
    uint64_t ns;
    size_t index;
};

static int longest_first(const void *left, const void *right)
{
    const struct ww_charge *a = left;
    const struct ww_charge *b = right;
    return a->ns != b->ns ? WW_COMPARE(b->ns, a->ns)
                          : WW_COMPARE(a->longest_start, b->longest_start);
}

/* The highest digit comes first, and equal ones keep their order. */
static void sort_by_digit(const struct ww_charge_rank *from, struct ww_charge_rank *to,
                          size_t count, unsigned shift)
{
    size_t places[DIGITS] = {0};
    for (size_t i = 0; i < count; i++)
        places[(from[i].ns >> shift) % DIGITS]++;
    for (size_t digit = DIGITS, next = 0; digit--;) {
        size_t size = places[digit];
        places[digit] = next;
        next += size;
    }
    for (size_t i = 0; i < count; i++)
        to[places[(from[i].ns >> shift) % DIGITS]++] = from[i];
}

/* `ranks` has room for twice `count`. Returns the half that has the result. */
static const struct ww_charge_rank *rank_by_length(const struct ww_charge *charges, size_t count,
                                                   struct ww_charge_rank *ranks)
{
    struct ww_charge_rank *spare = ranks + count;
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        ranks[i] = (struct ww_charge_rank){(uint64_t)charges[i].ns, i};
        bits |= ranks[i].ns;
    }
    for (unsigned shift = 0; bits; shift += DIGIT_BITS, bits >>= DIGIT_BITS) {
        struct ww_charge_rank *sorted = spare;
        sort_by_digit(ranks, sorted, count, shift);
        spare = ranks;
        ranks = sorted;
    }
    return ranks;
}

bool ww_sort_charges(struct ww_account *account)
{
    size_t count = account->charges.count;
    if (count <= FEW) {
        WW_VEC_SORT(&account->charges, longest_first);
        return true;
    }
    if (!WW_VEC_RESERVE(&account->ranks, 2 * count) ||
        !WW_VEC_RESERVE(&account->spare_charges, count))
        return false;
    const struct ww_charge_rank *ranks =
        rank_by_length(account->charges.items, count, account->ranks.items);
    struct ww_charges sorted = account->spare_charges;
    sorted.count = count;
    for (size_t i = 0, first = 0; i < count; i++) {
        sorted.items[i] = account->charges.items[ranks[i].index];
        if (i + 1 < count && ranks[i + 1].ns == ranks[i].ns)
            continue;
        if (i > first)
            ww_sort(sorted.items + first, i + 1 - first, sizeof *sorted.items, longest_first);
        first = i + 1;
    }
    account->spare_charges = account->charges;
    account->charges = sorted;
    return true;
}
