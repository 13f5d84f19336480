"""A URL reaches the host's browser only if the policy lists it, and the login's callback finds its way in."""

import socket
from urllib.parse import parse_qs, quote, urlsplit

import pytest

from desktops import install_browser
from testnet import wait_until

LOGIN = "https://login.example.com/authorize"

# A command-line login, as agents do it: listen, open the page, and wait for the code.
CLIENT = """
import http.server, socket, sys, webbrowser
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        print("got", self.path)
        self.send_response(204)
        self.end_headers()
class Server(http.server.HTTPServer):
    address_family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
server = Server((sys.argv[1], 14550), Handler)
assert webbrowser.open(sys.argv[2])
server.handle_request()
"""


@pytest.fixture
def opened(box):
    box.policy(desktop={"open": [LOGIN, "https://*.sso.example.com/device/**"]})
    return install_browser(box)


def login_url(host="localhost"):
    return f"{LOGIN}?state=hush&redirect_uri=" + quote(f"http://{host}:14550/back", safe="")


@pytest.mark.parametrize("inside, outside", [("127.0.0.1", "localhost"), ("::1", "[::1]")])
def test_a_login_comes_back_to_its_port(box, net, opened, inside, outside):
    def authorize(request):
        return 302, {"Location": parse_qs(urlsplit(request.path).query)["redirect_uri"][0] + "?code=7"}, ""

    net.serve_https("login.example.com", authorize)
    install_browser(box, then='curl -gsSL "$1" &')
    assert box.run(["python3", "-c", CLIENT, inside, login_url(outside)]).ok() == "got /back?code=7\n"
    log = box.log()
    assert [(line["target"], line["verdict"]) for line in log if line["kind"] == "open"] == [(LOGIN, "allow")]
    assert "hush" not in str(log)


def test_a_callback_port_that_is_taken_stops_the_login(box, opened):
    with socket.create_server(("::1", 14550), family=socket.AF_INET6):
        result = box.run(["xdg-open", login_url()])
    assert result.status == 1 and "cannot publish port 14550" in result.err and opened() == []
    box.run(["xdg-open", login_url()]).ok()


def test_every_opener_passes_the_normalised_url_as_one_argument(box, opened):
    box.run("""for opener in xdg-open sensible-browser x-www-browser wslview "$BROWSER"; do
                   $opener 'HTTPS://A.sso.Example.com.:443/device/x?q=$(id) "`b'; done""").ok()
    wait_until(lambda: len(opened()) == 5, "the browser has run")
    assert set(opened()) == {"https://a.sso.example.com/device/x?q=%24(id)%20%22%60b"}


def test_anything_else_is_refused_when_nobody_can_be_asked(box, opened):
    urls = ["https://other.example.com/?key=hush", "http://login.example.com/authorize", f"{LOGIN}/more",
            "https://login.example.com:8443/authorize",
            "https://login.example.com@other.example.com/authorize",
            "https://a.sso.example.com/device/%2e%2e/x", "https://a.sso.example.com/device/..\\x",
            "https://sso.example.com/device/x", "file:///etc/passwd", "javascript:alert(1)", "README.md"]
    result = box.run(["sh", "-c", 'for url; do xdg-open "$url"; echo $?; done', "-", *urls])
    assert result.out == "1\n" * len(urls) and opened() == []
    assert "nobody to ask" in result.err and 'desktop: {open: ["https://other.example.com/"]}' in result.err
    assert len(box.log("--denied")) == len(urls) and "hush" not in str(box.log())


def test_a_listed_page_cannot_send_the_browser_on_to_a_stranger(box, opened):
    strangers = ["redirect_uri=https://other.example.com/", "redirect%5Furi=https://other.example.com/",
                 "redirect_uri=http://localhost:14550/&redirect_uri=https://other.example.com/",
                 "redirect_uri=https://localhost@other.example.com/"]
    own = ["redirect_uri=https://login.example.com/done", "redirect_uri=https://a.sso.example.com/device/x"]
    urls = [f"{LOGIN}?state=hush&{query}" for query in strangers + own]
    result = box.run(["sh", "-c", 'for url; do xdg-open "$url"; echo $?; done', "-", *urls])
    assert result.out.split() == list("111100") and "its redirect_uri" in result.err
    wait_until(lambda: len(opened()) == len(own), "the browser has run")


def test_listed_pages_are_opened_at_a_limited_rate(box, opened):
    result = box.run(f"for n in $(seq 7); do xdg-open {LOGIN}; echo $?; done")
    assert result.out.split() == list("0000011") and "too many pages" in result.err


def test_a_browser_in_the_workspace_is_not_run(box, opened):
    planted = box.write("bin/browser", "#!/bin/sh\ntouch ~/ran\n", mode=0o755)
    result = box.run(["xdg-open", LOGIN], env={"BROWSER": planted})
    assert result.status == 1 and "a workload can write" in result.err and not box.path("~/ran").exists()
    box.run(["xdg-open", LOGIN], env={"BROWSER": planted.rename(box.path("~/browser"))}).ok()
    wait_until(box.path("~/ran").exists, "the browser has run")


def test_a_browser_that_fails_is_reported(box, opened):
    install_browser(box, then="exit 3")
    result = box.run(["xdg-open", LOGIN])
    assert result.status == 1 and "xdg-open ended with status 3" in result.err


@pytest.mark.parametrize("pattern, complaint", [("example.com/login", "starts with http"),
                                                ("https://example.com/?a=1", "query"), ("https://*/", "`*`")])
def test_a_bad_pattern_is_an_error(box, pattern, complaint):
    box.policy(desktop={"open": [pattern]})
    box.run("true").refused("policy.yaml:1", complaint)
