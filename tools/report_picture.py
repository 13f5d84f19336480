"""Makes the picture in docs/report.md from a real run, in the test network:

    python3 tests/testnet --bin BUILD python3 tools/report_picture.py [CHROMIUM-OPTION...] >docs/report.png
"""

import sys

from testnet import Box, Network

TASK = """
curl -s 'https://docs.example.org/guide/[1-6]' -H 'Connection: close'; sleep 0.4
python3 -c "import urllib.request as u; [u.urlopen('https://packages.example.org/').read() for _ in range(9)]"
for page in 1 2 3; do
    wget -qO- https://telemetry.example.net/
    curl -s -H "Authorization: Bearer $API_TOKEN" "https://api.example.com/issues/$page?[1-$page]"; sleep 0.3
done
curl -s -X DELETE https://api.example.com/issues/2
mkdir -p src; seq 48 >src/parser.c; echo 'export DEBUG=1' >.envrc
"""
SIZES = {"docs.example.org": 40_000, "packages.example.org": 300_000, "api.example.com": 900}
BROWSER = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--hide-scrollbars",
           "--disable-background-networking", "--disable-component-update",
           "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1000,1760", "--disable-lcd-text"]


def main() -> None:
    with Network() as net, Box() as box:
        for host, size in SIZES.items():
            net.serve_https(host, lambda _, size=size: "x" * size)
        box.env["API_TOKEN"] = "made-up-" + "0123456789" * 3
        box.policy(network={"allow": ["*.example.org", {"host": "api.example.com", "requests": ["GET /**"]}]},
                   secrets={"API_TOKEN": {"from": "env", "hosts": ["api.example.com"]}})
        box.run(TASK, "--review", "--name", "fix-the-parser").ok()
        page, picture = box.home / "report.html", box.home / "report.png"
        box.paddock("report", "-o", page).ok()
        box.native([*BROWSER, *sys.argv[1:], f"--screenshot={picture}", page.as_uri()], timeout=120).ok()
        sys.stdout.buffer.write(picture.read_bytes())


if __name__ == "__main__":
    main()
