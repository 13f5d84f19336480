"""One test's user: a throw-away home with decoys, a git workspace, and ways to run commands there."""

import contextlib
import json
import os
import subprocess

from testnet import layout
from testnet.observe import supervisors
from testnet.process import HANG_LIMIT, Process, as_argv, wait_until

DECOY = "decoy-5f1c9e"
DECOY_FILES = (".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".netrc", ".git-credentials",
               "other-project/notes.txt")
# With none configured, the first run in every new home would start npm to ask for its default.
NPM_REGISTRY = "https://npm.testnet.example/"
GITCONFIG = "[user]\n\tname = Test User\n\temail = test@example.com\n[init]\n\tdefaultBranch = main\n"


def _remove(path):
    # Unlike shutil.rmtree, rm copes with any depth and with links.
    subprocess.run(["rm", "-rf", "--", path], check=True)


def _await_supervisors():
    """One in a terminal that was closed, or the child of one that was killed, still writes in the home."""
    wait_until(lambda: not supervisors(), lambda: f"these have ended: {supervisors()}")


def _sanitizer_options():
    joined = {name: ":".join(filter(None, (default, os.environ.get(name))))
              for name, default in layout.SANITIZER_OPTIONS.items()}
    return {name: value for name, value in joined.items() if value}


class Box(contextlib.ExitStack):
    tier_flags = ()

    def __init__(self, root=False):
        super().__init__()
        layout.require_inside()
        self.root = root
        self.home = layout.ROOT_HOME if root else layout.HOME
        self.work = self.home / "project"
        self.config = self.home / ".config/paddock"
        self.state = self.home / ".local/state/paddock"
        self.decoys = [self.home / name for name in DECOY_FILES]
        user = "root" if root else layout.USER
        self.env = {"PATH": layout.PATH, "HOME": str(self.home), "USER": user, "LOGNAME": user,
                    "LANG": "C.UTF-8", "npm_config_registry": NPM_REGISTRY, **_sanitizer_options()}

        self.home.mkdir(0o700)
        self.callback(_remove, self.home)
        self.callback(_await_supervisors)
        for path in self.decoys:
            self.write(path, f"# {DECOY}\n", mode=0o600)
        self.write("~/.gitconfig", GITCONFIG)
        self.write("README.md", "# project\n")
        self.native("git init -q && git add -A && git commit -qm 'First commit'").ok()

    @property
    def in_guest(self):
        return "--vm" in self.tier_flags

    def path(self, path):
        text = os.fspath(path)
        return self.home / text[2:] if text == "~" or text.startswith("~/") else self.work / text

    def claim(self, path):
        """Makes a path's parents, and sees that it is put back as it was when the box closes."""
        path = self.path(path)
        if not path.is_relative_to(self.home):
            missing = [place for place in (path, *path.parents) if not os.path.lexists(place)]
            if missing:
                self.callback(_remove, missing[-1])
            elif path.is_file():
                self.callback(path.write_bytes, path.read_bytes())
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, path, content="", mode=None):
        path = self.claim(path)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if mode is not None:
            path.chmod(mode)
        return path

    def link(self, path, target):
        path = self.claim(path)
        path.symlink_to(target)
        return path

    def policy(self, **keys):
        return self.write(self.config / "policy.yaml", json.dumps({"version": 1, **keys}, default=os.fspath))

    def start_native(self, command, cwd=".", env=None, **options):
        if self.root:
            subprocess.run(["chown", "-hR", "0:0", self.home], check=True)
        cwd = self.path(cwd)
        env = {**self.env, "PWD": cwd, **(env or {})}
        env = {name: os.fspath(value) for name, value in env.items() if value is not None}
        process = Process(command, root=self.root, cwd=cwd, env=env, **options)
        self.callback(process.close)
        return process

    def start(self, command, *flags, **options):
        return self.start_native(self.sandboxed(command, *flags), **options)

    def native(self, command, input=b"", timeout=HANG_LIMIT, **options):
        return self.start_native(command, **options).finish(input, timeout)

    def run(self, command, *flags, **options):
        return self.native(self.sandboxed(command, *flags), **options)

    def assert_stopped(self, command, *flags, **options):
        """The command fails in a sandbox, and then, as the control, succeeds outside one."""
        result = self.run(command, *flags, **options)
        result.failed()
        self.native(command, **options).ok()
        return result

    def paddock(self, *arguments, **options):
        return self.native([layout.PADDOCK, *map(str, arguments)], **options)

    def log(self, *flags, traffic=False, **options):
        lines = self.paddock("log", "--json", *flags, **options).ok().splitlines()
        return [entry for entry in map(json.loads, lines) if traffic or entry.get("kind") != "traffic"]

    @staticmethod
    def sandboxed(command, *flags):
        """The command line that runs `command` in a sandbox."""
        return [layout.PADDOCK, "run", *Box.tier_flags, *map(str, flags), "--", *as_argv(command)]
