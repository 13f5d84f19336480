"""A code host: git's own HTTP back end behind TLS, and as much of an LFS server as git-lfs needs."""

import json
import os
import subprocess

LFS_TYPE = "application/vnd.git-lfs+json"


class Forge:
    def __init__(self, net, name, authorization=None):
        self.authorization = authorization
        self.root = net.directory()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.root)}
        self.objects = {}
        self.server = net.serve_https(name, self._handle)

    def git(self, repository, *arguments):
        command = ["git", "--git-dir", self.root / f"{repository}.git", *arguments]
        return subprocess.run(command, env=self.env, check=True, capture_output=True, text=True).stdout

    def create(self, repository):
        """Returns the URL of a new, empty repository to which anyone may push."""
        (self.root / repository).parent.mkdir(parents=True, exist_ok=True)
        self.git(repository, "init", "--bare", "--initial-branch=main")
        for key in ("http.receivePack", "receive.advertisePushOptions", "receive.certNonceSeed",
                    "receive.shallowUpdate"):
            self.git(repository, "config", key, "true")
        return f"{self.server.url}{repository}.git"

    def refs(self, repository):
        return self.git(repository, "for-each-ref", "--format=%(refname)").split()

    def _handle(self, request):
        if self.authorization and request.headers.get("Authorization") != self.authorization:
            return 401, {"WWW-Authenticate": 'Basic realm="forge"'}, ""
        return self._lfs(request) if "/info/lfs/" in request.path else self._back_end(request)

    def _back_end(self, request):
        path, _, query = request.path.partition("?")
        env = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in request.headers.items()}
        env.update(self.env, GIT_PROJECT_ROOT=str(self.root), GIT_HTTP_EXPORT_ALL="1", PATH_INFO=path,
                   QUERY_STRING=query, REQUEST_METHOD=request.method, CONTENT_LENGTH=str(len(request.body)),
                   CONTENT_TYPE=request.headers.get("Content-Type", ""))
        output = subprocess.run(["git", "http-backend"], env=env, input=request.body, capture_output=True)
        head, _, body = output.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        headers.pop("Content-Length", None)
        return int(headers.pop("Status", "200").split()[0]), headers, body

    def _lfs(self, request):
        base, _, name = request.path.rpartition("/")
        if name == "batch":
            batch = json.loads(request.body)
            for item in batch["objects"]:
                href = f"{self.server.url[:-1]}{base}/{item['oid']}"
                item["actions"] = {batch["operation"]: {"href": href}}
            return 200, {"Content-Type": LFS_TYPE}, json.dumps({"objects": batch["objects"]})
        if request.method == "PUT":
            self.objects[name] = request.body
            return ""
        return self.objects.get(name, (404, {"Content-Type": LFS_TYPE}, "{}"))
