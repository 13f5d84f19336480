"""One process of nginx, with a certificate for its name, that keeps its connections for as long as it can."""

import resource

DESCRIPTORS = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections {connections}; }}
http {{
    client_body_temp_path temp; fastcgi_temp_path temp; proxy_temp_path temp;
    scgi_temp_path temp; uwsgi_temp_path temp;
    keepalive_requests 10000000; keepalive_timeout 1h; client_header_timeout 1h; client_body_timeout 1h;
    ssl_protocols TLSv1.3;
    ssl_certificate {certificate};
    ssl_certificate_key {key};
    {settings}
}}
"""


def start_nginx(net, name, settings):
    """`settings` go in the http block, and must have it listen on port 443 of net.host(name)."""
    home = net.directory()
    certificate, key = net.certificate(name)
    (home / "nginx.conf").write_text(CONFIG.format(connections=min(DESCRIPTORS, 20000), settings=settings,
                                                   certificate=certificate, key=key))
    net.daemon(["prlimit", f"--nofile={DESCRIPTORS}", "nginx", "-e", "stderr", "-p", home, "-c",
                home / "nginx.conf"], name, 443)
