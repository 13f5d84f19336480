"""What the test_secret* files share."""

import base64
import json
from urllib.parse import quote

KEY = "ghp_" + "R3alKeyOfTheUser" * 2 + "0aZ9"
OTHER_KEY = "sk-ant-api03-" + "An0therRealKey" * 3
HOST, OTHER_HOST = "api.example.com", "api.example.org"
JSON = {"Content-Type": "application/json"}


def bind(box, hosts=(HOST,), allow=(HOST, OTHER_HOST), **entry):
    """Binds $TOKEN, which holds KEY outside."""
    box.env.setdefault("TOKEN", KEY)
    box.policy(network={"allow": list(allow)},
               secrets={"TOKEN": {"from": "env", "hosts": list(hosts), **entry}})


def echo(request):
    heard = {"path": request.path, "headers": dict(request.headers), "body": request.body.decode()}
    return 200, {**JSON, "X-Echo": request.headers.get("Authorization", "")}, json.dumps(heard)


def traces(secret):
    """Pieces of the secret, as it is and as encoders would write it."""
    raw = secret.encode()
    return [raw[-16:], quote(secret, safe="").encode()[-16:],
            *(base64.b64encode(b"x" * offset + raw)[-24:-4] for offset in range(3))]


def assert_no_trace(data, *secrets):
    data = data.encode() if isinstance(data, str) else data
    for secret in secrets:
        assert not any(trace in data for trace in traces(secret)), f"{secret} is in: {data[-2000:]}"


def all_records(box):
    return b"".join(path.read_bytes() for path in box.state.rglob("*") if path.is_file())


def requests_logged(box):
    return [entry for entry in box.log() if entry.get("kind") == "request"]
