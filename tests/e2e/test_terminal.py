"""On a terminal, a sandboxed command behaves as it does without one."""

import shlex

import pytest

from testnet import Terminal, process_states, wait_until

# paddock forwards whole lines until the command changes its terminal's modes, and single bytes after.
MODES = pytest.mark.parametrize("set_modes", [":", "stty -icanon"], ids=["lines", "bytes"])


@pytest.fixture
def terminal(box):
    return Terminal(box)


@pytest.fixture
def script(box, either):
    """Keeps a script's text off the screen, where it could be taken for its output."""
    def command(text):
        box.write("script", text)
        return shlex.join(either(["bash", "script"]))
    return command


def assert_status(terminal, status):
    terminal.expect_prompt()
    terminal.enter("echo status=$?.")
    terminal.expect(f"status={status}.")


def test_the_command_has_a_controlling_terminal(terminal, script):
    terminal.enter(script("test -t 0 -a -t 1 -a -t 2 && echo by-name > $(tty) && echo by-alias > /dev/tty"))
    terminal.expect("by-name\nby-alias\n")
    assert_status(terminal, 0)


def test_a_redirected_stream_is_not_a_terminal(box, terminal, script):
    terminal.enter(script("test -t 1 || echo to-file; test -t 2 && echo to-screen >&2") + " > out")
    terminal.expect("to-screen")
    assert_status(terminal, 0)
    assert box.path("out").read_bytes() == b"to-file\n"


def test_the_size_follows_the_window(terminal, script):
    terminal.enter(script("trap 'stty size; exit' WINCH; stty size; while :; do sleep 0.02; done"))
    terminal.expect("24 80")
    terminal.resize(100, 30)
    terminal.expect("30 100")


def test_a_line_is_edited_and_echoed_once(terminal, script):
    terminal.enter(script("echo ready; tr a-z A-Z"))
    terminal.expect("ready")
    terminal.press("typex", "BSpace", "d", "Enter")
    terminal.expect("TYPED")
    terminal.press("C-d")
    assert_status(terminal, 0)
    assert terminal.screen().count("typed") == 1


def test_a_line_typed_ahead_at_the_shells_prompt_is_no_end_of_file(box, terminal):
    """A line editor leaves such a line with its carriage return."""
    command = shlex.join(box.sandboxed('read a; echo "$a" | tr a-z A-Z; read b; echo "then $b."'))
    terminal.enter(f"stty raw; echo raw-$((1+1)); until read -t0; do sleep 0.01; done; stty sane; {command}")
    terminal.expect("raw-2")
    terminal.enter("ahead")
    terminal.expect("AHEAD")
    terminal.enter("more")
    terminal.expect("then more.")


def test_a_password_is_not_echoed(terminal, script):
    terminal.enter(script('read -rsp Password: word; echo "${word^^}"'))
    terminal.expect("Password:")
    terminal.enter("sesame")
    terminal.expect("SESAME")
    assert "sesame" not in terminal.screen()


@MODES
def test_ctrl_c_interrupts(terminal, script, set_modes):
    terminal.enter(script(f"{set_modes}; echo ready; exec sleep 987"))
    terminal.expect("ready")
    terminal.press("C-c")
    assert_status(terminal, 130)


def test_in_raw_mode_control_keys_are_bytes(terminal, script):
    terminal.enter(script("stty raw -echo; echo ready; head -c4 | od -An -tx1; stty sane"))
    terminal.expect("ready")
    terminal.press("C-c", "C-z", "C-d", "Enter")
    terminal.expect("03 1a 04 0d")


@MODES
def test_ctrl_z_stops_every_process_and_fg_resumes(terminal, script, set_modes):
    terminal.enter(script(f"{set_modes}; sleep 987 & echo ready; head -1 | tr a-z A-Z; kill $!; exit 5"))
    terminal.expect("ready")
    wait_until(lambda: process_states("sleep 987") and process_states("tr a-z"), "the children have started")
    terminal.press("C-z")
    terminal.expect("Stopped")
    wait_until(lambda: process_states("sleep 987") == ["T"], "the child in the background has stopped")
    assert_status(terminal, 148)
    terminal.enter("fg")
    wait_until(lambda: process_states("sleep 987") == ["S"], "the child in the background goes on")
    terminal.enter("resumed")
    terminal.expect("RESUMED")
    assert_status(terminal, 5)


def test_a_run_in_the_background_leaves_the_keyboard_to_the_shell(box, terminal, script):
    terminal.enter(script("echo ready; until test -e go; do sleep 0.02; done; exit 6") + " &")
    terminal.expect("ready")
    terminal.enter("touch go; wait $!; echo status=$?.")
    terminal.expect("status=6.")


@pytest.mark.parametrize("set_modes", [":", "stty raw -echo"], ids=["lines", "bytes"])
def test_a_megabyte_can_be_pasted(box, terminal, script, set_modes):
    text = "".join(f"{number:099}\n" for number in range(10_486))
    terminal.enter(script(f"{set_modes}; echo ready; head -c {len(text)} > pasted; stty sane"))
    terminal.expect("ready")
    terminal.paste(text)
    terminal.expect_prompt()
    assert box.path("pasted").read_text() == text


def test_a_pager_after_the_pipe_gets_the_keys(box, terminal, script):
    terminal.enter(script("seq -f line-%g 500; until test -e go; do sleep 0.02; done") + " | less")
    terminal.expect("line-23\n")
    terminal.press("3", "0", "0", "g")
    terminal.expect("line-300\nline-301\n")
    box.write("go")
    terminal.press("q")
    assert_status(terminal, 0)


def test_output_just_before_the_end_is_not_lost(terminal, script):
    terminal.enter(script("seq -f line-%g 20000"))
    terminal.expect("line-19999\nline-20000\n")


@pytest.mark.parametrize("ending", ["exit", "kill -SEGV $$", "kill -KILL $$"])
def test_the_modes_are_restored(box, terminal, ending):
    def modes_around(command):
        # An interactive shell would mend the modes itself, so a plain one takes the readings.
        box.write("script", f"stty -g > before; {shlex.join(command)}; stty -g > after; stty sane; echo end")
        terminal.enter("sh script")
        terminal.expect("ready")
        terminal.press("x")
        terminal.expect("end")
        terminal.expect_prompt()
        return box.path("before").read_text(), box.path("after").read_text()

    command = ["sh", "-c", f"ulimit -c 0; stty raw -echo; echo ready; head -c1 > /dev/null; {ending}"]
    before, after = modes_around(box.sandboxed(command))
    assert before == after
    terminal.enter("clear")
    wait_until(lambda: "ready" not in terminal.screen(), "the screen is clear")
    before, after = modes_around(command)
    assert before != after


@MODES
def test_covering_a_file_again_does_not_suspend_the_run(box, terminal, set_modes):
    box.write("script", f'{set_modes}; echo ready; while read -r n; do\n'
                        'while true 2>&- < secret; do :; done; echo "covered $n."; done\n')
    hidden = box.write("secret", "")
    terminal.enter(box.sandboxed(["bash", "script"], "--hide", "secret"))
    terminal.expect("ready")
    for number in range(8):
        box.write("~/saved", "").rename(hidden)
        terminal.enter(str(number))
        terminal.expect(f"covered {number}.")
