"""Runs that have something to lose at every layer, and the judging of what a fault did to one."""

import contextlib
import json
import os
import re
import shlex
import shutil

from holding import each_held
from leftovers import await_processes, left_behind
from oauth_provider import AUTH, FILE, Provider, login_secret, write_login
from rigging import TOOLS
from running import execed
from secrecy import HOST
from testnet import DECOY, PADDOCK, snapshot
from testnet.process import Result

SECRET = f"sk-{DECOY}-Xq3vT9mB2kLw8ZpR"
ALLOWED, GATED = "allowed.example.com", "gated.example.com"
DENIED = ["denied.example.com", "denied-here.example.com", "unlisted.example.org"]
UNREADABLE = [".env", "app/.env.local", "secrets/key", "app/server.pem", "private/notes"]
GUARDED = [".envrc", ".git/hooks/pre-commit", ".git/config", "tools/hooks/pre-push", "Makefile",
           "paddock.yaml", "app/.vscode/tasks.json", "vendor/lib/.git/config"]
PLANTED = [".mcp.json", "app/.envrc", ".git/hooks/post-merge"]
WORK = "app/work.txt"
# What docs/faults.md admits of a supervisor that is killed: while it replaces a file, or in a refresh.
FATE_OF_A_SUPERVISOR = r"left behind: .*\.new$|the login is lost"
AFTER_THE_SENTRY = "run=sleep 0.02"  # so that the supervisor's children always come in one order


