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

# Debian 12 has no virtiofsd that runs without root. Debian 13's is unpacked, with the C library that it needs,
# from the same mirror and by an apt configuration of its own. Where it cannot be had, its tests are skipped.
fetch_virtiofsd() {
    local mirror keys=/usr/share/keyrings/debian-archive-keyring.gpg new=$guest_dir/virtiofsd.new
    local options=(-o "Dir::Etc::SourceList=$new/sources.list" -o "Dir::Etc::SourceParts=$new/none"
        -o "Dir::State::Lists=$new/lists" -o "Dir::Cache=$new" -o Dir::State::status=/dev/null)
    [[ -d $guest_dir && -f $keys && ! -d $guest_dir/virtiofsd ]] || return 0
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
    [[ $mirror ]] || return 0
    say "unpacking Debian 13's virtiofsd into $guest_dir"
    rm -rf "$new"
    (umask 022 && mkdir -p "$new"/{none,lists/partial,programs} && cd "$new" &&
        echo "deb [signed-by=$keys] $mirror trixie main" >sources.list &&
        quietly apt-get "${options[@]}" update && quietly apt-get "${options[@]}" download virtiofsd libc6 &&
        dpkg -x virtiofsd_*.deb . && dpkg -x libc6_*.deb . &&
        cp usr/libexec/virtiofsd usr/lib/x86_64-linux-gnu/{ld-linux-x86-64.so.2,libc.so.6,libm.so.6} programs &&
        mv programs "$guest_dir/virtiofsd") || say "going on without it"
    rm -rf "$new"
}
