# shellcheck shell=bash
# What every script here needs: where things are, how to speak, and how to become root.
# Standard output is left to the caller, since tools/try hands it to the user's command.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
cache=$(realpath -m "${PADDOCK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/paddock-tools}")
# shellcheck disable=SC2034 # for the scripts that source this one
readonly checkout cache

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

# 125, as in paddock itself, tells a failed set-up from a command that failed.
die() {
    say "$@"
    exit 125
}

# Prints the comment at the head of the running script.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "$0"
}

as_root() {
    if [[ $(id -u) == 0 ]]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "there is no sudo here; run this as root, then try again: $*"
    fi
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) && return
    printf '%s\n' "$output" >&2
    return 1
}
