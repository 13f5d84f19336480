# shellcheck shell=bash
# Fetches the real coding agents that tests/e2e/test_agents.py runs.

agent_platform=linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')
agent_packages=(
    @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 @github/copilot@1.0.102
    opencode-ai@1.19.5 @earendil-works/pi-coding-agent@1.10.0
    "node-$agent_platform@26.15.1" # pi needs a newer one than distributions have
)
agents_dir=$cache/agents

install_agents() {
    local modules=$agents_dir/node_modules
    npm_install "$agents_dir" "about 2 GB" "${agent_packages[@]}" || return
    # All that these two's own scripts do is to put the platform's program in place of a stub.
    ln -f "$modules/@anthropic-ai/claude-code-$agent_platform/claude" "$modules/@anthropic-ai/claude-code/bin/claude.exe" &&
        ln -f "$modules/opencode-$agent_platform/bin/opencode" "$modules/opencode-ai/bin/opencode.exe"
}
