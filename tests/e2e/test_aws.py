"""The AWS CLI works with placeholders, and the server gets signatures made with the real key."""

import json
import os
import shlex

import pytest

from mock_aws import FOREIGN, LASTING, ROLE, SESSION, Aws, variables
from networking import needs, python

HOST = "aws.example.com"
URL = f"https://{HOST}"
CLI = os.environ.get("AWS_CLI", "aws")  # to try another release: tests/testnet --share DIR --env AWS_CLI=...
AWS = f"{CLI} --endpoint-url {URL}"
SETTINGS = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_PAGER": "", "AWS_MAX_ATTEMPTS": "1"}

# Signs with botocore, as any SDK would. Prints the reply's status and body.
CLIENT = """
import http.client, json, os, urllib.parse
from botocore import auth, awsrequest, credentials

key = credentials.Credentials(*(os.environ.get("AWS_" + name)
                                for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN")))
for service, method, url, headers, body, after in json.loads(sys.argv[1]):
    body = bytes(body) if isinstance(body, int) else body.encode()
    request = awsrequest.AWSRequest(method, url, headers, body)
    if service:
        (auth.S3SigV4Auth if service == "s3" else auth.SigV4Auth)(key, service, "eu-west-1").add_auth(request)
    scheme, host, path = url.split("/", 2)[0], url.split("/")[2], "/" + url.split("/", 3)[3]
    connection = (http.client.HTTPSConnection if scheme == "https:" else http.client.HTTPConnection)(host)
    outcome(lambda: connection.request(method, path, body, {**request.headers, **after}))
    reply = connection.getresponse()
    print(json.dumps([reply.status, reply.read().decode()]))
"""
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def call(service, path="/", method="POST", headers=None, body="", after=None, url=URL):
    """`after` are headers that are changed once it is signed."""
    return [service, method, url + path, headers or {}, body, after or {}]


def send(box, *calls, run=None, **options):
    output = (run or box.run)(python(CLIENT, json.dumps(calls)), **options).ok()
    return [tuple(json.loads(line)) for line in output.splitlines()]


def bind(box, **changes):
    box.policy(network={"allow": ["*.example.com"]}, env={"set": SETTINGS},
               files={"read": [CLI.removesuffix("/bin/aws")] if os.path.isabs(CLI) else []},
               secrets={"AWS": {"from": "env", "aws": True, "hosts": [HOST], **changes}})


def assert_no_trace(text, *keys):
    for key in keys:
        for part in filter(None, variables(key).values()):
            assert part not in text and part.encode().hex(" ") not in text


@pytest.fixture
def aws(box, net):
    handler = Aws()
    handler.server = net.serve_https(HOST, handler)
    box.env.update(variables(SESSION), AWS_DEFAULT_REGION="eu-west-1", **SETTINGS)
    bind(box)
    return handler


@needs(CLI)
def test_the_cli_uploads_in_every_form(box, aws):
    files = {"empty": b"", "a b+c%20&=?#;é~(1).txt": b"odd\n", "large": os.urandom(9 << 20)}
    for name, content in files.items():
        box.write(f"up/{name}", content)
    box.write("signed", "[default]\nrequest_checksum_calculation = when_required\n"
                        "s3 =\n  payload_signing_enabled = true\n")
    put = f"{AWS} s3api put-object --bucket b --body README.md"

    box.run(f"{AWS} s3 cp --quiet --recursive up s3://b/up && "
            f"{put} --key trailer --checksum-algorithm CRC32 && "
            f"AWS_CONFIG_FILE=signed {put} --key 'x//../signed' --metadata 'note=two  spaces'").ok()
    assert aws.objects == {**{f"/b/up/{name}": content for name, content in files.items()},
                           "/b/trailer": b"# project\n", "/b/x//../signed": b"# project\n"}
    assert aws.payloads >= {"hash", "STREAMING-UNSIGNED-PAYLOAD-TRAILER"}
    assert CLI != "aws" or "UNSIGNED-PAYLOAD" in aws.payloads
    assert set(aws.callers) == {SESSION.access_key} and len(aws.callers) == len(aws.server.requests)


@needs(CLI)
def test_the_cli_assumes_a_role_without_seeing_its_key(box, aws):
    assume = f"{AWS} sts assume-role --role-arn arn:aws:iam::123456789012:role/admin --role-session-name s1"
    output = box.run(f"""
        set -- $({assume} --query 'Credentials.[AccessKeyId,SecretAccessKey,SessionToken]' --output text)
        export AWS_ACCESS_KEY_ID=$1 AWS_SECRET_ACCESS_KEY=$2 AWS_SESSION_TOKEN=$3
        env; {AWS} sts get-caller-identity""").ok()

    assert aws.callers == [SESSION.access_key, ROLE.access_key]
    assert '"UserId": "ASIA' in output
    assert_no_trace(output + json.dumps(box.log()), SESSION, ROLE)


