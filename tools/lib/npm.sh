# shellcheck shell=bash
# Installs npm packages for the test network.

# npm_install DIRECTORY SIZE PACKAGE@VERSION...: does nothing if exactly these are there already.
npm_install() {
    local dir=$1 stamp=$1/installed packages=${*:3}
    [[ -f $stamp && $(<"$stamp") == "$packages" ]] && return
    say "installing with npm into $dir ($2): $packages"
    rm -rf "$dir"
    mkdir -p "$dir"
    # No install scripts: none of the packages' code runs outside the test network. That network's
    # user is not the owner of these files, hence the umask.
    (umask 022 && chmod 755 "$dir" &&
        quietly npm install --prefix "$dir" --ignore-scripts --no-package-lock --no-audit --no-fund \
            --save-exact "${@:3}") || return
    printf '%s\n' "$packages" >"$stamp"
}
