# shellcheck shell=bash
# Lets one program make user namespaces where AppArmor restricts them.

apparmor_switch=/proc/sys/kernel/apparmor_restrict_unprivileged_userns
apparmor_profiles=/etc/apparmor.d

apparmor_restricts() {
    [[ -r $apparmor_switch && $(<"$apparmor_switch") == 1 ]]
}

# apparmor_profile NAME PROGRAM: prints the packaged profile, renamed and attached to PROGRAM.
apparmor_profile() {
    local line program
    program=$(realpath "$2")
    # AppArmor would read these as a pattern, and attach the profile to other programs too.
    if [[ $program == *[][*?{}^\"\\]* || $program == *[[:cntrl:]]* ]]; then
        die "an AppArmor profile cannot name $program"
    fi
    while IFS= read -r line; do
        case $line in
        '#'*) ;;
        'profile '*) printf 'profile %s "%s" flags=%s\n' "$1" "$program" "${line#*flags=}" ;;
        *) printf '%s\n' "$line" ;;
        esac
    done <"$checkout/packaging/apparmor/paddock"
}

# apparmor_load NAME PROGRAM: the profile lasts until the machine restarts.
apparmor_load() {
    local profile
    profile=$(apparmor_profile "$@") || exit
    say "AppArmor restricts user namespaces here; loading, as root, a profile that allows them to $2"
    say "any program of yours can replace that file, and so gain the same right"
    as_root apparmor_parser --replace --skip-cache <<<"$profile" >&2 || die "AppArmor refused the profile"
}

# apparmor_install NAME PROGRAM: the same, for good.
apparmor_install() {
    local file=$apparmor_profiles/$1
    apparmor_load "$@"
    say "keeping it in $file; to undo: sudo apparmor_parser --remove $file && sudo rm $file"
    apparmor_profile "$@" | as_root tee "$file" >/dev/null || die "cannot write $file"
}
