# shellcheck shell=bash
# Fetches the real clients and servers, from npm, that the end-to-end tests talk to.

peer_packages=(
    @modelcontextprotocol/sdk@1.32.3 @modelcontextprotocol/server-everything@2026.8.31
    graphql@16.11.0 graphql-http@1.23.1 graphql-request@7.4.0 husky@9.1.7
)
peers_dir=$cache/peers

# What shows them to the test network.
# shellcheck disable=SC2034
peer_options=(--share "$peers_dir" --env "PADDOCK_PEERS=$peers_dir/node_modules")

install_peers() {
    npm_install "$peers_dir" "about 40 MB" "${peer_packages[@]}"
}
