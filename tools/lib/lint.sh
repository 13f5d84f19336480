# shellcheck shell=bash
# The linters. Each runs at the top of the checkout, over the files that git tracks or would add.

# sources PATHSPEC...: prints the names, each ended by NUL.
sources() {
    local name
    git ls-files -z --cached --others --exclude-standard -- "$@" | while IFS= read -rd '' name; do
        [[ ! -f $name ]] || printf '%s\0' "$name"
    done
}

shell_programs() {
    local name
    sources | while IFS= read -rd '' name; do
        if head -n 1 "$name" | grep -aqE '^#!.*\b(ba)?sh$'; then
            printf '%s\0' "$name"
        fi
    done
}

lint_clang_format() {
    sources '*.c' '*.h' | xargs -0 clang-format --dry-run --Werror
}

# Filters a compilation database, since some files are built into more than one program.
one_command_each() {
    python3 -c 'import json, sys
json.dump(list({row["file"]: row for row in reversed(json.load(sys.stdin))}.values()), sys.stdout)'
}

lint_clang_tidy() {
    local dir
    dir=$(build_dir test)
    build test "${test_options[@]}" || return
    # A process for each compilation: the analyzer carries state to the next, and takes its va_lists for unset.
    mkdir -p "$dir/tidy" && one_command_each <"$dir/compile_commands.json" >"$dir/tidy/compile_commands.json" ||
        return
    sources '*.c' | xargs -0 -n 1 -P "$(nproc)" clang-tidy -p "$dir/tidy" --quiet 2>&1 |
        sed -E '/^[0-9]+ warnings? generated\.$/d'
}

# Libraries are checked as part of the programs that source them, where their variables are known.
lint_shellcheck() {
    shell_programs | xargs -0 shellcheck --external-sources --check-sourced
}

lint_flake8() {
    sources '*.py' | xargs -0 python3 -m flake8
}

lint_mypy() {
    sources '*.py' ':!tests/' |
        xargs -0 python3 -m mypy --strict --config-file tools/mypy.ini --cache-dir "$cache/mypy"
}

# On a copy, beside the tools: Node looks for them above the sources, and the checkout is to hold no programs.
lint_typescript() {
    local copy status
    install_node_tools && copy=$(mktemp -d "$node_tools_dir/sdk.XXXXXX") || return
    cp -r sdk/node/{src,package.json,tsconfig.json,eslint.config.js} "$copy" && (cd "$copy" && npm run --silent lint)
    status=$?
    rm -rf "$copy"
    return $status
}
