# shellcheck shell=bash
# Fetches the other sandboxes that the benchmarks measure beside paddock.

rival_packages=(@anthropic-ai/sandbox-runtime@0.0.84 @openai/codex@0.177.4)
rivals_dir=$cache/rivals

install_rivals() {
    install_packages bench rivals
    npm_install "$rivals_dir" "about 400 MB" "${rival_packages[@]}"
}

# Prints what shows them to the test network, a word a line, if they have been installed.
rival_options() {
    [[ ! -f $rivals_dir/installed ]] ||
        printf '%s\n' --share "$rivals_dir" --env "PADDOCK_RIVALS=$rivals_dir/node_modules"
}
