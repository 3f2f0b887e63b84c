#!/bin/sh
# write_licences.sh FOLDER COMPILER OUTPUT writes what the static program's --licences prints.
# FOLDER is that of fetch_libraries.sh.
set -eu
folder=$1 compiler=$2 output=$3
here=$(dirname "$0")

# section TITLE FILE
section() {
    printf '\n======== %s ========\n\n' "$1"
    cat "$2"
}

# One line for each source package: its name, its version, and a package that is built from it.
# shellcheck disable=SC2016 # dpkg's own variables
format='${source:Package} ${source:Version} ${Package}\n'
sources=$(for deb in "$folder"/*.deb; do dpkg-deb -W --showformat "$format" "$deb"; done | sort -u -k1,1)
libgcc=$(dpkg-query -S "$(realpath "$("$compiler" -print-libgcc-file-name)")" | cut -d: -f1)
installed=$(dpkg-query -W -f "$format" "$libgcc" wasi-libc | sort -u -k1,1)

{
    cat "$here/static_notice.txt"
    printf '%s\n' "$sources" "$installed" | while read -r name version _; do
        printf '    %-35s https://snapshot.debian.org/package/%s/\n' "$name=$version" "$name"
    done
    section whywait "$here/../LICENSE"
    echo "$sources" | while read -r name version package; do
        section "$name $version" "$folder/root/usr/share/doc/$package/copyright"
    done
    echo "$installed" | while read -r name version package; do
        section "$name $version" "/usr/share/doc/$package/copyright"
    done
    for licence in LGPL-2.1 LGPL-3 GPL-2 GPL-3 Apache-2.0 CC0-1.0; do
        section "/usr/share/common-licenses/$licence" "/usr/share/common-licenses/$licence"
    done
} >"$output.part"
mv "$output.part" "$output"
