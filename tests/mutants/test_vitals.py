"""What every mutant must still do, so that a red test is not merely a broken paddock."""


def test_a_command_runs_and_reaches_an_inspected_host(box, net):
    site = net.serve_https("198.51.100.7")
    box.policy(network={"allow": [{"host": site.address, "requests": ["GET /"]}]})
    box.run(["curl", "-fsS", "-o", "fetched", site.url]).ok()
    assert box.path("fetched").read_text() == f"hello from {site.address}\n"
