#!/bin/bash
# make_root.sh IMAGE WHYWAIT: a root file system with the scenarios' programs and whywait's libraries,
# from the installed packages. Of this machine's own settings it has only the ids of the servers' users.
set -eu
root=$(mktemp -d "$1.XXXXXX")
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
mkdir -p "$root"/{usr/{bin,sbin,lib,lib64},etc,proc,sys,dev,tmp,run,var/log,var/lib/nginx,out,in}
ln -s usr/{bin,sbin,lib,lib64} "$root"

mapfile -t wanted < <(sed '/^# From here on/,$d; /^#/d' scripts/packages/field)
apt-cache depends --recurse --installed --important "${wanted[@]}" bash dash coreutils findutils \
    grep gzip libc-bin mawk sed tar util-linux | grep '^[a-z]' | xargs dpkg -L 2>/dev/null |
    sed -E 's,^/(bin|sbin|lib|lib64)/,/usr/\1/,' | grep -E '^/(usr|etc)/' |
    grep -vE '^/usr/(include|share/(doc|man|locale))/|/bitcode/|lib(LLVM|z3)|\.a$' >"$root/list"
find /usr/lib/python3* -name '*.pyc' -o -name __pycache__ >>"$root/list"
find /etc/php /usr/lib/jvm -type l -o -name '*.ini' -o -name '*.jsa' >>"$root/list"
sort -u "$root/list" | tar c --no-recursion --ignore-failed-read -T - 2>/dev/null | tar x -C "$root"
rm "$root/list"
ldd "$2" | grep -o '/[^ ]*' | xargs cp -nL --parents -t "$root/usr"
for program in awk java; do ln -sf "$(realpath "/usr/bin/$program")" "$root/usr/bin/$program"; done
getent passwd root nobody postgres mysql mosquitto www-data >"$root/etc/passwd"
getent group root nogroup postgres mysql mosquitto www-data >"$root/etc/group"
echo '127.0.0.1 localhost guest' >"$root/etc/hosts"

megabytes=$(($(du -sm "$root" | cut -f1) / 128 * 128 + 384))
/usr/sbin/mke2fs -q -F -t ext4 -O ^has_journal -b 4096 -d "$root" "$1.new" "${megabytes}M"
mv "$1.new" "$1"
