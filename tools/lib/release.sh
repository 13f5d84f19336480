# shellcheck shell=bash
# Builds the last release from this repository's history, for tests/upgrade.

release_commit=92f2f7c
release_dir=$cache/release-$release_commit

build_release() (
    umask 022
    [[ ! -d $release_dir ]] || exit 0
    say "building $release_commit in $release_dir"
    rm -rf "$release_dir.new" && mkdir -p "$release_dir.new" && cd "$release_dir.new" &&
        git -C "$checkout" archive "$release_commit" | tar -x &&
        quietly meson setup -Dtests=disabled -Dbuildtype=plain build && quietly ninja -C build &&
        mkdir programs && cp build/paddock{,-init,-gateway} programs && mv programs "$release_dir" &&
        rm -rf "$release_dir.new"
)
