# shellcheck shell=bash
# Truth: "thumbnailer" has hung since before the recording on the FUSE mount /mnt/vault, whose daemon "vaultfs" never answers.
c_program vaultfs -I/usr/include/fuse3 -lfuse3 <<'C'
#define FUSE_USE_VERSION 31
#include <fuse.h>
static void fetch_remote_blob(void) { pause(); }
static int vault_getattr(const char *path, struct stat *about, struct fuse_file_info *file)
{
    *about = (struct stat){ .st_mode = path[1] ? S_IFREG | 0444 : S_IFDIR | 0555, .st_nlink = 1, .st_size = 4096 };
    return 0;
}
static int vault_read(const char *path, char *bytes, size_t size, off_t at, struct fuse_file_info *file)
{
    static int reads;
    if (++reads == 3) fetch_remote_blob();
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
observe_guest vaultfs thumbnailer <<'SH'
modprobe fuse || :
mkdir -p /mnt/vault
vaultfs -f -s /mnt/vault &
until grep -q /mnt/vault /proc/mounts; do sleep 0.2; done
thumbnailer &
sleep 1
observe
whywait dump -p $!
SH
expect victim=thumbnailer open=True says=fuse says=/mnt/vault says=vaultfs
