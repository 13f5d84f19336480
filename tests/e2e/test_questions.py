"""A question is answered on the run's terminal, by the user and by nobody else."""

import os
import re
import shlex
import signal

import pytest

from desktops import Wire, install, install_browser
from testnet import Terminal, process_states, wait_until

URL = "https://other.example.com/page"
ANNOUNCED, READY = "press Ctrl-] to answer", "Answer, then Enter:"

FULL_SCREEN = f"""
import curses, subprocess
def main(screen):
    curses.raw()
    opener, keys = subprocess.Popen(["xdg-open", "{URL}"], stderr=subprocess.DEVNULL), []
    while ord("q") not in keys:
        screen.erase()
        screen.addstr(0, 0, "top of the picture")
        screen.addstr(5, 5, f"rows {{screen.getmaxyx()[0]}} keys {{keys}} status {{opener.poll()}}")
        screen.timeout(50)
        if (key := screen.getch()) == curses.KEY_RESIZE:
            screen.clear()
        elif key != -1:
            keys.append(key)
curses.wrapper(main)
"""


@pytest.fixture
def opened(box):
    return install_browser(box)


def start(box, script, after=""):
    terminal = Terminal(box)
    box.write("script", script)
    terminal.enter(shlex.join(box.sandboxed(["bash", "script"])) + after)
    return terminal


def open_question(terminal):
    terminal.expect(ANNOUNCED)
    terminal.press("C-]")
    terminal.expect(READY)


def test_one_yes_opens_one_page_and_the_screen_comes_back(box, opened):
    install(box, "notify-send", 'printf "%s\\n" "$@" >> ~/notified')
    notified = box.write("~/notified")
    terminal = start(box, f'echo earlier; xdg-open "{URL}?a&b"; echo "status $?.";'
                          'read -r x; echo "${x^^}"')
    open_question(terminal)
    assert URL in terminal.screen() and "earlier" not in terminal.screen()
    assert "always" not in terminal.screen() and opened() == []
    terminal.press("a", "Enter")  # which is not on offer
    terminal.press("y", "Enter")
    terminal.expect("status 0.")
    terminal.press("linex", "BSpace", "Enter")
    terminal.expect("LINE\n")
    assert "earlier" in terminal.screen() and opened() == [f"{URL}?a&b"]
    wait_until(lambda: f"{URL}?a&#38;b" in notified.read_text(), "the desktop has been told")


def test_a_full_screen_program_is_drawn_again_and_gets_none_of_the_keys(box, opened):
    box.write("agent.py", FULL_SCREEN)
    terminal = start(box, "python3 agent.py")
    terminal.expect("status None")
    terminal.expect(ANNOUNCED)
    terminal.press("C-]", "C-]")
    terminal.expect("keys [29] status None")
    terminal.press("C-]")
    terminal.expect(READY)
    terminal.press("n", "Enter")
    terminal.expect("rows 24 keys [29] status 1")
    assert terminal.screen().startswith("top of the picture") and "paddock" not in terminal.screen()
    terminal.press("q")
    terminal.expect("the user said no")
    assert opened() == []


def test_a_server_inside_is_published_for_the_browser(box):
    install_browser(box, then='curl -s "$1" > ~/page')
    page = box.write("~/page")
    terminal = start(box, "busybox httpd -p 127.0.0.1:14551; xdg-open http://localhost:14551/README.md; cat")
    open_question(terminal)
    assert "Port 14551 of the sandbox" in terminal.screen()
    assert box.native("curl -s http://localhost:14551/README.md").status != 0
    terminal.press("y", "Enter")
    wait_until(lambda: page.read_text() == "# project\n", "the browser has the page")


def test_a_run_in_a_pipeline_cannot_ask(box, opened):
    start(box, f"xdg-open {URL}", after=" | cat").expect("nobody to ask")


def test_only_keys_pressed_at_the_real_prompt_answer(box, opened):
    wire = Wire(box)
    script = (f"stty raw -echo; printf '\\033[>1u\\033[>4;2m\\033[?25l\\033[2;9r\\033]0;left open';"
              f"for n in 1 2 3; do xdg-open {URL}$(printf '\\302\\233') & done;"
              "until test -e go; do sleep 0.02; done; echo forged; touch printed; wait; echo end")
    run = box.start(script, **wire.streams)
    before = wire.expect(ANNOUNCED.encode())
    assert b"\a\x1b]9;paddock has a question\a" in before
    wait_until(lambda: process_states(f"xdg-open {URL}\x9b") == ["S"] * 3, "all three ask")

    wire.send(b"y\r\x1b[93;5uy\r")  # the key in kitty's encoding, amid what was typed ahead
    probes = re.findall(rb"\x1b\[(\d+;\d+)H\x1b\[6n", wire.expect(b"Esc leaves"))
    box.write("go")
    wait_until(box.path("printed").exists, "the workload has tried to draw")
    provoked = b"y\r" + b"\x1b[1;1Ry\r" * 8  # an answerback, and positions that the workload asked for
    wire.send(provoked + b"".join(b"\x1b[%sR" % place for place in probes) + b"y\r")
    wire.expect(READY.encode())
    wire.send(b"\x1b]ly\x1b\\\r\x1b]52;c;y\a\r\x1bP1$ry\x1b\\\r")
    wire.send(b"\x1b[Myyy\r\x1b[?121u\r\x1b[200~y\r\x1b[201~\rz")
    assert b"forged" not in wire.expect(b"Enter: z") and opened() == []

    wire.send(b"\x7f\x1b[121u\x1b[121;1:3u\x1b[13u")
    after = wire.expect(b"end")[len(before):]
    run.finish()
    assert opened() == [URL + "%C2%9B"]
    assert b"\x1b[2;9r\x1b[?1049l\x1b[?25l\x1b[?2004lforged" in after
    assert not re.search(rb"\x1b\[[<>=][\d;]*[um]", after)  # the keyboard's modes are as they were


def test_a_question_that_outlives_the_run_is_a_no(box, opened):
    terminal = start(box, f"xdg-open {URL} & until test -e go; do sleep 0.02; done; echo last words")
    open_question(terminal)
    box.write("go")
    terminal.expect("last words")
    terminal.expect("the run ended before")
    terminal.expect_prompt()
    assert opened() == [] and READY not in terminal.screen()


@pytest.mark.parametrize("set_up, times", [(":", 1), ("stty raw; printf '\\033[?1049h'", 2)],
                         ids=["among lines", "over a picture, and again at the end"])
def test_a_notice_suits_the_screen(box, set_up, times):
    wire = Wire(box)
    run = box.start(f"{set_up}; printf ready; until test -e go; do sleep 0.02; done", **wire.streams)
    wire.expect(b"ready")
    os.kill(int(box.native(["pgrep", "-P", str(run.pid), "-f", "paddock-gateway"]).ok()), signal.SIGKILL)
    shown = wire.expect(b"the network is closed").partition(b"ready")[2]
    assert shown.startswith(b"\r\npaddock: ") if times == 1 else b"\n" not in shown
    box.write("go")
    run.finish()
    assert wire.seen().count(b"the network is closed") == times
