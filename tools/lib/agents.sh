# shellcheck shell=bash
# Fetches the real coding agents that tests/e2e/test_agents.py runs.

agent_packages=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3)
agents_dir=$cache/agents

install_agents() {
    npm_install "$agents_dir" "about 700 MB" "${agent_packages[@]}" || return
    # All that Claude Code's own script does is to put the platform's program in place of a stub.
    ln -f "$agents_dir"/node_modules/@anthropic-ai/claude-code-linux-*/claude \
        "$agents_dir/node_modules/@anthropic-ai/claude-code/bin/claude.exe"
}
