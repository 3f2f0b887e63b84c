/* Puts an account's charges in order. One wait on a crowded CPU has thousands, and they are large,
 * so their lengths are sorted by radix and each charge is moved once. */
#include "explain/cause/walk.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, FEW = 32 };

struct rank {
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
static void sort_by_digit(const struct rank *from, struct rank *to, size_t count, unsigned shift)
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
static struct rank *rank_by_length(const struct ww_charge *charges, size_t count,
                                   struct rank *ranks)
{
    struct rank *spare = ranks + count;
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        ranks[i] = (struct rank){(uint64_t)charges[i].ns, i};
        bits |= ranks[i].ns;
    }
    for (unsigned shift = 0; bits; shift += DIGIT_BITS, bits >>= DIGIT_BITS) {
        struct rank *sorted = spare;
        sort_by_digit(ranks, sorted, count, shift);
        spare = ranks;
        ranks = sorted;
    }
    return ranks;
}

/* Follows each cycle of the order, so that no second array is needed. */
static void move_to_ranks(struct ww_charge *charges, size_t count, struct rank *ranks)
{
    for (size_t first = 0; first < count; first++) {
        if (ranks[first].index == first)
            continue;
        struct ww_charge displaced = charges[first];
        for (size_t at = first, from; ranks[at].index != at; at = from) {
            from = ranks[at].index;
            charges[at] = from == first ? displaced : charges[from];
            ranks[at].index = at;
        }
    }
}

bool ww_sort_charges(struct ww_account *account)
{
    struct ww_charge *charges = account->charges.items;
    size_t count = account->charges.count;
    if (count <= FEW) {
        WW_VEC_SORT(&account->charges, longest_first);
        return true;
    }
    struct rank *ranks = malloc(2 * count * sizeof *ranks);
    if (!ranks)
        return false;
    move_to_ranks(charges, count, rank_by_length(charges, count, ranks));
    free(ranks);
    for (size_t first = 0, after = 1; after <= count; after++) {
        if (after < count && charges[after].ns == charges[first].ns)
            continue;
        ww_sort(charges + first, after - first, sizeof *charges, longest_first);
        first = after;
    }
    return true;
}
