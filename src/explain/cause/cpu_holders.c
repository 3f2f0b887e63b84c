#include "explain/cause/cpu_holders.h"

static int most_first(const void *left, const void *right)
{
    const struct ww_cpu_holders *a = left;
    const struct ww_cpu_holders *b = right;
    return a->ns != b->ns ? WW_COMPARE(b->ns, a->ns) : WW_COMPARE(a->first, b->first);
}

size_t ww_find_cpu_holders(const struct ww_account *account,
                           struct ww_cpu_holders pools[WW_MOST_HOLDING_POOLS])
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    uint64_t keys[WW_MOST_HOLDING_POOLS];
    size_t count = 0;
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        if (ww_charge_verdict(account, charge) != WW_VERDICT_CONTENTION)
            continue;
        size_t at = 0;
        uint64_t key = ww_pool_of(account, charge->by);
        while (at < count && keys[at] != key)
            at++;
        if (at == WW_MOST_HOLDING_POOLS)
            continue;
        keys[at] = key;
        if (at == count)
            pools[count++] = (struct ww_cpu_holders){charge->by, false, true, 0};
        pools[at].several |= pools[at].first != charge->by;
        pools[at].one_name &=
            ww_timeline_name(timeline, charge->by) == ww_timeline_name(timeline, pools[at].first);
        pools[at].ns += charge->ns;
    }
    ww_sort(pools, count, sizeof *pools, most_first);
    return count;
}

uint32_t ww_contention_leader(const struct ww_account *account)
{
    struct ww_cpu_holders pools[WW_MOST_HOLDING_POOLS];
    return ww_find_cpu_holders(account, pools) ? pools->first : 0;
}

double ww_contention_idle_cpus(const struct ww_account *account, const struct ww_finding *finding)
{
    const struct ww_charge *main = finding->main;
    bool is_one_wait = ww_account_total(account) == ww_window_length(account->window);
    return ww_timeline_idle_cpus(
        ww_account_timeline(account),
        is_one_wait ? account->window
                    : (struct ww_window){main->longest_start, main->longest_start + main->longest});
}
