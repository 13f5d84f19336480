# shellcheck shell=bash
# Adds up the results of several test runners.

passed=0 failed=0 skipped=0
failures=()

# tally TITLE STATUS PASSED FAILED SKIPPED
# A runner that crashed, or that ran nothing, is a failure even though no test of its own failed.
tally() {
    local title=$1 status=$2 good=$3 bad=$4 left_out=$5
    if ((bad == 0 && (status != 0 || good + left_out == 0))); then
        bad=1
    fi
    passed=$((passed + good)) failed=$((failed + bad)) skipped=$((skipped + left_out))
    ((bad == 0)) || failures+=("$title")
}

# tally_pytest TITLE STATUS LOG
tally_pytest() {
    local closing number word good=0 bad=0 left_out=0
    closing=$(sed 's/\x1b\[[0-9;]*m//g' "$3" | grep -aE ' in [0-9.]+s' | tail -n 1)
    while read -r number word; do
        case $word in
        passed | xpassed) good=$((good + number)) ;;
        failed | error | errors) bad=$((bad + number)) ;;
        skipped | xfailed) left_out=$((left_out + number)) ;;
        esac
    done < <(grep -oE '[0-9]+ [a-z]+' <<<"$closing")
    tally "$1" "$2" "$good" "$bad" "$left_out"
}

# tally_tap TITLE STATUS LOG
tally_tap() {
    local results
    results=$(grep -aE '^(not )?ok [0-9]+ ' "$3")
    tally "$1" "$2" "$(grep -v '# SKIP' <<<"$results" | grep -c ^ok)" \
        "$(grep -v '# SKIP' <<<"$results" | grep -c ^not)" "$(grep -c '# SKIP' <<<"$results")"
}

# Prints the closing line, and succeeds only if nothing failed.
tally_close() {
    local title
    for title in "${failures[@]}"; do
        printf 'FAILED: %s\n' "$title"
    done
    printf '%d passed, %d failed, %d skipped\n' "$passed" "$failed" "$skipped"
    ((failed == 0))
}
