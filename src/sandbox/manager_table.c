/* The version managers. To add one, add a row here and a line to docs/toolchains.md. */
#include "sandbox/managers.h"

#include <fnmatch.h>

const struct manager managers[] = {
    { "ASDF_DATA_DIR", "~/.asdf", "asdf",
      .shown = "asdf.sh asdf.fish bin lib scripts completions defaults help.txt version.txt plugins/* "
               "installs/*/*",
      .copied = "shims", .defaults = "~/.tool-versions ~/.asdfrc",
      .passed = "ASDF_DIR ASDF_*_VERSION ASDF_TOOL_VERSIONS_FILENAME" },
    { NULL, "~/.conda", "conda", .shown = "envs/*", .copied = "environments.txt",
      .passed = "CONDA_DEFAULT_ENV CONDA_EXE CONDA_PREFIX CONDA_PREFIX_[0-9] CONDA_PYTHON_EXE CONDA_SHLVL" },
    { "FNM_DIR", "%/fnm ~/.fnm", "fnm", .shown = "fnm node-versions/* aliases/*",
      .passed = "FNM_ARCH FNM_MULTISHELL_PATH FNM_RESOLVE_ENGINES FNM_VERSION_FILE_STRATEGY" },
    /* Not the rest of var, where its services keep their databases and sockets. */
    { "HOMEBREW_PREFIX", "/home/linuxbrew/.linuxbrew ~/.linuxbrew",
      .shown = "bin sbin etc include lib libexec opt share Caskroom Cellar Homebrew Library var/homebrew",
      .passed = "HOMEBREW_CELLAR HOMEBREW_REPOSITORY" },
    { "MAMBA_ROOT_PREFIX", "~/micromamba %/mamba", "micromamba", .shown = "envs/*", .passed = "MAMBA_EXE" },
    { "MISE_DATA_DIR", "%/mise", "mise", .shown = "plugins/* installs/*/*",
      .copied = "shims installs/*/.mise.backend* installs/.mise-installs.toml",
      .defaults = "~/.tool-versions ~/.config/mise/config.toml", .passed = "MISE_*_VERSION MISE_ENV" },
    /* Nix. Its store is a system directory, and its profiles are links on PATH. */
    { .passed = "IN_NIX_SHELL NIX_BINTOOLS* NIX_CC NIX_CC_WRAPPER_* NIX_CFLAGS_* NIX_HARDENING_ENABLE NIX_LD "
                "NIX_LDFLAGS* NIX_LD_LIBRARY_PATH NIX_PKG_CONFIG_WRAPPER_* NIX_PROFILES NIX_STORE" },
    { "NVM_DIR", "~/.nvm ~/.config/nvm", .shown = "nvm.sh nvm-exec bash_completion versions/*/*",
      .copied = "alias default-packages", .defaults = "~/.nvmrc", .passed = "NVM_BIN NVM_INC" },
    { "PNPM_HOME", "%/pnpm", .shown = "* .tools/*/*", .except = "store" },
    { "PYENV_ROOT", "~/.pyenv", "pyenv", .shown = "bin libexec completions plugins pyenv.d versions/*",
      .copied = "shims version", .defaults = "~/.python-version", .passed = "PYENV_VERSION" },
    { "RBENV_ROOT", "~/.rbenv", "rbenv", .shown = "bin libexec completions plugins rbenv.d versions/*",
      .copied = "shims version", .defaults = "~/.ruby-version", .passed = "RBENV_VERSION" },
    { "RUSTUP_HOME", "~/.rustup", "cargo", .shown = "toolchains/*", .copied = "settings.toml",
      .passed = "RUSTUP_TOOLCHAIN" },
    { "SDKMAN_DIR", "~/.sdkman", .shown = "bin src libexec contrib ext candidates/*/*", .copied = "etc var",
      .passed = "SDKMAN_CANDIDATES_DIR SDKMAN_PLATFORM" },
    /* Never on PATH, but a virtual environment that uv made leads there. */
    { "UV_PYTHON_INSTALL_DIR", "%/uv/python", "*", .shown = "*", .defaults = "~/.config/uv/.python-version" },
    { "VOLTA_HOME", "~/.volta", .shown = "bin tools", .copied = "layout.v*" },
    /* What any installation may be found by. */
    { .passed = "CUDA_HOME DOTNET_ROOT GONOPROXY GONOSUMDB GOPRIVATE GOROOT GOTOOLCHAIN GRADLE_HOME "
                "JAVA_HOME M2_HOME MAVEN_HOME "
                "PKG_CONFIG_PATH VIRTUAL_ENV" },
};

const size_t n_managers = COUNT(managers);

bool managers_pass(const char *variable)
{
    struct slice word;
    char pattern[64];

    for (const struct manager *m = managers; m < managers + n_managers; m++) {
        if (m->variable && text_is(m->variable, variable))
            return true;
        for (struct slice rest = slice_of(m->passed ? m->passed : ""); slice_next_field(&rest, ' ', &word);)
            if (word.ptr[0] == (uint8_t)variable[0] && slice_to_text(word, pattern, sizeof pattern) &&
                fnmatch(pattern, variable, 0) == 0)
                return true;
    }
    return false;
}
