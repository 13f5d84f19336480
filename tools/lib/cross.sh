# shellcheck shell=bash
# Cross-builds for aarch64, against Debian's arm64 packages, unpacked in the cache. Needs apt.sh and build.sh.

sysroot=$cache/arm64
arm64_guest=$cache/arm64-guest

# unpack_arm64 DIRECTORY PACKAGE...
unpack_arm64() {
    local deb link release
    [[ ! -f $1/packages || $(<"$1/packages") != "${*:2}" ]] || return 0
    release=$(debian_source CODENAME) || exit
    say "unpacking arm64 packages into $1"
    rm -rf "$1"
    (umask 022 && apt_fetch "$release" arm64 /dev/null "$1/debs" "${@:2}") || return
    for deb in "$1"/debs/*.deb; do
        dpkg -x "$deb" "$1" || return
    done
    rm -r "$1/debs"
    # An absolute link would lead to this machine's own files.
    find "$1" -lname '/*' -print0 | while IFS= read -rd '' link; do
        ln -sfn "$1$(readlink "$link")" "$link"
    done
    printf '%s\n' "${*:2}" >"$1/packages"
}

# build_aarch64 [MESON-OPTION...]
build_aarch64() {
    local libraries
    mapfile -t libraries < <(group_packages build unit | tr ' ' '\n' | grep -e '-dev$')
    unpack_arm64 "$sysroot" "${libraries[@]}" || return
    [[ -e $sysroot/sysroot.ini ]] || printf "[constants]\nsysroot = '%s'\n" "$sysroot" >"$sysroot/sysroot.ini"
    build aarch64 --cross-file "$sysroot/sysroot.ini" --cross-file "$checkout/packaging/aarch64.ini" "$@"
}

fetch_arm64_guest() {
    unpack_arm64 "$arm64_guest" linux-image-cloud-arm64 busybox-static
}
