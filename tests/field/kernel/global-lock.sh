# shellcheck shell=bash
# Truth: "net-plumber" takes hundreds of links up or down with one request in switch_all_links, under the kernel's rtnl_lock.
# Truth: "addr-watcher" waits for that lock to list the addresses.
c_program net-plumber <<'C'
#include <linux/rtnetlink.h>
#include <net/if.h>
static void switch_all_links(int fd, int flags)
{
    struct { struct nlmsghdr head; struct ifinfomsg link; struct rtattr key; int group; } request = {
        { sizeof request, RTM_NEWLINK, NLM_F_REQUEST }, { .ifi_flags = flags, .ifi_change = IFF_UP }, { 8, IFLA_GROUP }, 0 };
    MUST(send(fd, &request, sizeof request, 0));
}
int main(void)
{
    int fd = MUST(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE));
    for (int flags = IFF_UP;; flags ^= IFF_UP) { switch_all_links(fd, flags); nap(350); }
}
C
c_program addr-watcher <<'C'
#include <net/if.h>
static void list_addresses(int fd)
{
    struct ifreq found[8];
    MUST(ioctl(fd, SIOCGIFCONF, &(struct ifconf){ sizeof found, { (char *)found } }));
}
int main(void)
{
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    for (;;) { nap(20); TIMED(list_addresses(fd)); }
}
C
observe_guest net-plumber addr-watcher <<'SH'
sysctl -qw net.ipv6.conf.default.disable_ipv6=1
modprobe dummy numdummies=500
# On one CPU the waiter sleeps; on two it would spin for as long as the owner runs.
taskset 1 net-plumber &
taskset 1 addr-watcher &
sleep 1
observe
SH
expect victim=addr-watcher ms=80 by_name=net-plumber says=rtnl says=switch_all_links
