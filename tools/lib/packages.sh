# shellcheck shell=bash
# Installs what tools/packages.txt lists and this machine lacks, with apt, dnf or pacman.

package_table=$checkout/tools/packages.txt
systemd_mark=/run/systemd/system

probe_passes() {
    local what=${1#*:}
    case $1 in
    cmd:*) command -v "$what" ;;
    pc:*) pkg-config --exists "$what" ;;
    py:*) python3 -c "import $what" ;;
    file:*) [[ -e $what ]] ;;
    cc:*) ${CC:-cc} -x c - "$what" -o /dev/null <<<'int main(void) { return 0; }' ;;
    *) return 1 ;;
    esac >/dev/null 2>&1 </dev/null
}

# missing_rows GROUP...: prints the rows of those groups whose probe fails, less the group.
missing_rows() {
    local group probe rest
    while read -r group probe rest; do
        if [[ -n $group && " $* " == *" $group "* ]] && ! probe_passes "$probe"; then
            printf '%s %s\n' "$probe" "$rest"
        fi
    done <"$package_table"
}

# column_words NUMBER ROWS: prints each name in that column once, on one line.
column_words() {
    tr -s ' ' <<<"$2" | cut -d ' ' -f "$1" | tr , '\n' | sed '/^$/d' | sort -u | paste -sd ' '
}

# install_with_apt SERVICES PACKAGE...
install_with_apt() {
    local service started=()
    if [[ -d $systemd_mark ]]; then
        # A service of that name that is there already is the user's own.
        for service in $1; do
            systemctl cat "$service" >/dev/null 2>&1 || started+=("$service")
        done
    fi
    # One unreachable third-party source fails the update, yet rarely matters to the install.
    as_root apt-get update -qq || say "apt-get update failed; going on with the lists at hand"
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 "${@:2}" || return
    if ((${#started[@]} > 0)); then
        say "switching off what those packages started: ${started[*]}"
        as_root systemctl disable --now "${started[@]}" || say "that failed; switch them off by hand"
    fi
}

# install_packages GROUP...
install_packages() {
    local rows manager column names
    rows=$(missing_rows "$@")
    [[ -n $rows ]] || return 0

    if command -v apt-get >/dev/null; then
        manager=apt column=2
    elif command -v dnf >/dev/null; then
        manager=dnf column=3
    elif command -v pacman >/dev/null; then
        manager=pacman column=4
    else
        die "found no apt, dnf or pacman; install what Debian calls: $(column_words 2 "$rows")"
    fi
    read -ra names <<<"$(column_words "$column" "$rows")"

    say "installing with $manager, as root: ${names[*]}"
    case $manager in
    apt) install_with_apt "$(column_words 5 "$rows")" "${names[@]}" ;;
    dnf) as_root dnf install -y "${names[@]}" ;;
    # No -y: fresh lists without a full upgrade can break an Arch system.
    pacman) as_root pacman -S --needed --noconfirm "${names[@]}" ;;
    esac >&2 </dev/null || die "$manager could not install them"

    rows=$(missing_rows "$@")
    [[ -z $rows ]] || die "still missing after the install: $(column_words 1 "$rows")"
}
