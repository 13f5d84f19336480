"""--review: the workload changes a copy, and the host's tree stays as it was."""

from testnet import snapshot


def test_the_host_does_not_change(box):
    box.write("a", "old\n")
    before = snapshot(box.work)
    assert box.run("echo new > a; echo x >> .git/config.x; echo > .git/hooks/x; git add -A; git commit -qm x; cat a; git config a.b c",
                   "--review").ok() == "new\n"
    assert snapshot(box.work) == before
