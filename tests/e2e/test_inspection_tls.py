"""TLS on an inspected host: names, certificates, and the clients and servers that cannot be inspected."""

import ssl

import pytest

from inspecting import HOST, Nginx, inspect, raw, requests_logged, server_context
from networking import curl, needs
from testnet import CA_FILE, PRIVATE_ADDRESS
from testnet.servers import HttpServer

URL = f"https://{HOST}/"


@pytest.fixture(autouse=True)
def inspected(box):
    inspect(box)


def serve_with(net, context):
    server = HttpServer(HOST, net.host(HOST), 443, tls=context)
    net.callback(server.close)
    return server


def test_only_a_host_that_needs_it_is_inspected(box, net):
    net.serve_https(HOST), net.serve_https("plain.example")
    issuer = "dict(pair for [pair] in dial(name=name).getpeercert()['issuer'])['commonName']"
    names = box.run(raw(f"for name in sys.argv[1:]: print({issuer})", HOST, "plain.example"),
                    "--allow", "plain.example").ok().splitlines()
    assert [name == "Test network CA" for name in names] == [False, True]


def test_a_handshake_for_another_name_is_refused(box, net):
    inspect(box, HOST, "other.example")
    site = net.serve_https(HOST, names=[HOST, "other.example"])
    result = box.run(raw("dial(sni='other.example')"))
    assert "ACCESS_DENIED" in result.failed() and "not the host that was dialled" in result.err
    assert site.connections == []


def test_dialling_the_address_is_no_way_round_inspection(box, net):
    site = net.serve_https(HOST, names=[HOST, "plain.example"])
    by_address = [curl("--resolve", f"{name}:443:{site.address}", f"https://{name}/")
                  for name in (HOST, "plain.example")]
    assert "must be dialled by name" in box.run(by_address[0], "--allow", site.address).failed()
    box.policy(network={"allow": [HOST]}, secrets={"TOKEN": {"from": "env", "hosts": [HOST]}})
    box.env["TOKEN"] = "made-up-0123456789abcdef"
    assert "must be dialled by name" in box.run(by_address[0], "--allow", site.address).failed()
    assert site.requests == []
    box.run(by_address[1], "--allow", site.address).ok()


def test_an_address_can_be_inspected(box, net):
    site = net.serve_https("192.0.2.200")
    inspect(box, site.address)
    box.run(curl(site.url)).ok()
    assert requests_logged(box) == [(f"GET {site.url}", "allow")]


def test_the_address_of_an_inspected_host_is_judged(box, net):
    net.host(HOST, PRIVATE_ADDRESS)
    site = net.serve_https(HOST)
    assert "private: true" in box.run(["curl", "-sS", URL]).ok()
    assert site.connections == []
    box.policy(network={"allow": [{"host": HOST, "private": True, "requests": ["GET /"]}]})
    box.run(curl(URL)).ok()


def test_a_server_with_another_hosts_certificate_gets_no_request(box, net):
    site = net.serve_https(HOST, names=["other.example"])
    result = box.run(["curl", "-sS", "--insecure", "-w", "%{http_code}", URL])
    assert "hostname mismatch" in result.ok() and result.out.endswith("502")
    assert "hostname mismatch" in result.err and "network.ca" not in result.err
    assert site.requests == [] and len(site.connections) == 1


def test_an_unknown_issuer_is_explained_and_the_cure_works(box, net):
    certificate, key = box.path("~/own.crt"), box.path("~/own.key")
    box.native(["openssl", "req", "-x509", "-config", "/dev/null", "-nodes", "-newkey", "ec", "-pkeyopt",
                "ec_paramgen_curve:P-256", "-subj", "/CN=own", "-addext", f"subjectAltName=DNS:{HOST}",
                "-keyout", key, "-out", certificate]).ok()
    site = serve_with(net, server_context(certificate, key))
    result = box.run(["curl", "-sS", URL])
    assert "self-signed" in result.ok() and "network.ca" in result.out and "network.ca" in result.err
    assert site.requests == []
    inspect(box, ca=[str(certificate)])
    box.run(curl(URL)).ok()


