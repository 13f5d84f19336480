# shellcheck shell=bash
# Starts the test network. Needs build.sh and apparmor.sh.

# The test network shows only the system's directories, so a python3 or node from a version manager
# must neither satisfy a probe nor run in place of the system's.
PATH=/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin
export PYTHONDONTWRITEBYTECODE=1 PYTHONNOUSERSITE=1

# with_user_namespaces COMMAND...
with_user_namespaces() {
    local launcher=env
    if apparmor_restricts; then
        # A profile attaches to a program and is inherited. A private copy keeps it off the system's own.
        launcher=$cache/userns/env
        install -D /usr/bin/env "$launcher" || return
        "$launcher" unshare --map-root-user --net true 2>/dev/null ||
            apparmor_load "paddock-tests-$(id -u)" "$launcher"
    fi
    "$launcher" "$@"
}

# in_testnet BUILD [TESTNET-OPTION...] COMMAND...
in_testnet() {
    with_user_namespaces python3 "$checkout/tests/testnet" --bin "$(build_dir "$1")" "${@:2}"
}