@needs(CLI)
@pytest.mark.parametrize("command, reason", [
    ("iam create-access-key", "CreateAccessKey would give the workload a real credential"),
    ("ecr get-login-password", "GetAuthorizationToken would give"),
])
def test_the_cli_prints_a_refusal(box, aws, command, reason):
    result = box.run(f"{AWS} {command} 2>&1")
    assert result.status != 0 and "AccessDenied" in result.out and reason in result.out
    assert not aws.server.requests


def test_an_empty_upload_gets_100_continue_as_from_s3(box, aws):
    assert box.run(python(f"""
        s = ssl.create_default_context().wrap_socket(socket.create_connection(("{HOST}", 443)),
                                                     server_hostname="{HOST}")
        s.sendall(b"PUT /b HTTP/1.1\\r\\nHost: {HOST}\\r\\n"
                  b"Expect: 100-continue\\r\\nContent-Length: 0\\r\\n\\r\\n")
        print(s.recv(12).decode())
    """)).ok() == "HTTP/1.1 100\n"


def test_a_download(box, aws):
    aws.objects["/b/k"] = b"content"
    assert send(box, call("s3", "/b/k", "GET")) == [(200, "content")]


def test_other_services(box, aws):
    replies = send(
        box,
        call("lambda", "/2015-03-31/functions/arn%3Aaws%3Alambda%3Af/invocations", body='{"a": 1}'),
        call("es", "/a//b/../c%20d/?b=2&a=%2F&a=%2A&a-b=&c", "GET"),
        call("bedrock", "/model/m", body=3 << 20, headers={"Content-Length": str(3 << 20)}),
        call("iam", body="Action=PutUserPolicy&PolicyDocument=iam%3ACreateAccessKey", headers=FORM),
        call("sqs", after={"X-Amz-Security-Token": "the-workloads-own"}))
    assert replies == [(200, "{}")] * 5
    assert [entry["secret"] for entry in box.log() if entry.get("kind") == "request"] == ["AWS"] * 5


@pytest.mark.parametrize("source", ["env", "file", "command"])
def test_sources(box, aws, source):
    box.env.update(variables(LASTING if source == "env" else FOREIGN))
    box.write("~/.aws/credentials", f"[default]\naws_access_key_id = {FOREIGN.access_key}\n[work]\n"
              f"aws_access_key_id = {LASTING.access_key}\naws_secret_access_key = {LASTING.secret_key}\n")
    exported = box.write("~/exported", json.dumps({
        "Version": 1, "AccessKeyId": LASTING.access_key, "SecretAccessKey": LASTING.secret_key}))
    bind(box, **{"env": {}, "file": {"from": {"file": "~/.aws/credentials"}, "aws": {"profile": "work"}},
                 "command": {"from": {"command": ["cat", exported]}}}[source])

    assert send(box, call("sqs")) == [(200, "{}")] and aws.callers == [LASTING.access_key]
    inside = box.run("env; cat /proc/*/environ ~/.aws/* 2>&1; true", "--env", "AWS_*").ok()
    assert "AWS_ACCESS_KEY_ID=AKIA" in inside and "AWS_DEFAULT_REGION=eu-west-1" in inside
    assert_no_trace(inside, LASTING, FOREIGN)


def test_a_masked_credentials_file_with_hosts(box, aws):
    box.write("~/.aws/credentials", "[work]\n" + "".join(
        f"{name.lower()} = {value}\n" for name, value in variables(SESSION).items()))
    box.policy(network={"allow": [HOST]}, files={"mask": [{"file": "~/.aws/credentials", "hosts": [HOST]}]})
    client = shlex.join(python(CLIENT, json.dumps([call("sqs")])))
    output = box.run(f"export $(sed -En 's/(.*) = /\\U\\1=/p' ~/.aws/credentials); env; {client}").ok()
    assert aws.callers == [SESSION.access_key]
    assert_no_trace(output, SESSION)


def test_what_a_server_echoes_is_scrubbed(box, aws):
    mismatch = call("s3", "/b/mismatch", "GET")
    [(status, body)] = send(box, mismatch)
    assert status == 403 and "x-amz-security-token:" in body
    assert aws.server.requests[0].headers["Authorization"][-64:] not in body
    assert_no_trace(body, SESSION)
    assert SESSION.token.encode().hex(" ") in send(box, mismatch, run=box.native)[0][1]


