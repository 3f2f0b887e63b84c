# shellcheck shell=bash
# What the scenarios of FUSE and NFS share.

# observe_vault WHEN DELAY < SCRIPT: runs SCRIPT while "thumbnailer" reads from the FUSE mount
# /mnt/vault. Its daemon "vaultfs" calls DELAY in fetch_remote_blob if WHEN holds of `reads`.
observe_vault() {
    c_program vaultfs "-DWHEN=$1" "-DDELAY=$2" -I/usr/include/fuse3 -lfuse3 <<'C'
#define FUSE_USE_VERSION 31
#include <fuse.h>
static void fetch_remote_blob(void) { DELAY; }
static int vault_getattr(const char *path, struct stat *about, struct fuse_file_info *file)
{
    *about = (struct stat){ .st_mode = path[1] ? S_IFREG | 0444 : S_IFDIR | 0555, .st_nlink = 1, .st_size = 4096 };
    return 0;
}
static int vault_read(const char *path, char *bytes, size_t size, off_t at, struct fuse_file_info *file)
{
    static int reads;
    reads++;
    if (WHEN) fetch_remote_blob();
    memset(bytes, 7, size);
    return size;
}
int main(int count, char **words)
{
    return fuse_main(count, words, &((struct fuse_operations){ .getattr = vault_getattr, .read = vault_read }), NULL);
}
C
    c_program thumbnailer <<'C'
static void load_photo(void)
{
    char bytes[4096];
    int fd = MUST(open("/mnt/vault/photo.raw", O_RDONLY));
    MUST(read(fd, bytes, sizeof bytes));
    close(fd);
}
int main(void) { for (;;) { nap(30); TIMED(load_photo()); } }
C
    {
        cat <<'SH'
modprobe fuse || :
mkdir -p /mnt/vault
vaultfs -f -s /mnt/vault &
until grep -q /mnt/vault /proc/mounts; do sleep 0.2; done
thumbnailer &
sleep 1
SH
        cat
    } | observe_guest vaultfs thumbnailer
}

# observe_archive [PROGRAM...] < SCRIPT: runs SCRIPT while four programs use the NFS mount
# /mnt/archive, which the guest's own kernel serves at 127.0.0.2. Each waits in another way.
observe_archive() {
    c_program scan-reader <<'C'
static void load_scan(int fd) { char bytes[4096]; MUST(pread(fd, bytes, sizeof bytes, 0)); }
int main(void)
{
    for (int fd = MUST(open("/mnt/archive/scan", O_RDONLY));; nap(30)) {
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        TIMED(load_scan(fd));
    }
}
C
    c_program ledger-writer <<'C'
static void save_entry(int fd) { MUST(pwrite(fd, "paid\n", 5, 0)); MUST(fsync(fd)); }
int main(void) { for (int fd = MUST(creat("/mnt/archive/ledger", 0600));; nap(30)) TIMED(save_entry(fd)); }
C
    c_program inbox-poller <<'C'
static void look_for_order(void) { access("/mnt/archive/order", F_OK); }
int main(void) { for (;; nap(30)) TIMED(look_for_order()); }
C
    c_program stamp-poller <<'C'
static void look_for_stamp(void) { access("stamp", F_OK); }
int main(void) { for (MUST(chdir("/mnt/archive"));; nap(30)) TIMED(look_for_stamp()); }
C
    {
        cat <<'SH'
modprobe nfsd
modprobe nfsv4
mkdir -p /var/lib/nfs/v4recovery /mnt/archive /etc /run
: > /var/lib/nfs/etab
mount -t nfsd nfsd /proc/fs/nfsd
head -c 4096 /dev/zero > /data/scan
exportfs -i -o rw,async,fsid=0,no_root_squash,no_subtree_check 127.0.0.0/8:/data
rpc.mountd -F -N 2 -N 3 &
echo '-3 +4' > /proc/fs/nfsd/versions
echo 'tcp 2049' > /proc/fs/nfsd/portlist
echo 4 > /proc/fs/nfsd/threads
echo Y > /proc/fs/nfsd/v4_end_grace
mount -t nfs4 -o vers=4.2,addr=127.0.0.2,clientaddr=127.0.0.1,lookupcache=none 127.0.0.2:/ /mnt/archive
for program in scan-reader ledger-writer inbox-poller stamp-poller; do $program & done
sleep 1
SH
        cat
    } | observe_guest scan-reader ledger-writer inbox-poller stamp-poller \
        "$(command -v exportfs)" "$(command -v rpc.mountd)" "$@"
}
