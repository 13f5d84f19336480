"""A provider whose refresh tokens rotate, and an agent that is logged in to it."""

import base64
import json
import secrets
import threading
from urllib.parse import parse_qsl

from networking import python
from secrecy import HOST, JSON, KEY

AUTH = "auth.example.com"
FILE = "~/.agent/login.json"

# An agent's side of a login. It runs inside, and as the host's own program outside.
AGENT = """
    import json, os, urllib.error, urllib.parse, urllib.request
    path = os.path.expanduser("~/.agent/login.json")

    def load():
        return json.load(open(path))["login"]

    def grant(**form):
        body = urllib.parse.urlencode(form).encode()
        reply = json.load(urllib.request.urlopen("https://auth.example.com/token", body))
        login = {"access": reply["access_token"], "refresh": reply["refresh_token"], "expires": 0}
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(f"{path}.{os.urandom(8).hex()}", "w") as file:
            json.dump({"login": login}, file)
        os.rename(file.name, path)
        return reply

    def refresh():
        return grant(grant_type="refresh_token", refresh_token=load()["refresh"])

    def call():
        headers = {"Authorization": "Bearer " + load()["access"]}
        request = urllib.request.Request("https://api.example.com/", headers=headers)
        return urllib.request.urlopen(request).read()
"""


def agent(script):
    return python(AGENT + "\n    " + script.strip())


class Provider:
    """Each refresh token is good once, and its second use ends the login."""

    def __init__(self, net, lasts):
        self.lasts, self.issued, self.revoked = lasts, [], False
        self.before_answering = lambda: None
        self.other = lambda request: (404, {}, "")
        self.lock = threading.Lock()
        self.endpoint = net.serve_https(AUTH, self.token)
        self.site = net.serve_https(HOST, self.api)
        self.issue()

    def issue(self):
        claims = json.dumps({"email": "me@example.com", "jti": secrets.token_hex()})
        payload = base64.urlsafe_b64encode(claims.encode()).decode().rstrip("=")
        self.issued.append({"access_token": "sk-ant-oat01-" + secrets.token_urlsafe(32),
                            "refresh_token": "1//" + secrets.token_urlsafe(32),
                            "id_token": f"eyJhbGciOiJSUzI1NiJ9.{payload}.{secrets.token_hex()}"})
        return self.issued[-1]

    def token(self, request):
        form = dict(parse_qsl(request.body.decode()))
        self.before_answering()
        with self.lock:
            if form.get("grant_type") != "authorization_code":
                self.revoked |= form["refresh_token"] != self.issued[-1]["refresh_token"]
            if self.revoked:
                return 400, JSON, '{"error": "invalid_grant"}'
            return 200, JSON, json.dumps({**self.issue(), "expires_in": self.lasts}).replace("/", "\\/")

    def api(self, request):
        if request.path != "/":
            return self.other(request)
        known = request.headers["Authorization"] in (f"Bearer {each['access_token']}" for each in self.issued)
        return (200, {}, "ok") if known and not self.revoked else (401, {}, "")

    def secrets(self):
        return [token for tokens in self.issued for token in tokens.values()]


def login_secret():
    return {"from": {"file": FILE}, "hosts": [HOST],
            "oauth": {"token_url": f"https://{AUTH}/token", "access": "login.access",
                      "refresh": "login.refresh", "expires": "login.expires"}}


def write_login(box, provider):
    tokens = provider.issued[0]
    login = {"access": tokens["access_token"], "refresh": tokens["refresh_token"], "expires": 10 ** 12}
    box.write(FILE, json.dumps({"login": login, "theme":  "dark", "apiKey": KEY}), mode=0o600)


def set_up(box, net, lasts=2, logged_in=True):
    provider = Provider(net, lasts)
    box.policy(network={"allow": [HOST, AUTH]}, secrets={"agent": login_secret()})
    if logged_in:
        write_login(box, provider)
    return provider


def assert_host_is_logged_in(box, provider):
    login, latest = json.loads(box.path(FILE).read_text())["login"], provider.issued[-1]
    assert not provider.revoked
    assert (login["access"], login["refresh"]) == (latest["access_token"], latest["refresh_token"])
