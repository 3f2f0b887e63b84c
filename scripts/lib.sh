# shellcheck shell=sh
# What the scripts share. They run from the project's root.

# Installs those of the named Debian packages that are missing, and says which.
need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "dev: this is not Debian; make sure of the equivalents of: $*" >&2
        return
    fi
    missing=
    for package; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "dev: installing$missing" >&2
    as_root=
    [ "$(id -u)" = 0 ] || as_root=sudo
    $as_root apt-get update -qq
    # shellcheck disable=SC2086 # a list of words
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends $missing >/dev/null
}

# Installs the packages that scripts/packages/GROUP lists.
need_group() {
    # shellcheck disable=SC2046 # a list of words
    need_packages $(sed 's/#.*//' "scripts/packages/$1")
}

# Installs the JavaScript development tools that package-lock.json names.
need_node_modules() {
    command -v npm >/dev/null || need_packages nodejs npm
    if [ ! -d node_modules ] || [ -n "$(find package-lock.json -newer node_modules)" ]; then
        echo "dev: installing the packages of package-lock.json" >&2
        npm ci --no-audit --no-fund --loglevel=error
    fi
}

# build_in FOLDER [CMAKE_OPTION...] configures and builds, and is quiet unless that fails.
build_in() {
    folder=$1
    shift
    mkdir -p "$folder"
    [ ! -f /etc/debian_version ] || set -- -DWHYWAIT_STATIC_ARCHIVE=ON "$@"
    if ! { cmake -S . -B "$folder" -G Ninja -DWHYWAIT_WERROR=ON "$@" && cmake --build "$folder"; } >"$folder/build.log" 2>&1; then
        grep -v -E '^(\[[0-9/]+\] |-- |/usr/bin/c|ccache )' "$folder/build.log" >&2
        return 1
    fi
}

# need_conda NAME PACKAGE... installs what Debian lacks from conda-forge, into $conda_prefix.
need_conda() {
    conda_prefix=${XDG_CACHE_HOME:-$HOME/.cache}/whywait/$1
    shift
    [ "$(cat "$conda_prefix/packages" 2>/dev/null)" != "$*" ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "dev: install micromamba, which fetches $* from conda-forge" >&2
        return 1
    fi
    echo "dev: installing $* from conda-forge" >&2
    rm -rf "$conda_prefix"
    CONDA_OVERRIDE_WIN=10 micromamba create -q -y -p "$conda_prefix" -c conda-forge "$@" >/dev/null
    echo "$*" >"$conda_prefix/packages"
}

# Builds whywait.exe in build/windows and its zip, whose path is then in $windows_zip.
build_windows() {
    need_group build
    need_group windows
    need_conda windows --platform win-64 libarchive zstd zlib lz4-c expat libsqlite libiconv
    build_in build/windows --toolchain cmake/mingw.cmake -DWHYWAIT_STATIC_ARCHIVE=OFF \
        -DWHYWAIT_WINDOWS_LIBRARIES="$conda_prefix/Library"
    # shellcheck disable=SC2034 # for the caller
    windows_zip=$(python3 -B packaging/make_windows_zip.py build/windows "$conda_prefix")
}

# build_static amd64|arm64 builds the static program, whose path is then in $static_program.
build_static() {
    case $1 in
    amd64) processor=x86_64 ;;
    arm64) processor=aarch64 ;;
    *)
        echo "dev: the static program is for amd64 or arm64, not $1" >&2
        return 1
        ;;
    esac
    need_group build
    # CMake's check of a cross compiler links against a shared C library, which the sysroot lacks.
    [ "$1" = "$(dpkg --print-architecture)" ] ||
        need_packages "gcc-$(echo "$processor" | tr _ -)-linux-gnu" "libc6-dev-$1-cross"
    static=build/static-$1
    # shellcheck disable=SC2046 # a list of words
    packaging/fetch_libraries.sh "$1" "$static/debian" $(sed 's/#.*//' scripts/packages/static)
    build_in "$static" -DWHYWAIT_STATIC=ON -DWHYWAIT_STATIC_ARCHIVE=OFF \
        -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$processor" \
        -DCMAKE_C_COMPILER="$processor-linux-gnu-gcc" -DCMAKE_SYSROOT="$PWD/$static/debian/root"
    # shellcheck disable=SC2034 # for the caller
    static_program=$static/whywait
}
