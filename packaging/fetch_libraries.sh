#!/bin/sh
# fetch_libraries.sh ARCH FOLDER PACKAGE... unpacks Debian's packages for ARCH into FOLDER/root.
# They come from this machine's release and mirror, but apt's state is in FOLDER: nothing is
# installed, and root is not needed. A later call fetches only what Debian has updated since.
set -eu
arch=$1
mkdir -p "$2/lists/partial" "$2/archives/partial"
cd "$2"
shift 2

# shellcheck disable=SC2016 # apt's own variables
apt-get indextargets --format '$(REPO_URI) $(RELEASE) main' 'Origin: Debian' 'Component: main' |
    grep -v -e -backports | sort -u |
    sed 's|^|deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] |' >sources.list
[ -s sources.list ] || { echo "$0: apt knows no Debian mirror; run apt-get update" >&2; exit 1; }
cat >apt.conf <<CONF
Dir::Etc::SourceList "$PWD/sources.list";
Dir::Etc::SourceParts "-";
Dir::State::Lists "$PWD/lists";
Dir::State::status "/dev/null";
Dir::Cache "$PWD";
#clear APT::Update;
#clear APT::Architectures;
APT::Architecture "$arch";
APT::Architectures { "$arch"; };
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
CONF
apt-get -c apt.conf -qq --error-on=any update
wanted=$(apt-cache -c apt.conf show --no-all-versions "$@" | grep -E '^(Package|Version):')
[ "$(cat unpacked 2>/dev/null)" != "$wanted" ] || exit 0

echo "dev: fetching Debian's libraries for $arch" >&2
rm -rf unpacked root ./*.deb
apt-get -c apt.conf -qq download "$@"
mkdir root
# The files get the present time, so that what was built from older ones is built again.
for deb in *.deb; do dpkg-deb --fsys-tarfile "$deb" | tar -xm -C root --exclude '*.so' --exclude '*.so.*'; done
echo "$wanted" >unpacked
