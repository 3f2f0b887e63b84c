# shellcheck shell=bash
# Truth: "spool-cleaner" lists /mnt/spool in scan_spool, and holds the folder's inode lock while its FUSE daemon is slow.
# Truth: "mail-writer" waits for that lock to remove a file there.
c_program spoolfs -I/usr/include/fuse3 -lfuse3 <<'C'
#define FUSE_USE_VERSION 31
#include <fuse.h>
static int spool_getattr(const char *path, struct stat *about, struct fuse_file_info *file)
{
    *about = (struct stat){ .st_mode = path[1] ? S_IFREG | 0644 : S_IFDIR | 0755, .st_nlink = 1 };
    return 0;
}
static int spool_readdir(const char *path, void *list, fuse_fill_dir_t add, off_t at, struct fuse_file_info *file, enum fuse_readdir_flags flags)
{
    nap(400);
    return 0;
}
static int spool_unlink(const char *path) { return 0; }
int main(int count, char **words)
{
    return fuse_main(count, words, &((struct fuse_operations){ .getattr = spool_getattr, .readdir = spool_readdir, .unlink = spool_unlink }), NULL);
}
C
c_program spool-cleaner <<'C'
#include <dirent.h>
static void scan_spool(void) { DIR *folder = opendir("/mnt/spool"); readdir(folder); closedir(folder); }
int main(void) { for (;;) { nap(500); scan_spool(); } }
C
c_program mail-writer <<'C'
static void drop_draft(void) { MUST(unlink("/mnt/spool/draft")); }
int main(void) { for (;;) { nap(30); TIMED(drop_draft()); } }
C
observe_guest spoolfs spool-cleaner mail-writer <<'SH'
modprobe fuse || :
mkdir -p /mnt/spool
spoolfs -f /mnt/spool &
until grep -q /mnt/spool /proc/mounts; do sleep 0.2; done
spool-cleaner &
mail-writer &
sleep 1
observe
SH
expect victim=mail-writer ms=250 says='inode lock of /mnt/spool\b' says=spool-cleaner says='FUSE request on /mnt/spool' by_name=spoolfs
