# shellcheck shell=bash
# Fetches the real coding agents that tests/e2e/test_agents.py runs.

agent_packages=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3)
agents_dir=$cache/agents

install_agents() {
    local stamp=$agents_dir/installed
    [[ -f $stamp && $(<"$stamp") == "${agent_packages[*]}" ]] && return
    say "installing with npm into $agents_dir (about 700 MB): ${agent_packages[*]}"
    rm -rf "$agents_dir"
    mkdir -p "$agents_dir"
    # No install scripts: none of the agents' code runs outside the test network. That network's
    # user is not the owner of these files, hence the umask.
    (umask 022 && chmod 755 "$agents_dir" &&
        quietly npm install --prefix "$agents_dir" --ignore-scripts --no-package-lock --no-audit --no-fund \
            --save-exact "${agent_packages[@]}") || return
    # All that Claude Code's own script does is to put the platform's program in place of a stub.
    ln -f "$agents_dir"/node_modules/@anthropic-ai/claude-code-linux-*/claude \
        "$agents_dir/node_modules/@anthropic-ai/claude-code/bin/claude.exe" || return
    printf '%s\n' "${agent_packages[*]}" >"$stamp"
}
