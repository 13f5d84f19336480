"""`paddock report`."""

import json
import re
import shutil
from html.parser import HTMLParser

import pytest
from secrecy import HOST, KEY, assert_no_trace, bind
from testnet import Terminal

HOSTILE = "<img src=x onerror=document.title=1>'\"&amp;\u202e"
SHOWN = HOSTILE.replace("\u202e", "\\u202e")


class Page(HTMLParser):
    """`text` and `rows` are by the id of the section; the header's is ""."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text, self.rows = set(), set(), {"": ""}, {"": []}
        self.section, self.in_cell = "", False
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)
        if tag == "section":
            self.section = dict(attrs)["id"]
            self.text[self.section], self.rows[self.section] = "", []
        if tag == "tr":
            self.rows[self.section].append([])
        if tag == "td":
            self.rows[self.section][-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag != "td"

    def handle_data(self, data):
        self.text[self.section] += data
        if self.in_cell:
            self.rows[self.section][-1][-1] += data

    def row(self, section, cell):
        [found] = [row for row in self.rows[section] if cell in row]
        return found


def report(box, *words):
    return Page(box.paddock("report", *words).ok())


def log_file(box):
    [path] = box.state.rglob("log.jsonl")
    return path


def test_it_tells_what_a_run_did(box, net):
    net.serve_https(HOST)
    bind(box)
    box.run(f"""curl -s -H "Authorization: Bearer $TOKEN" 'https://{HOST}/[1-3]'
                curl -s 'http://example.net/[1-2]'
                printf 'a\\nb\\n' >notes; echo x >.envrc; exit 3""", "--review", "--name", "first")
    source = box.paddock("report", "first").ok()
    page = Page(source)
    assert "ended with status 3" in page.text[""] and "hash chain is intact" in page.text[""]
    assert page.row("timeline", "example.net:80")[1:] == ["denied", "example.net:80", "curl"]
    assert "2 times by curl" in page.text["denials"]
    assert "To allow: --allow example.net" in page.text["denials"]
    assert page.row("hosts", HOST)[3:5] == ["3", "0"] and page.row("hosts", "example.net")[4] == "2"
    assert page.row("secrets", "TOKEN")[:4] == ["TOKEN", HOST, "curl", "3"]
    assert page.row("files", "notes") == ["added", "notes", "", "+2 \u22120"]
    assert re.search(r"Guarded.*\.envrc.*Other changes.*notes", page.text["files"], re.DOTALL)
    assert_no_trace(source, KEY)


def test_a_live_run_says_what_it_cannot_know(box):
    box.run("echo x >notes").ok()
    page = report(box)
    assert "Only changes that are still held are known" in page.text["files"] and not page.rows["files"]
    assert "Nothing was logged" in page.text["timeline"]
    box.run("echo y >notes", "--snapshot").ok()
    assert report(box).row("files", "notes")[0] == "modified"


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_in_a_browser_hostile_names_stay_text_and_nothing_can_run(box):
    script = 'cp /usr/bin/curl "/tmp/$1"; "/tmp/$1" -s http://example.net/; : >"$1"'
    box.run(["sh", "-c", script, "sh", HOSTILE], "--review").ok()
    page = box.home / "report.html"
    box.paddock("report", "-o", page).ok()
    # As if escaping had failed: the page's own policy must stop this, and a copy without it is the control.
    page.write_text(page.read_text().replace("<footer>", "<footer><script>document.write('r'+'an')</script>"))
    control = box.write("~/control.html", re.sub("<meta http-equiv.*", "", page.read_text()))

    def load(path):
        return box.native(["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run",
                           "--disable-background-networking", "--disable-component-update",
                           "--enable-logging=stderr", "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom",
                           path.as_uri()], timeout=120)

    loaded = load(page)
    dom = Page(loaded.ok())
    assert dom.row("files", SHOWN) and dom.row("hosts", SHOWN)
    assert not dom.tags & {"img", "link", "iframe"} and not dom.attributes & {"src", "onerror", "style"}
    assert "inline script" in loaded.err and "inline style" not in loaded.err
    assert "</script>ran" not in loaded.out and "</script>ran" in load(control).ok()


def test_an_edited_log_is_called_so(box):
    box.run("curl -s http://example.net/").ok()
    log_file(box).write_text("not JSON\n" + log_file(box).read_text().replace("example.net", "example.org"))
    top = report(box).text[""]
    assert "The log cannot be trusted" in top and "1 damaged line" in top and "intact" not in top


def test_a_long_log_makes_a_short_page_and_is_all_counted(box):
    box.run("true").ok()
    lines = [{"kind": "request", "verdict": "deny", "target": f"GET https://one.example/{i}"}
             for i in range(5000)]
    lines += [{"kind": "connect", "verdict": "deny", "target": f"h{i}.example:443"} for i in range(5000)]
    lines += [{"kind": "connect", "verdict": "allow", "target": "late.example:443"},
              {"kind": "traffic", "target": "late.example:443", "connections": 7,
               "sent": 10, "received": 3 << 19},
              {"kind": "flood", "left_out": 1234, "denials": 1}]
    log_file(box).write_text("".join(json.dumps({"time": "2999-01-01T00:00:00.000Z", **line}) + "\n"
                                     for line in lines))
    source = box.paddock("report").ok()
    page = Page(source)
    assert len(source) < 300_000
    assert "Denied 10,000" in page.text[""] and "left out 1,234 lines (1 denial)" in page.text[""]
    assert "h0.example:443" in page.text["denials"]
    assert "Not listed: 9,800 more denials" in page.text["denials"]
    assert page.rows["hosts"][1][:7] == ["late.example", "", "7", "0", "0", "10 B", "1.5 MiB"]


def test_where_it_goes(box):
    kept = box.write("~/kept", "mine")
    box.run(["ln", "-s", kept, "report.html"]).ok()
    box.paddock("report", "-o", "report.html").ok()
    assert kept.read_text() == "mine"
    assert (box.work / "report.html").read_text() == box.paddock("report", "-o", "-").ok()
    box.paddock("report", "-o", ".").refused("is not a file")
    box.paddock("report", "-o", "absent/r.html").refused("cannot write absent/r.html")
    box.paddock("report", "-o").refused("needs a file")
    terminal = Terminal(box)
    terminal.enter("paddock report")
    terminal.expect("the report of run")
    assert (log_file(box).parent / "report.html").read_text().startswith("<!DOCTYPE html>")
    assert "outside" in box.run("paddock report").err
