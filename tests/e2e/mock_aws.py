"""Just enough of S3, STS and Lambda for the AWS CLI. botocore's own signer checks every request."""

import hashlib
import re
import urllib.parse

from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

LASTING = Credentials("AKIAMADEUP7Q2LASTING", "made/up+lasting0secret0key0Zq81kXw3Lm9Tb")
SESSION = Credentials("ASIAMADEUP7Q2SESSION", "made/up+session0secret0key0Hc52vNr7Yd4Pe",
                      "IQoJb3JpZ2luX2Vj/made+up/session0token0Wf6Gs1Ja8Uo==")
ROLE = Credentials("ASIAMADEUP7Q2THEROLE", "made/up+assumed0secret0key0Bk39xEt6Qi2Vz",
                   "IQoJb3JpZ2luX2Vj/made+up/assumed0token0Mp4Rn7Cy5Dl==")
FOREIGN = Credentials("AKIAMADEUP7Q2FOREIGN", "made/up+foreign0secret0key0Tg17aLs8Xu3Ow")
KEYS = {key.access_key: key for key in (LASTING, SESSION, ROLE, FOREIGN)}

ASSUMED = (f'<AssumeRoleResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleResult>'
           f"<Credentials><AccessKeyId>{ROLE.access_key}</AccessKeyId>"
           f"<SecretAccessKey>{ROLE.secret_key}</SecretAccessKey><SessionToken>{ROLE.token}</SessionToken>"
           "<Expiration>2099-01-01T00:00:00Z</Expiration></Credentials>"
           "</AssumeRoleResult></AssumeRoleResponse>")
_AUTHORIZATION = (r"AWS4-HMAC-SHA256 Credential=(\w+)/\d+/(.*)/(.*)/aws4_request, ?"
                  r"SignedHeaders=(.*), ?Signature=(.*)")


def variables(key):
    return {"AWS_ACCESS_KEY_ID": key.access_key, "AWS_SECRET_ACCESS_KEY": key.secret_key,
            "AWS_SESSION_TOKEN": key.token}


def _without_chunks(body):
    data = b""
    while size := int((parts := body.split(b"\r\n", 1))[0], 16):
        data, body = data + parts[1][:size], parts[1][size + 2:]
    return data


class Aws:
    """A handler for net.serve_https. `callers` lists the key id of each request that was well signed."""

    def __init__(self):
        self.objects, self.callers, self.payloads, self._parts = {}, [], set(), {}

    def __call__(self, request):
        claim = re.fullmatch(_AUTHORIZATION, request.headers.get("Authorization", ""))
        if not claim or claim[1] not in KEYS:
            return 403, {}, "<Error><Code>InvalidAccessKeyId</Code></Error>"
        key, region, service, names, signature = KEYS[claim[1]], *claim.groups()[1:]
        names = names.split(";")
        again = AWSRequest(request.method, f"https://{request.headers['Host']}{request.path}",
                           {name: ",".join(request.headers.get_all(name)) for name in names}, request.body)
        again.context["timestamp"] = request.headers["X-Amz-Date"]
        signer = (S3SigV4Auth if service == "s3" else SigV4Auth)(key, service, region)
        canonical = signer.canonical_request(again)
        must_be_signed = {name for name in map(str.lower, request.headers) if name.startswith("x-amz-")}

        if (signature != signer.signature(signer.string_to_sign(again, canonical), again) or
                request.headers.get("X-Amz-Security-Token") != key.token or
                not must_be_signed <= set(names) or request.path.endswith("/mismatch")):
            return 403, {}, (f"<Error><Code>SignatureDoesNotMatch</Code><AWSAccessKeyId>{key.access_key}"
                             f"</AWSAccessKeyId><SignatureProvided>{signature}</SignatureProvided>"
                             f"<CanonicalRequest>{canonical}"
                             "<CanonicalRequestBytes>"  # as if a header held it, and were echoed unescaped
                             "</CanonicalRequest><CanonicalRequestBytes>"
                             f"{canonical.encode().hex(' ')}</CanonicalRequestBytes></Error>")
        self.callers.append(key.access_key)
        return {"s3": self._s3, "sts": self._sts}.get(service, lambda request: "{}")(request)

    def _sts(self, request):
        action = urllib.parse.parse_qs(request.body.decode())["Action"][0]
        if action == "AssumeRole":
            return ASSUMED
        return (f"<{action}Response><{action}Result><UserId>{self.callers[-1]}</UserId></{action}Result>"
                f"</{action}Response>")

    def _s3(self, request):
        url = urllib.parse.urlsplit(request.path)
        name, query = urllib.parse.unquote(url.path), dict(urllib.parse.parse_qsl(url.query, True))
        if request.method == "PUT":
            payload, body = request.headers["X-Amz-Content-SHA256"], request.body
            self.payloads.add("hash" if payload == hashlib.sha256(body).hexdigest() else payload)
            body = _without_chunks(body) if payload.startswith("STREAMING") else body
            (self._parts if "partNumber" in query else self.objects)[query.get("partNumber", name)] = body
            return 200, {"ETag": f'"{hashlib.md5(body).hexdigest()}"'}, ""
        if "uploads" in query:
            return "<InitiateMultipartUploadResult><UploadId>a/+=</UploadId></InitiateMultipartUploadResult>"
        if "uploadId" in query:
            self.objects[name] = b"".join(self._parts.pop(number) for number in sorted(self._parts))
            return "<CompleteMultipartUploadResult/>"
        # As SeaweedFS labels an object that was uploaded so.
        return 200, {"Content-Encoding": "aws-chunked"}, self.objects.get(name, b"")
