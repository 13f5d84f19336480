"""A real terminal with an interactive shell in it, driven through tmux."""

import shlex

from testnet.process import refuse_sanitizer_report, wait_until

PROMPT = "prompt>"


class Terminal:
    """80 columns by 24 rows, in the box's workspace. It closes with the box."""

    def __init__(self, box):
        self._box = box
        self._tmux = ["tmux", "-f", "/dev/null", "-S", box.home / "tmux.socket"]
        box.start_native([*self._tmux, "-D"])
        wait_until(lambda: box.native([*self._tmux, "-N", "list-sessions"]).status == 0, "tmux listens")
        # LeakSanitizer stops a process as it exits, and hangs if a hang-up's SIGCONT comes just then.
        self._call("new-session", "-d", "-x80", "-y24", "env", f"PS1={PROMPT} ", "HISTFILE=",
                   "LSAN_OPTIONS=detect_leaks=0", "bash", "--norc", "--noprofile")
        box.callback(lambda: refuse_sanitizer_report(self._call("capture-pane", "-pJ", "-S-")))
        self.expect_prompt()

    def _call(self, *arguments, **options):
        return self._box.native([*self._tmux, *arguments], **options).ok()

    def screen(self):
        return self._call("capture-pane", "-pJ")

    def press(self, *keys):
        """Keys by their names in tmux, such as C-c."""
        self._call("send-keys", *keys)

    def paste(self, text):
        self._call("load-buffer", "-", ";", "paste-buffer", "-r", input=text)

    def enter(self, line):
        """Types a line, or a command given as a list."""
        self.paste((line if isinstance(line, str) else shlex.join(line)) + "\r")

    def resize(self, columns, rows):
        self._call("resize-window", f"-x{columns}", f"-y{rows}")

    def expect(self, text):
        wait_until(lambda: text in self.screen(), lambda: f"the screen shows {text!r}:\n{self.screen()}")

    def expect_prompt(self):
        wait_until(lambda: self.screen().rstrip().endswith(PROMPT),
                   lambda: f"the shell prompts:\n{self.screen()}")
