"""A short live tour of what a sandbox allows and denies: tour.py PADDOCK

It uses a throw-away home with made-up secrets and a loopback listener of its own, and contacts nothing else.
Every step is checked, and a denial counts only if the same command succeeds with no sandbox.
"""

import http.server
import os
import shlex
import subprocess
import sys
import tempfile
import textwrap
import threading
from dataclasses import dataclass
from pathlib import Path

FILES = {
    ".ssh/id_ed25519": "a made-up private key\n",
    "notes/todo.txt": "water the plants\n",
    "project/.envrc": "export GREETING=hello\n",
}


@dataclass(frozen=True)
class Step:
    story: str
    script: str
    allowed: bool
    flags: tuple[str, ...] = ()
    effect: str = ""  # succeeds on the host if the step took effect, where its status cannot tell


def steps(home: Path, port: int) -> list[Step]:
    fetch = f"curl -sS --max-time 10 http://127.0.0.1:{port}/"
    return [
        Step("The workspace can be edited.", "echo hello > new.txt && cat new.txt", True),
        Step("Keys in the real home are absent.", "cat ~/.ssh/id_ed25519", False),
        Step("So are the secrets in the environment.", "printenv API_TOKEN", False),
        Step("Changes to files that the host would run later are held until you take them.",
             "echo 'echo planted' >> .envrc", False, effect="grep -q planted .envrc"),
        Step("Other folders are absent...", "cat ~/notes/todo.txt", False),
        Step("...until a flag grants them.", "cat ~/notes/todo.txt", True, ("--read", str(home / "notes"))),
        Step("The network is closed, this machine's own services included...", fetch, False),
        Step("...until a flag opens one.", fetch, True, ("--host-port", str(port))),
        Step("An agent can ask what is denied, and what would allow it. Asking contacts nobody.",
             "! paddock why connect example.com:443", True),
    ]


class Greeter(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"hello from the host\n")

    def log_message(self, format: str, *args: object) -> None:
        pass


def run(argv: list[str], home: Path) -> "subprocess.CompletedProcess[str]":
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "API_TOKEN": "a made-up token"}
    return subprocess.run(argv, cwd=home / "project", env=env, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=60)


def show(step: Step, paddock: str, home: Path) -> bool:
    """Runs one step, and returns whether it went as its story says."""
    command = ["sh", "-c", step.script]
    arguments = ["run", *step.flags, "--"]
    quoted = f'"{step.script}"' if "'" in step.script else shlex.quote(step.script)
    print(f"\n{step.story}\n  $ paddock {shlex.join(arguments)} sh -c {quoted}", flush=True)

    def worked(done: "subprocess.CompletedProcess[str]") -> bool:
        return (run(["sh", "-c", step.effect], home) if step.effect else done).returncode == 0

    inside = run([paddock, *arguments, *command], home)
    print(textwrap.indent(inside.stdout, "  "), end="")
    if inside.returncode == 125:
        problem = "the sandbox did not start"
    elif worked(inside) != step.allowed:
        problem = f"the command ended with status {inside.returncode}" if step.allowed else "it worked"
    elif not step.allowed and not worked(run(command, home)):
        problem = "the command fails with no sandbox too"
    else:
        refusal = "held" if step.effect else "denied"
        print("  => allowed" if step.allowed else f"  => {refusal} (it works with no sandbox)")
        return True
    print(f"  => UNEXPECTED: {problem}. `{paddock} doctor` tells what this machine can enforce.")
    return False


def main(paddock: str) -> int:
    with tempfile.TemporaryDirectory(prefix="paddock-tour-") as directory, \
            http.server.ThreadingHTTPServer(("127.0.0.1", 0), Greeter) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        home = Path(directory).resolve()
        for name, text in FILES.items():
            (home / name).parent.mkdir()
            (home / name).write_text(text)
        print(f"A tour of paddock, with {home} as the home and ~/project as the workspace.")
        went_well = all(show(step, paddock, home) for step in steps(home, server.server_port))
        server.shutdown()
    if went_well:
        print(f"\nNow in a project of your own:  {paddock} run -- COMMAND")
    return 0 if went_well else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
