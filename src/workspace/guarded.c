#include "workspace/guarded.h"

#include "base/error.h"

const struct guarded guarded[] = {
    { GUARDED_IN_GIT, "hooks", "guarded: git runs hooks" },
    { GUARDED_IN_GIT, "config config.worktree", "guarded: git's configuration can name programs" },
    { GUARDED_IN_GIT, "commondir gitdir", "guarded: it tells git where to find its configuration" },
    { GUARDED_IN_GIT, "info/attributes", "guarded: attributes choose git's filter programs" },
    { GUARDED_ANYWHERE,
      ".husky .pre-commit-config.yaml .pre-commit-config.yml .lefthook .lefthook-local lefthook.yml "
      "lefthook.yaml lefthook.toml lefthook.json lefthook-local.yml .lefthook.yml .lefthook.yaml "
      ".lefthook-local.yml",
      "guarded: git hooks run it" },
    { GUARDED_ANYWHERE, ".vscode .idea .zed .devcontainer .devcontainer.json .nvim.lua .exrc .dir-locals.el",
      "guarded: editors run its tasks and settings" },
    { GUARDED_ANYWHERE,
      ".claude .codex .gemini .cursor .kiro .opencode opencode.json opencode.jsonc .pi .aider.conf.yml "
      ".mcp.json",
      "guarded: agents run its hooks and servers" },
    { GUARDED_ANYWHERE, ".envrc", "guarded: direnv runs it on entering the directory" },
    { GUARDED_ANYWHERE, "paddock.yaml", "guarded: it is paddock's policy" },
    { GUARDED_ANYWHERE,
      ".profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshenv .zprofile .zshrc "
      ".zlogin "
      ".zlogout .cshrc .tcshrc .kshrc",
      "guarded: shells run it" },
    { GUARDED_IN_HOME,
      ".profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshenv .zprofile .zshrc "
      ".zlogin "
      ".zlogout .config/fish",
      "guarded: shells run it" },
    { GUARDED_IN_HOME, ".ssh .config/autostart .config/systemd .config/environment.d .xprofile .xinitrc",
      "guarded: logging in runs it" },
};

const size_t n_guarded = COUNT(guarded);

const char guarded_not_searched[] = "node_modules .venv venv site-packages __pycache__ .tox";