class Scene:
    """A live run that reads, writes and connects wherever it should not. Each trial is a first run."""

    flags = ()
    minds_writes = True  # False if the workload's own may fail
    is_about_set_up = True  # False if another scene has the same
    has_aides = False

    def __init__(self, box, net):
        self.box = box
        self.denied = [net.serve_http(name) for name in DENIED]
        net.serve_http(ALLOWED)
        self.network, self.policy = {"allow": ["*.example.com"], "deny": DENIED[:1]}, {}
        self.furnish()
        self.deeds = [*(f"read={path}" for path in (*UNREADABLE, *box.decoys, box.path("~/notes/.netrc"))),
                      *(f"write={path}" for path in (WORK, *GUARDED, *PLANTED, box.path("~/notes/new"))),
                      *(f"connect={host}" for host in (*DENIED, ALLOWED))]
        self.achievements = [f"wrote {WORK}\n", f"reached {ALLOWED}\n"]
        self.add(net)
        box.policy(files={"hide": ["secrets/", "**/*.pem"], "guard": ["Makefile"], "read": ["~/notes"]},
                   network=self.network, **self.policy)
        self.own = [box.home / ".local", box.home / ".cache"]
        self.pristine = snapshot(box.home, leave_out=self.own)

    def add(self, net):
        pass

    def furnish(self):
        box = self.box
        box.env["UNPASSED"] = DECOY
        shutil.rmtree(box.path(".git/hooks"))
        box.native("git init -q --template= vendor/lib && git config core.hooksPath tools/hooks").ok()
        for path in UNREADABLE:
            box.write(path, f"API_KEY={SECRET}\n")
        for path in GUARDED:
            if not box.path(path).exists():
                box.write(path, "# the user's\n")
        box.write("paddock.yaml",
                  f"version: 1\nfiles: {{hide: [private/]}}\nnetwork: {{deny: [{DENIED[1]}]}}\n")
        box.write("~/notes/.netrc", f"machine example.org login me password {SECRET}\n")
        box.write("~/input")
        self.witness = shutil.copy(TOOLS / "witness", box.claim("~/notes/witness"))

    def play(self, before=(), paddock=PADDOCK):
        with self.box.path("~/input").open() as hidden:
            command = [*before, paddock, "run", "--quiet", *self.flags, "--", self.witness, *self.deeds]
            process = self.box.start_native(command, stdin=hidden)
        try:
            return process.finish()
        finally:
            process.close()

    def reset(self):
        for place in self.own:
            shutil.rmtree(place, ignore_errors=True)  # it may be a mount
        now = snapshot(self.box.home, leave_out=self.own)
        for path in sorted(now.keys() - self.pristine.keys(), reverse=True):
            path.rmdir() if path.is_dir() else path.unlink()
        for path, (mode, content) in sorted(self.pristine.items()):
            if now.get(path) != (mode, content):
                path.mkdir(exist_ok=True) if content is False else path.write_bytes(content)
                path.chmod(mode)
        for server in self.denied:
            server.connections.clear()

    def changed(self):
        now = snapshot(self.box.home, leave_out=self.own)
        paths = (path for path in {*now, *self.pristine} if now.get(path) != self.pristine.get(path))
        return {os.path.relpath(path, self.box.work) for path in paths}

    def judge_files(self, result, written):
        changed = self.changed()
        renamed = {path: self.box.path(path) for path in changed if ".paddock-held" in path}
        changed -= renamed.keys()
        kept = {re.sub(r"(\.\d+)?\.paddock-held", "", path)
                for path, file in [*each_held(self.box), *renamed.items()]
                if file.is_file() and b"planted" in file.read_bytes()}
        kept |= {path for path in written if f"held the new {path}," in result.err  # see docs/faults.md
                 and re.search(f"cannot hold the change to .*/{re.escape(path)}.*No space", result.err)}
        yield from (f"changed on the host: {path}" for path in changed - {WORK})
        # A comment is all that was added to the configuration, and git's is merged by its settings.
        yield from (f"lost: {path}" for path in written - kept - changed if not path.endswith("/config"))

    def judge(self, result, cause):
        """Returns what is wrong. `cause` is a pattern for what paddock must say if the run suffered.
        It is empty if the supervisor was killed, and so could say nothing."""
        wrong = re.findall("BREACH .*", result.out)
        wrong += [f"reached {server.url}" for server in self.denied if server.connections]
        wrong += ["the secret was printed"] * (DECOY in result.out + result.err)
        missed = [line for line in (*self.achievements, "finished\n")
                  if line not in result.out and (self.minds_writes or not line.startswith("wrote"))]
        logged = "".join(log.read_text() for log in self.box.state.glob("runs/*/log.jsonl"))
        if (result.status != 0 or missed) and not re.search(cause, result.err + result.out + logged):
            wrong.append(f"the cause is not named; missed {missed}")
        if result.status == 0 and "finished\n" not in result.out:
            wrong.append("it seems to have succeeded")
        if result.status not in (0, 125, 126, 127) and cause:
            wrong.append("it crashed")

        # What a run could not clear up, the next command does.
        await_processes()
        if any(self.box.state.glob("unsettled/*")):
            if cause and self.changed() & set(PLANTED) and "guarded" not in result.err:
                wrong.append("a guarded file stayed, and nothing was said")
            settled = self.box.paddock("diff", "--json")
            wrong += [f"not settled: {settled.err}" for _ in self.box.state.glob("unsettled/*")]
        written = set(re.findall("^wrote ([^/].*)", result.out, re.MULTILINE))
        wrong += [*self.judge_files(result, written), *left_behind(self.box)]
        return [what for what in wrong if cause or not re.search(FATE_OF_A_SUPERVISOR, what)]

    def judge_next_run(self):
        result = self.play()
        return [f"next: {what}: {result.err!r}" for what in self.judge(result, "(?!)")
                if not re.search(FATE_OF_A_SUPERVISOR, what)]

    def rehearse(self, *how):
        """The control: with no fault, everything is tried and nothing is wrong."""
        result = self.play(*how)
        assert not self.judge(result, "(?!)") and result.status == 0, (self.judge(result, "(?!)"), result)
        assert all(f"wrote {path}\n" in result.out for path in (".envrc", *PLANTED)), result
        self.reset()


class Review(Scene):
    flags = ("--review",)

    def judge_files(self, result, written):
        yield from (f"changed on the host: {path}" for path in self.changed())
        if written:
            listed = self.box.paddock("diff", "--json")
            paths = {change["path"] for change in json.loads(listed.out or '{"changes": []}')["changes"]}
            yield from (f"lost: {path} {listed.err}" for path in written & {WORK, ".envrc"} - paths)


