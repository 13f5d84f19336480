"""What a managed policy forces, where a run takes seconds."""

from managing import FILE, manager


def test_a_forced_guest(box, vm):
    boot = "cat /proc/sys/kernel/random/boot_id"
    flags = [flag for flag in vm if flag != "--vm"]
    with manager(box)("vm: {enabled: true}\nfiles: {read: []}"):
        assert box.run(boot, *flags).ok() != box.native(boot).ok()
    assert box.run(boot, *flags).ok() == box.native(boot).ok()


def test_a_forced_time_limit(box):
    box.policy(limits={"time": "unlimited"})
    with manager(box)("limits: {time: 1s}"):
        result = box.run("sleep 60")
    assert result.status == 124 and f"{FILE}:2" in result.err
    box.run("sleep 2").ok()
