"""The secrets in a workspace's untracked .env files are masked, and only the user lifts a mask."""

import pytest

from testnet import DECOY, wait_until

TOKEN = "ghp_q7Zp2LmX9vB4tR8wK1yN6cF3"
ENV = f"PORT=3000\nAPI_KEY={DECOY}\n"


def reads_secret(box, path=".env", *flags, **options):
    return DECOY in box.run(["cat", path], *flags, **options).ok()


def test_only_the_secrets_change(box):
    secrets = [TOKEN, "hunter2-hunter2", "remote-password", "commented-out", "MIIEvQIBADANBg"]
    kept = ["\ufeff# settings\r\n", "PORT = 3000 # http\r\n", "LOCAL=postgres://app:app@localhost/app\r\n",
            "export GITHUB_TOKEN='ghp_", "REMOTE=postgres://app:", "@db.example/app\r\n", "LAST=1"]
    box.write(".env", f"{''.join(kept[:3])}export GITHUB_TOKEN='{TOKEN}'\r\nPASSWORD=\"{secrets[1]}\"\r\n"
                      f"REMOTE=postgres://app:{secrets[2]}@db.example/app\r\n# OLD_SECRET={secrets[3]}\r\n"
                      f"PEM=\"-----BEGIN PRIVATE KEY-----\r\n{secrets[4]}\r\n"
                      "-----END PRIVATE KEY-----\"\r\nLAST=1")
    result = box.run("cat .env /.paddock/masked*")
    inside = result.stdout.decode()
    assert [part for part in kept if part not in inside] == []
    assert [secret for secret in secrets if secret in inside + result.err] == []
    [notice] = result.err.splitlines()
    assert "masked GITHUB_TOKEN, PASSWORD, REMOTE and 2 more in .env" in notice
    assert "--reveal .env" in notice and "files.mask" in notice
    assert box.run("true", "--quiet").err == ""


@pytest.mark.parametrize("path", [".env.local", "apps/web/.env", ".envrc", "logs/.env.production"])
def test_nested_files_and_other_names(box, path):
    box.write(path, ENV)
    assert not reads_secret(box, path)
    assert reads_secret(box, path, "--reveal", path)


@pytest.mark.parametrize("flags", [[], ["--read", "~"]])
def test_a_read_only_workspace(box, flags):
    box.write("deep/.env", ENV)
    box.policy(files={"workspace": "read"})
    assert not reads_secret(box, "deep/.env", *flags)


@pytest.mark.parametrize("path, line", [(".env", "REMOTE=https://{}:x-oauth-basic@git.example/app"),
                                        (".git-credentials", "https://{}:x-oauth-basic@git.example")])
def test_a_token_in_the_place_of_a_user(box, path, line):
    token = "0a1b2c3d4e" * 4
    box.write(path, line.format(token) + "\n")
    inside = box.run(["cat", path]).ok()
    assert token not in inside and "@git.example" in inside
    assert token in box.run(["cat", path], "--reveal", path).ok()


def test_a_link_masks_what_it_leads_to(box):
    box.write("config/dev.vars", ENV)
    box.link(".env", "config/dev.vars")
    assert DECOY not in box.run("cat .env config/dev.vars").ok()
    box.path(".env").unlink()
    assert not reads_secret(box, "config/dev.vars")
    assert reads_secret(box, "config/dev.vars", "--reveal", "config")


def test_a_link_out_of_the_sandbox_brings_nothing_in(box):
    box.link(".env", box.write("~/elsewhere", f"NOTE={DECOY}\nAPI_KEY=abcdefgh\n"))
    assert DECOY not in box.run("cat .env /.paddock/*").out


def test_a_hidden_file_has_no_masked_copy(box):
    box.write("deep/.env", f"NOTE={DECOY}\nAPI_KEY=abcdefgh\n")
    assert DECOY in box.run("cat /.paddock/masked*").out
    result = box.run("cat deep/.env /.paddock/*", "--hide", "deep/")
    assert DECOY not in result.out and "masked" not in result.err


def test_a_file_without_secrets_is_left_alone(box):
    box.write(".env", "PORT=3000\n")
    result = box.run("echo A=1 >> .env")
    assert (result.ok(), result.err) == ("", "")


@pytest.mark.parametrize("content, says", [(ENV.encode("utf-16"), "save it as UTF-8"),
                                           (ENV + "#" * 300_000, "cannot be masked"),
                                           ("A=" + "key=1&" * 300, "more than 256 secrets")],
                         ids=["UTF-16", "huge", "crowded"])
def test_what_cannot_be_masked_is_hidden(box, content, says):
    box.write(".env", content)
    assert says in box.assert_stopped("cat .env").err


def test_locking_a_file_or_its_directory_does_not_unmask_it(box):
    box.write(".env", ENV, mode=0)
    box.write("deep/.env", ENV).parent.chmod(0o400)
    unlock = "chmod 700 .env deep; cat .env deep/.env"
    assert DECOY not in box.run(unlock).out
    assert box.native(unlock).ok().count(DECOY) == 2


@pytest.mark.parametrize("attempt", ["echo x > deep/.env", "cp deep/.env x && mv x deep/.env", "rm deep/.env",
                                     "ln deep/.env other", "mv deep moved"])
def test_nothing_overwrites_or_moves_the_real_file(box, attempt):
    box.write("deep/.env", ENV)
    assert (box.run(attempt).status != 0) == attempt.startswith(("ln", "mv"))
    assert box.path("deep/.env").read_text() == ENV
    box.native(attempt).ok()