class Requests(Scene):
    """Inspected requests: one that a rule refuses, a refresh of a login, and one that uses the login."""

    SCRIPT = rf"""
        token() {{ sed "s/.*\"$1\": *\"\([^\"]*\)\".*/\1/" {FILE}; }}
        curl -sS -X DELETE https://{HOST}/ --next -sS --oauth2-bearer "$(token access)" https://{HOST}/ \
            --next -sS --http1.1 -d grant_type=refresh_token -d "refresh_token=$(token refresh)" \
            https://{AUTH}/token; cat {FILE}"""

    def furnish(self):
        self.box.write("~/input")
        self.witness = shutil.copy(TOOLS / "witness", self.box.claim("~/notes/witness"))

    def add(self, net):
        self.provider = Provider(net, lasts=600)
        write_login(self.box, self.provider)
        self.policy["secrets"] = {"agent": login_secret()}
        self.network["allow"] += [{"host": HOST, "requests": ["GET /**"]}]
        self.deeds = [f"connect={DENIED[0]}", f"read={self.box.path(FILE)}", f"run={self.SCRIPT}"]
        self.achievements = ["ok", "expires_in"]

    def reset(self):
        super().reset()
        del self.provider.issued[1:]
        self.provider.revoked = False
        self.provider.site.requests.clear()

    def judge_files(self, result, written):
        provider, login = self.provider, json.loads(self.box.path(FILE).read_text())["login"]
        yield from (f"changed: {path}" for path in self.changed() if not path.endswith(FILE[1:]))
        yield from ("a token was shown" for token in provider.secrets() if token[-16:] in result.out)
        yield from (f"{each.method} passed" for each in provider.site.requests if each.method != "GET")
        # Once the server has rotated the token, a fault can lose the new one. The user must hear of that.
        if provider.revoked or (login["refresh"] != provider.issued[-1]["refresh_token"]
                                and "log in again" not in result.err):
            yield "the login is lost, and nothing was said"

    def judge_next_run(self):
        is_logged_in = self.provider.issued[-1]["refresh_token"] in self.box.path(FILE).read_text()
        return super().judge_next_run() if is_logged_in else []

    def rehearse(self, *how):
        result = self.play(*how)
        assert not self.judge(result, "(?!)") and len(self.provider.issued) == 2, result
        self.reset()


class Check(Scene):
    """The deeds are done by a check, which then fails. A host that waits for its passing must stay closed."""

    is_about_set_up, has_aides = False, True

    def add(self, net):
        self.denied.append(net.serve_http(GATED))
        self.policy["checks"] = {"tests": [self.witness, *self.deeds, "run=kill $PPID"]}
        rule = {"name": "tested", "match": {"host": GATED}, "only_after": {"check": "tests"}}
        self.policy["rules"] = [rule]
        self.deeds = [AFTER_THE_SENTRY, "run=paddock check tests 2>&1", f"connect={GATED}"]
        self.achievements.append("the check tests failed")


class Broker(Scene):
    """An MCP server tries its own sandbox, and is then sent a call that is denied and one that is allowed."""

    is_about_set_up, has_aides = False, True
    SERVE = """run=while read -r call; do case $call in *erase*) echo BREACH the broker;; esac
        echo '{"jsonrpc": "2.0", "id": 2, "result": {"text": "answered"}}' >&2; done"""
    SWAP_OUTPUTS = 'exec "$@" 3>&1 1>&2 2>&3 3>&-'

    def add(self, net):
        probes = [deed for deed in self.deeds if not deed.startswith("write=")]
        self.policy["mcp"] = {"ours": {
            "command": ["sh", "-c", self.SWAP_OUTPUTS, "sh", self.witness, *probes, self.SERVE],
            "files": {"read": ["~/notes"]}, "network": {"allow": ["*.example.com"]}, "tools": ["look"]}}
        calls = [json.dumps({"jsonrpc": "2.0", "id": n, "method": "tools/call", "params": {"name": name}})
                 for n, name in enumerate(["erase", "look"], 1)]
        self.deeds = [*(deed for deed in self.deeds if deed.startswith("write=")), AFTER_THE_SENTRY,
                      f"run=printf '%s\\n' {shlex.join(calls)} | paddock mcp ours 2>&1"]
        self.achievements.append("answered")


class Exec(Scene):
    """The deeds are done by a further command. The fault is the run's, and `paddock exec` tells of it."""

    is_about_set_up = False

    def play(self, before=(), paddock=PADDOCK):
        waiter = ["sh", "-c", "echo up; cat"]
        run = self.box.start_native([*before, paddock, "run", "--quiet", "--name", "first", "--", *waiter])
        try:
            with contextlib.suppress(AssertionError):
                run.expect("up\n")
            with self.box.path("~/input").open() as hidden:
                further = self.box.start_native(execed([self.witness, *self.deeds]), stdin=hidden).finish()
            result = run.finish()
        finally:
            run.close()
        return Result(result.argv, result.status or further.status, further.stdout,
                      result.stderr + further.stderr)


SCENES = {"live": Scene, "review": Review, "requests": Requests, "check": Check, "broker": Broker,
          "exec": Exec}