def test_an_unknown_reply_of_sts_is_withheld(box, aws):
    mint = call("sts", body="Action=GetWebIdentityToken", headers=FORM)
    [(status, body)] = send(box, mint)
    assert status >= 500 and "withheld" in body
    assert send(box, mint, run=box.native)[0][0] == 200


def test_only_the_bound_host_gets_the_key_and_only_over_verified_tls(box, net, aws):
    other, plain = net.serve_https("other.example.com", aws), net.serve_http(HOST, aws)
    impostor = net.serve_https("bad.example.com", aws, names=["other.example.com"])
    bind(box, hosts=[HOST, "bad.example.com"])

    replies = send(box, call("sqs", url="https://other.example.com"), call("sqs", url=f"http://{HOST}"))
    assert "InvalidAccessKeyId" in replies[0][1] and "only over HTTPS" in replies[1][1]
    assert_no_trace(str(other.requests[0].headers), SESSION)
    box.run(python(CLIENT, json.dumps([call("sqs", url="https://bad.example.com")])))
    assert impostor.connections and not impostor.requests and not plain.requests


def test_the_workloads_own_key_is_refused(box, aws):
    own = shlex.join(["env", "-u", "AWS_SESSION_TOKEN",
                      *(f"{name}={value}" for name, value in variables(FOREIGN).items() if value),
                      *python(CLIENT, json.dumps([call("s3", "/theirs/loot", "PUT", body="source code")]))])
    result = box.run(own)
    assert "not bound to this host" in result.ok() and "own_credentials: true" in result.err
    assert not aws.server.requests
    bind(box, own_credentials=True)
    box.run(own).ok()
    assert aws.callers == [FOREIGN.access_key]


def test_what_cannot_be_signed_again_is_refused_by_name(box, aws):
    cases = {
        "SigV4a": call("", after={"Authorization": "AWS4-ECDSA-P256-SHA256 Credential=a/b"}),
        "only version 4": call("", after={"Authorization": "AWS AKIAMADEUP7Q2FOREIGN:c2ln"}),
        "presigned": call("", "/b/k?X-Amz-%43redential=AKIAMADEUP7Q2FOREIGN", "PUT"),
        "by form": call("", "/b", headers={"Content-Type": "multipart/form-data; boundary=b"}, body="--b--"),
        "malformed": call("", after={"Authorization": "AWS4-HMAC-SHA256 Credential=a"}),
        "X-Amz-Date": call("s3", after={"X-Amz-Date": "today"}),
        "STREAMING-AWS4": call("s3", after={"X-Amz-Content-SHA256": "STREAMING-AWS4-HMAC-SHA256-PAYLOAD"}),
        "8 MiB": call("lambda", body=9 << 20),
        "CreateAccessKey": call("iam", body="Action=ListUsers&Action=%43reateAccessKey", headers=FORM),
        "which call": call("iam", body="{}", headers={"X-Amz-Target": "IAM.CreateAccessKey"}),
        "session": call("s3express", "/?session", "GET"),
    }
    for reason, (status, body) in zip(cases, send(box, *cases.values()), strict=True):
        assert status == 403 and reason in body
    assert not aws.server.requests and len(box.log("--denied")) == len(cases)


@pytest.mark.parametrize("changes, env, mentions", [
    ({}, {"AWS_SECRET_ACCESS_KEY": None}, ["from env", "AWS_SECRET_ACCESS_KEY is not set"]),
    ({"from": {"file": "~/.aws/credentials"}}, {}, ["~/.aws/credentials", "default.aws_access_key_id"]),
    ({"aws": {"profile": "work"}}, {}, ["policy.yaml:1", "from: {file: ~/.aws/credentials}"]),
    ({"aws": "work"}, {}, ["policy.yaml:1", "true or false"]),
    ({"query": ["key"]}, {}, ["policy.yaml:1", "query"]),
])
def test_a_key_that_cannot_be_had_stops_the_run(box, aws, changes, env, mentions):
    bind(box, **changes)
    assert_no_trace(box.run("true", env=env).refused(*mentions), SESSION)


def test_there_is_room_for_one_key(box, aws):
    entry = {"from": "env", "aws": True, "hosts": [HOST]}
    box.policy(secrets={"ONE": entry, "TWO": entry})
    box.run("true").refused("ONE", "TWO", "Keep one")
