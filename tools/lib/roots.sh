# shellcheck shell=bash
# Makes the clean Debian roots of tests/package. Needs apt.sh.
#
# A root holds debootstrap's smallest variant. The test network has no route out, so all else that a test
# installs is in a pool beside it, from which the root's apt picks what the dependencies ask for.

roots_dir=$cache/debian-roots

# make_root RELEASE PACKAGE...: those packages go in the pool.
make_root() {
    local dir=$roots_dir/$1 mirror
    mirror=$(debian_source REPO_URI) || exit
    if [[ ! -d $dir/root ]]; then
        say "making a root of Debian $1 in $dir"
        (umask 022 && mkdir -p "$dir") && as_root rm -rf --one-file-system "$dir/new" &&
            quietly as_root unshare --mount debootstrap --variant=minbase "$1" "$dir/new" "$mirror" &&
            as_root mv "$dir/new" "$dir/root" || return
    fi
    (umask 022 && apt_fetch "$1" "$(dpkg --print-architecture)" "$dir/root/var/lib/dpkg/status" "$dir/pool" "${@:2}" &&
        cd "$dir/pool" && dpkg-scanpackages --multiversion . 2>/dev/null >Packages)
}

# make_roots DEB: this machine's release, and the first whose AppArmor knows user namespaces.
make_roots() {
    local own wanted=("$1" apparmor ca-certificates curl git)
    own=$(debian_source CODENAME) || exit
    # shellcheck disable=SC2046 # a list of names
    make_root "$own" "${wanted[@]}" sudo $(group_packages build tour) && make_root trixie "${wanted[@]}"
}