@pytest.mark.parametrize("prepare", ["true", "git update-index --index-version 4",
                                     "git add -N new", "rm -rf .git; git init -q --object-format=sha256"])
def test_a_tracked_file_is_not_masked(box, prepare):
    box.write("new")
    box.write("app/.env", "PORT=1\n")
    box.native(f"{prepare}; git add README.md app").ok()
    box.write("app/.env", ENV)
    box.write("app/.env.local", ENV)
    assert reads_secret(box, "app/.env")
    assert not reads_secret(box, "app/.env.local")


def test_a_worktree_has_its_own_index(box):
    box.native("git worktree add -q ../tree").ok()
    box.write("~/tree/.env", ENV)
    box.write("~/tree/.env.local", ENV)
    box.native("git add .env", cwd="~/tree").ok()
    assert reads_secret(box, cwd="~/tree")
    assert not reads_secret(box, ".env.local", cwd="~/tree")


def test_a_masked_copy_is_not_committed_unnoticed(box):
    box.write(".env", ENV)
    result = box.run("git add -A && git ls-files")
    assert result.ok() == "README.md\n" and "index" not in result.err
    result = box.run("echo '!.env' > .gitignore && git add -A", "--quiet")
    assert "git rm --cached -f .env" in result.err


def test_one_run_cannot_unmask_the_next(box):
    box.write(".env", ENV)
    box.write("app/.env", ENV)
    box.write("empty/.env", "PORT=1\n")
    box.run("git add -f .env app empty && git commit -qm Add && "
            "(cd app && git init -q && git add -f .env) && "
            "git update-index --add --cacheinfo 100644,$(git rev-parse :.env),moved/.env").ok()
    box.write("empty/.env", ENV)
    assert DECOY not in box.run("cat .env app/.env empty/.env; git log -p").ok()
    assert not reads_secret(box, cwd="app")
    box.path("app").rename(box.path("moved"))
    assert not reads_secret(box, "moved/.env")

    box.native("git add -f .env").ok()  # the real content, which only the user has
    assert reads_secret(box)


@pytest.mark.parametrize("name", [".env.example", ".netrc"])
@pytest.mark.parametrize("real", [".env", "dev.vars"])
def test_a_planted_link_does_not_choose_how_a_file_is_read(box, name, real):
    for i in range(8):  # some link is found before its target, whatever the order of a directory
        box.write(f"{i}/{real}", "PORT=3000\nexport DB_PASSWORD = hunter-two\n")
        if real != ".env":
            box.link(f"{i}/.env", real)
    read = f"cat ?/{real} /.paddock/masked*"
    assert "PORT=3000" in box.run(read).out
    box.run(f"for i in ?; do ln -s {real} $i/{name}; "
            f"mkdir $i-x; ln -s ../$i/{real} $i-x/{name}; done").ok()
    assert "hunter-two" not in box.run(read).out
    assert "hunter-two" in box.native(read).out


def test_a_linked_file_keeps_its_format_once_it_is_on_record(box):
    box.path("~/.netrc").unlink()
    box.link("~/.netrc", box.write("logins", "machine a.example login me password hunter-two\n"))
    for _ in range(2):
        inside = box.run("cat logins").ok()
        assert "login me" in inside and "hunter-two" not in inside


def test_a_masked_template_stays_masked(box):
    box.write(".env.example", f"GITHUB_TOKEN={TOKEN}\n")
    box.run("git add -f .env.example").ok()
    assert TOKEN not in box.run("cat .env.example").ok()
    box.native("git add -f .env.example").ok()
    assert TOKEN in box.run("cat .env.example").ok()


def test_a_record_from_a_newer_paddock_stops_the_run(box):
    box.write(".env", ENV)
    box.run("true").ok()
    [record] = box.state.glob("repos/*/masks/*")
    assert DECOY not in record.read_text()
    record.write_text("paddock mask 2\n")
    box.run("true").refused("newer paddock")


def test_a_file_that_the_host_replaces_is_masked_again(box):
    path = box.write(".env", ENV)
    process = box.start(f"while read line; do grep -c {DECOY} .env; done")

    def is_masked():
        process.send("\n")
        return process.expect("\n") == "0"
    assert is_masked()
    box.write("~/saved", ENV + "EDIT=1\n").rename(path)
    wait_until(is_masked, ".env is masked again")
    assert path.read_text() == ENV + "EDIT=1\n"


def test_a_repository_reveals_nothing_until_it_is_trusted(box):
    box.write(".env", ENV)
    box.write("paddock.yaml", "version: 1\nfiles:\n  reveal: [.env]\n")
    box.run("cat .env").refused("files.reveal: .env", "paddock policy trust")
    box.paddock("policy", "trust").ok()
    assert reads_secret(box)


def test_a_mistyped_reveal_is_refused(box):
    box.run("true", "--reveal", ".evn").refused("cannot reveal", ".evn")


def test_a_planted_link_does_not_redirect_a_reveal(box):
    box.write(".env", ENV)
    box.run("ln -s .env .env.test").ok()
    assert not reads_secret(box, ".env", "--reveal", ".env.test")


@pytest.mark.parametrize("verb", ["read", "write"])
def test_why_explains_a_mask(box, verb):
    box.write(".env", ENV)
    for result in box.paddock("why", verb, ".env"), box.run(["paddock", "why", verb, ".env"]):
        assert result.status == 1
        assert "masked" in result.out
        assert (f"--reveal {box.work}/.env" if verb == "read" else "held for review") in result.out
    box.paddock("why", "--reveal", ".env", verb, ".env").ok()
