#include "workspace/guarded.h"

#include "base/error.h"

const struct guarded guarded[] = {
    { GUARDED_IN_GIT, "hooks", "guarded: git runs hooks" },
    { GUARDED_IN_GIT, "config config.worktree", "guarded: git's configuration can name programs" },
    { GUARDED_IN_GIT, "commondir gitdir", "guarded: it tells git where to find its configuration" },
    { GUARDED_IN_GIT, "info/attributes", "guarded: attributes choose git's filter programs" },
    { GUARDED_ANYWHERE,
      ".husky .huskyrc .huskyrc.json .huskyrc.js husky.config.js .pre-commit-config.yaml "
      ".pre-commit-config.yml .overcommit.yml",
      "guarded: git hooks run it" },
    { GUARDED_ANYWHERE,
      ".lefthook lefthook.yml lefthook.yaml lefthook.toml lefthook.json .lefthook.yml .lefthook.yaml "
      ".lefthook.toml .lefthook.json .lefthook-local lefthook-local.yml lefthook-local.yaml "
      "lefthook-local.toml lefthook-local.json .lefthook-local.yml .lefthook-local.yaml "
      ".lefthook-local.toml .lefthook-local.json",
      "guarded: git hooks run it" },
    { GUARDED_ANYWHERE,
      ".vscode .idea .zed .helix .devcontainer .devcontainer.json .nvim.lua .nvimrc .lazy.lua .vimrc .exrc "
      ".dir-locals.el .dir-locals-2.el",
      "guarded: editors run its tasks and settings" },
    { GUARDED_ANYWHERE,
      ".claude .codex .gemini .qwen .cursor .windsurf .kiro .amazonq .roo .continue .opencode opencode.json "
      "opencode.jsonc .pi .aider.conf.yml .mcp.json",
      "guarded: agents run its hooks and servers" },
    { GUARDED_ANYWHERE, ".envrc", "guarded: direnv runs it on entering the directory" },
    { GUARDED_ANYWHERE, "mise.toml .mise.toml mise.local.toml .mise.local.toml .rvmrc",
      "guarded: version managers run it on entering the directory" },
    { GUARDED_ANYWHERE, ".Rprofile .ghci .pryrc", "guarded: interpreters run it when started there" },
    { GUARDED_ANYWHERE, "paddock.yaml", "guarded: it is paddock's policy" },
    { GUARDED_ANYWHERE,
      ".profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshenv .zprofile .zshrc "
      ".zlogin .zlogout .cshrc .tcshrc .kshrc",
      "guarded: shells run it" },
    { GUARDED_IN_HOME,
      ".profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshenv .zprofile .zshrc "
      ".zlogin .zlogout .bashrc.d .config/fish .config/direnv",
      "guarded: shells run it" },
    { GUARDED_IN_HOME, ".gitconfig .config/git", "guarded: git's configuration can name programs" },
    { GUARDED_IN_HOME,
      ".ssh .config/autostart .config/systemd .config/environment.d .xprofile .xinitrc .xsession .xsessionrc",
      "guarded: logging in runs it" },
};

const size_t n_guarded = COUNT(guarded);

const char guarded_not_searched[] = "node_modules .venv venv site-packages __pycache__ .tox";
