# shellcheck shell=bash
# Fetches what compiles and lints sdk/node: the devDependencies of its package.json.

node_tools_dir=$cache/node-tools

# What shows them to the test network.
# shellcheck disable=SC2034
node_tool_options=(--share "$node_tools_dir" --env "PADDOCK_NODE_TOOLS=$node_tools_dir/node_modules")

install_node_tools() {
    local packages
    read -ra packages < <(node -p 'Object.entries(require(process.argv[1]).devDependencies)
        .map((pair) => pair.join("@")).join(" ")' "$checkout/sdk/node/package.json") || return
    npm_install "$node_tools_dir" "about 50 MB" "${packages[@]}"
}
