"""The desktop is closed until the policy opens it, and the paste key hands in one image."""

import shlex
import socket

import pytest

from desktops import PNG, Wire, install
from testnet import Terminal, wait_until

QUERY = r"printf 'a\033]52;c;?\007b\033_Gt=f;Lw==\033\\c\033]52;c;aGk=\007end'"
FETCH = "xclip -selection clipboard -t image/png -o"


@pytest.fixture
def copy(box):
    """Starts an X server that wants a cookie. Returns a function that puts something on its clipboard."""
    box.env.update(DISPLAY=":7", XAUTHORITY=box.home / "cookies")
    box.claim("/tmp/.X11-unix/X7")
    box.claim("/tmp/.X7-lock")
    box.native(["xauth", "add", ":7", ".", "12" * 16]).ok()
    server = box.start_native(["Xvfb", ":7", "-displayfd", "1", "-noreset", "-auth", box.env["XAUTHORITY"],
                               "-extension", "GLX", "-screen", "0", "64x64x8"])
    server.expect("7")

    def put(content, kind):
        xclip = ["xclip", "-selection", "clipboard", "-t", kind]
        box.start_native([*xclip, "-quiet", box.write("~/copied", content)])
        wait_until(lambda: box.native([*xclip, "-o"]).stdout == content, "it is copied")
    return put


@pytest.mark.parametrize("clipboard, query", [("paste", b""), ("read", b"\x1b]52;c;?\a")])
def test_requests_for_files_and_for_a_closed_clipboard_are_removed(box, clipboard, query):
    box.policy(desktop={"clipboard": clipboard})
    wire = Wire(box)
    box.start(QUERY, "--quiet", **wire.streams).finish()
    assert wire.expect(b"end") == b"a" + query + b"bc\x1b]52;c;aGk=\aend"
    assert [line["kind"] for line in box.log()].count("terminal") == 1


def test_a_query_through_a_pipe_gets_an_empty_answer(box, either):
    wire = Wire(box)
    command = either(["sh", "-c", f"stty raw -echo; {QUERY}; head -n1 > heard; stty sane"])
    run = box.start_native(f"{shlex.join(map(str, command))} | cat", **wire.streams)
    wire.expect(b"\x1b]52;c;?\a")
    wire.send(b"\x1b]52;c;c2VjcmV0\a\r\n")
    run.finish()
    assert (b"c2VjcmV0" in box.path("heard").read_bytes()) == (command[0] == "sh")


def test_copying_goes_through_the_terminal(box):
    wire = Wire(box)
    box.start("printf hi | xclip -sel clip; printf hi | xsel -bi; wl-copy hi", **wire.streams).finish()
    wire.expect(b"\x1b]52;c;aGk=\a", count=3)


def test_the_paste_key_hands_in_one_image(box, copy):
    copy(PNG, "image/png")
    box.write("script", f"""stty raw -echo
        {FETCH} > early; printf '\\026'; echo ready; head -c1 > /dev/null
        xclip -selection clipboard -t TARGETS -o > types; xsel -bo > text; {FETCH} > first
        wl-paste --type image/png > second; echo again; head -c1 > /dev/null
        xclip -selection clipboard -t TARGETS -o > no-types; {FETCH} > mislabelled; stty sane; echo end""")
    terminal = Terminal(box)
    terminal.enter(box.sandboxed(["bash", "script"]))
    terminal.expect("ready")
    terminal.press("C-v")
    terminal.expect("again")
    copy(b"a password", "image/png")
    terminal.press("C-v")
    terminal.expect_prompt()
    got = {name: box.path(name).read_bytes() for name in "early types text first second mislabelled".split()}
    assert got == dict(early=b"", types=b"image/png\n", text=b"", first=PNG, second=b"", mislabelled=b"")


@pytest.mark.parametrize("key, clipboard, image, want", [
    (b"\x1b[118;5u", "paste", "cat ~/image", PNG), (b"\x1b[200~\x16\x1b[201~", "paste", "cat ~/image", b""),
    (b"\x16", "none", "cat ~/image", b""), (b"\x16", "paste", "cat ~/image; head -c 33M /dev/zero", b""),
], ids=["kitty's encoding", "pasted text", "closed", "too large"])
def test_what_else_decides_a_paste(box, key, clipboard, image, want):
    box.policy(desktop={"clipboard": clipboard})
    box.write("~/image", PNG)
    install(box, "wl-paste", f'case "$*" in *list-types) echo image/png;; *) {image};; esac')
    wire = Wire(box)
    run = box.start(f"stty raw -echo; echo ready; head -c{len(key)} > /dev/null; wl-paste -t image/png > got",
                    env={"WAYLAND_DISPLAY": "wayland-0"}, **wire.streams)
    wire.expect(b"ready")
    wire.send(key)
    run.finish()
    assert box.path("got").read_bytes() == want


def test_x11_and_the_clipboard_are_closed_until_opened(box, copy):
    copy(b"text", "UTF8_STRING")
    real = "/usr/bin/xclip -selection clipboard -o"
    box.assert_stopped(f"DISPLAY=:7 {real}")
    box.assert_stopped("xclip -selection clipboard -o")
    box.policy(desktop={"clipboard": "read"})
    assert box.run("xclip -selection clipboard -o").ok() == "text"
    box.policy(desktop={"x11": True})
    result = box.run(real)
    assert result.ok() == "text" and "desktop.x11 is open: the command can watch your screen" in result.err


def test_the_session_bus_is_closed_until_opened(box):
    address = box.env["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={box.home}/bus"
    box.start_native(["dbus-daemon", "--session", "--address", address, "--print-address"]).expect("guid")
    call = "--print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.GetId"
    box.assert_stopped(f"dbus-send --bus={address} {call}")
    box.policy(desktop={"bus": True})
    assert "string" in box.run(f"dbus-send --session {call}").ok()


@pytest.mark.parametrize("key, name, variable", [("wayland", "wayland-0", "WAYLAND_DISPLAY"),
                                                 ("sound", "pulse/native", "PULSE_SERVER"),
                                                 ("sound", "pipewire-0", "PIPEWIRE_REMOTE")])
def test_a_key_shows_its_socket_and_no_other(box, key, name, variable):
    box.env["XDG_RUNTIME_DIR"] = box.home / "run"
    box.policy(desktop={key: True})
    assert f"desktop.{key} stays closed" in box.run("true").err
    for each in name, "bus":
        listener = box.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(box.claim(f"~/run/{each}")))
        listener.listen()
    connect = f"import socket; socket.socket(socket.AF_UNIX).connect('${{{variable}#unix:}}')"
    box.run(f'python3 -c "{connect}" && ! test -e {box.home}/run/bus').ok()


def test_a_repository_cannot_open_the_desktop_but_can_close_the_clipboard(box):
    box.write("paddock.yaml", "version: 1\ndesktop: {open: [https://example.com], clipboard: read,\n"
                              "  x11: true, wayland: true, bus: true, sound: true}\n")
    box.run("true").refused(*(f"desktop.{key}: " for key in "open clipboard x11 wayland bus sound".split()),
                            "Risk: the command can record your microphone")
    box.write("paddock.yaml", "version: 1\ndesktop: {clipboard: none}\n")
    box.run("true").ok()
