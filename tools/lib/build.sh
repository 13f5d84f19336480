# shellcheck shell=bash
# Configures and compiles paddock.
#
# Builds are kept outside the checkout. An agent that works on the checkout could otherwise plant a
# program among files that git ignores, and the next build would run it on the host.

# build_dir NAME
build_dir() {
    local key
    key=$(printf %s "$checkout" | sha256sum)
    printf '%s\n' "$cache/build/${key:0:12}/$1"
}

# build NAME [MESON-OPTION...]: brings that build up to date.
build() {
    local dir options
    dir=$(build_dir "$1")
    shift
    options="CC=${CC:-} $*"
    # Meson keeps the compiler and options of the first set-up, so a change needs a fresh directory.
    if [[ ! -f $dir/options || $(<"$dir/options") != "$options" ]]; then
        say "building in $dir"
        rm -rf "$dir"
        quietly meson setup "$@" "$dir" "$checkout" || return
        printf '%s\n' "$options" >"$dir/options"
    fi
    quietly ninja -C "$dir"
}