def test_a_common_name_does_not_name_the_host(box, net):
    certificate, key = box.path("~/own.crt"), box.path("~/own.key")
    box.native(["openssl", "req", "-x509", "-config", "/dev/null", "-nodes", "-newkey", "ec", "-pkeyopt",
                "ec_paramgen_curve:P-256", "-subj", f"/CN={HOST}", "-keyout", key, "-out", certificate]).ok()
    site = serve_with(net, server_context(certificate, key))
    inspect(box, ca=[str(certificate)])
    assert "hostname mismatch" in box.run(["curl", "-sS", URL]).ok()
    assert site.requests == []


def test_a_system_that_demands_tls_1_3_is_obeyed(box, net):
    context = server_context(*net.certificate(HOST))
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    site = serve_with(net, context)
    box.run(curl(URL)).ok()
    box.write("/etc/ssl/openssl.cnf",
              "openssl_conf=a\n[a]\nssl_conf=b\n[b]\nsystem_default=c\n[c]\nMinProtocol=TLSv1.3\n")
    assert "its TLS handshake failed" in box.run(["curl", "-sS", URL]).ok()
    assert len(site.requests) == 1


@pytest.mark.parametrize("way", ["own roots", "pinned key"])
def test_a_client_that_pins_is_told_the_cause_and_the_cure(box, net, way):
    site = net.serve_https(HOST)
    box.write("roots.pem", CA_FILE.read_text())
    box.native(f"openssl x509 -in {net.certificate(HOST)[0]} -pubkey -noout >key.pem").ok()
    options = ("--cacert roots.pem --capath ." if way == "own roots" else "--pinnedpubkey key.pem").split()

    summary = box.run(curl(*options, URL)).failed()
    assert "may pin certificates" in summary and "stop inspecting this host" in summary
    assert [entry["verdict"] for entry in box.log()] == ["deny"] and site.connections == []
    box.policy(network={"preset": "locked", "allow": [HOST]})
    box.run(curl(*options, URL)).ok()


@pytest.mark.parametrize("closed", ["before", "after"])
@pytest.mark.parametrize("method", ["GET", "PUT"])
def test_a_spare_connection_is_not_taken_for_pinning(box, net, closed, method):
    net.serve_https(HOST)
    inspect(box, requests=["GET /"])
    result = box.run(raw(f"""
        def hang_up(s):
            s.shutdown(socket.SHUT_WR)
            read_all(s)
        used, spare = dial(), dial()
        if {closed == "before"}:
            hang_up(spare)
        used.sendall(b"{method} / HTTP/1.0\\r\\nHost: {HOST}\\r\\nContent-Length: 0\\r\\n\\r\\n")
        read_all(used)
        used.close()
        if {closed == "after"}:
            hang_up(spare)
    """))
    assert result.ok() == "" and "certificate" not in result.err
    assert [entry["kind"] for entry in box.log("--denied")] == ["request"] * (method == "PUT")


def test_a_client_that_hangs_up_on_every_connection_is(box, net):
    net.serve_https(HOST)
    assert "may pin certificates" in box.run(raw("for s in [dial(), dial()]: s.close()")).err


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["1.2", "1.3"])
def test_a_server_that_demands_a_client_certificate_is_explained(box, net, version):
    context = server_context(*net.certificate(HOST))
    context.maximum_version, context.verify_mode = version, ssl.CERT_REQUIRED
    context.load_verify_locations(CA_FILE)
    serve_with(net, context)
    result = box.run(["curl", "-sS", URL])
    assert "demands a client certificate" in result.ok()
    assert "demands a client certificate" in result.err and "stop inspecting this host" in result.err

    context.verify_mode = ssl.CERT_OPTIONAL
    result = box.run(curl(URL))
    assert (result.ok(), result.err) == (f"hello from {HOST}\n", "")


@needs("nginx")
def test_nginx_demanding_a_client_certificate_is_explained(box, net):
    Nginx(net, "http2", f"ssl_verify_client on; ssl_client_certificate {CA_FILE};")
    assert "demands a client certificate" in box.run(curl(URL)).failed()


@needs("nginx")
def test_a_session_with_the_server_is_resumed(box, net):
    nginx = Nginx(net, settings="keepalive_timeout 0; return 200;")
    box.run(f"curl -fsS {URL} && curl -fsS {URL}").ok()
    assert [resumed for _, _, resumed, _ in nginx.served()] == [".", "r"]
