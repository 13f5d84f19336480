# shellcheck shell=bash
# Fetches the kernel that tests/testnet/guest.py boots. It is unpacked, and not installed.

guest_dir=$cache/guest-kernel

# What shows it to the test network. Where it cannot be had, the tests that need it are skipped.
guest_options=()

fetch_guest_kernel() {
    local package
    if [[ ! -d $guest_dir/boot ]]; then
        package=$(apt-cache depends linux-image-amd64 2>/dev/null | awk '/Depends/ { print $2; exit }')
        [[ $package ]] || return 0
        say "unpacking $package into $guest_dir (about 400 MB)"
        rm -rf "$guest_dir" "$guest_dir.new"
        (umask 022 && mkdir -p "$guest_dir.new" && cd "$guest_dir.new" &&
            quietly apt-get download "$package" && dpkg -x ./*.deb . && rm ./*.deb &&
            mv "$guest_dir.new" "$guest_dir") || return
    fi
    # shellcheck disable=SC2034
    guest_options=(--share "$guest_dir" --env "PADDOCK_GUEST_KERNEL=$guest_dir")
}
