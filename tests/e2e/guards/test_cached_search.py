"""The search is cached, and is never stale."""

import os

import pytest

from holding import held
from testnet import DECOY, wait_until


@pytest.fixture
def cache(box):
    """A workspace that is large enough to have one."""
    for number in range(150):
        box.write(f"tree/{number}/file")
    box.write("tree/9/key.pem", DECOY)
    wait_until(lambda: box.run("true").ok() == "" and list(box.state.glob("listings/*")), "the cache")
    return next(box.state.glob("listings/*"))


def test_setting_a_directorys_time_back_hides_nothing(box, cache):
    box.run("touch -r tree/7 stamp && echo x > tree/7/.envrc && touch -r stamp tree/7").ok()
    assert set(held(box)) == {"tree/7/.envrc"}

    before = box.path("tree/8").stat()
    box.write("tree/8/.env", f"TOKEN={DECOY}\n")
    os.utime(box.path("tree/8"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert DECOY not in box.run("cat tree/8/.env").ok()


def test_a_large_tree_is_searched_whole_with_and_without_the_cache(box):
    for number in range(600):
        box.write(f"tree/{number % 30}/{number}/key.pem", DECOY)
    for _ in range(2):
        assert box.run("cat tree/*/*/key.pem; echo tree/*/*/* | wc -w", "--hide", "*.pem").ok() == "600\n"


def test_a_new_pattern_does_not_use_the_old_cache(box, cache):
    box.assert_stopped("cat tree/9/key.pem", "--hide", "*.pem")


@pytest.mark.parametrize("damage", [lambda data: data.replace(b".env\0", b".enw\0"), lambda data: data[:-7],
                                    lambda data: b""], ids=["changed", "cut", "empty"])
def test_a_damaged_cache_is_rebuilt(box, cache, damage):
    box.write("tree/8/.env", f"TOKEN={DECOY}\n")
    wait_until(lambda: cache.unlink(missing_ok=True) or box.run("true").ok() == "" and cache.exists()
               and b".env\0" in cache.read_bytes(), "the cache")
    box.native(f"rm -r {box.state}/repos/*/masks").ok()
    damaged = damage(cache.read_bytes())
    cache.write_bytes(damaged)
    assert DECOY not in box.run("cat tree/8/.env").ok()
    assert cache.read_bytes() != damaged
