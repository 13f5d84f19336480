# shellcheck shell=bash
# Fetches Debian's packages for another root, release or architecture. This machine's own apt only names
# the mirror: its lists, its architectures and what it has installed stay as they are.

# debian_source FIELD: REPO_URI or CODENAME, of the Debian release that this machine follows.
debian_source() {
    local found
    found=$(apt-get indextargets --format "\$(LABEL) \$(RELEASE) \$($1)" 'Identifier: Packages' 2>/dev/null |
        awk '$1 == "Debian" && $2 !~ /-/ { print $3; exit }')
    [[ $found ]] || die "this needs a Debian machine, after apt-get update"
    printf '%s\n' "$found"
}

# apt_fetch RELEASE ARCHITECTURE STATUS-FILE DIRECTORY PACKAGE...
# Downloads the packages, and those of their dependencies that dpkg's STATUS-FILE lacks.
apt_fetch() {
    local state=$cache/apt/$1-$2 mirror
    local options=(
        -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "Dir::State=$state" -o "Dir::State::status=$3"
        -o "Dir::Cache=$state" -o "Dir::Cache::archives=$4" -o "Dir::Etc::sourcelist=$state/sources.list"
        -o Dir::Etc::sourceparts=- -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)"
    )
    mirror=$(debian_source REPO_URI) || exit
    mkdir -p "$state/lists/partial" "$4/partial" || return
    printf 'deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n' "$mirror" "$1" \
        >"$state/sources.list"
    quietly apt-get "${options[@]}" update &&
        quietly apt-get "${options[@]}" install --download-only --no-install-recommends -y "${@:5}"
}

# group_packages GROUP...: what tools/packages.txt lists for apt.
group_packages() {
    column_words 3 "$(grep -E "^($(tr ' ' '|' <<<"$*")) " "$package_table")"
}
