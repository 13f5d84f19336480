# shellcheck shell=bash
# Gathers real version managers and package managers for the slow tests. A test whose program is missing is skipped.
# Only program files are taken from this machine: no settings, and no credentials.

managers_dir=$cache/managers
conda_forge_managers=(conda fnm mise uv)
npm_managers=(pnpm@10.18.0 yarn@1.22.22 berry@npm:@yarnpkg/cli-dist@4.9.2)

# What shows them to the test network.
# shellcheck disable=SC2034
manager_options=(--share "$managers_dir" --env "PADDOCK_MANAGERS=$managers_dir")

# copy_programs NAME FROM PATH...: copies those paths of FROM, whole or not at all.
copy_programs() {
    local to=$managers_dir/$1
    [[ -d $to ]] && return
    mkdir -p "$to.part" && (cd "$2" && cp -a --parents "${@:3}" "$to.part") && mv "$to.part" "$to"
}

install_managers() (
    local root
    umask 022
    mkdir -p "$managers_dir" && chmod 755 "$managers_dir" || return
    npm_install "$managers_dir/npm" "about 30 MB" "${npm_managers[@]}" || return
    if command -v micromamba >/dev/null && [[ ! -d $managers_dir/conda/conda-meta ]]; then
        say "installing from conda-forge into $managers_dir/conda (about 500 MB): ${conda_forge_managers[*]}"
        quietly micromamba create -y -p "$managers_dir/conda" -c conda-forge "${conda_forge_managers[@]}" || return
    fi
    if root=$(pyenv root 2>/dev/null) && [[ -d $root/libexec ]]; then
        copy_programs pyenv "$root" bin libexec pyenv.d completions || return
    fi
    if command -v rustup >/dev/null && root=$(rustc --print sysroot 2>/dev/null); then
        copy_programs rustup "$(dirname "$(command -v rustup)")" rustup &&
            copy_programs rust "$root" bin/cargo bin/rustc bin/rustdoc lib
    fi
)
