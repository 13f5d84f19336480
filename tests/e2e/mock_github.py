"""GitHub under its own names: a forge that wants a token for what is private and for every push, and as
much of the API as gh needs. As at GitHub, a token that is not known is refused even where none is needed."""

import json

from forge import Forge
from registries import JSON, basic

TOKEN = "ghp_M4deUpT0kenOfTheUser0123456789abcdEFG"
PUBLIC = "other/public"
UNAUTHORIZED = 401, {**JSON, "WWW-Authenticate": 'Basic realm="GitHub"'}, '{"message": "Bad credentials"}'


def has_token(request):
    spellings = (f"token {TOKEN}", f"Bearer {TOKEN}", basic("x-access-token", TOKEN))
    return request.headers["Authorization"] in spellings


class GitHub(Forge):
    def __init__(self, box, net, remote="https://github.com/acme/app.git", default="main"):
        super().__init__(net, "github.com")
        self.api = net.serve_https("api.github.com", self._api)
        self.uploads = net.serve_https("uploads.github.com", self._api)
        self.mutations = []
        for name in ("acme/app", "acme/secret", PUBLIC):
            self.create(name)
            self.git(name, "fetch", box.work, f"HEAD:refs/heads/{default}")
            self.git(name, "symbolic-ref", "HEAD", f"refs/heads/{default}")
        box.native(["git", "remote", "add", "origin", remote]).ok()
        box.env["GH_TOKEN"] = TOKEN

    def paths_with_token(self):
        requests = self.server.requests + self.api.requests + self.uploads.requests
        return [request.path for request in requests if has_token(request)]

    def _admits(self, request):
        return has_token(request) or (not request.headers["Authorization"] and PUBLIC in request.path and
                                      "receive-pack" not in request.path)

    def _handle(self, request):
        return super()._handle(request) if self._admits(request) else UNAUTHORIZED

    def _api(self, request):
        if not self._admits(request):
            return UNAUTHORIZED
        if request.path == "/graphql":
            return 200, JSON, json.dumps({"data": self._graphql(json.loads(request.body))})
        return 200, JSON, json.dumps({"path": request.path})

    def _graphql(self, body):
        query = body["query"]
        pull = {"id": "PR_app_1", "number": 1, "title": "Mend it", "state": "OPEN", "headRefName": "fix",
                "url": "https://github.com/acme/app/pull/1"}
        if query.lstrip().startswith("mutation"):
            self.mutations.append(body["variables"]["input"])
            if "addComment" in query:
                return {"addComment": {"commentEdge": {"node": {"url": pull["url"] + "#comment"}}}}
            return {"createPullRequest": {"pullRequest": pull}} if "createPullRequest" in query else {}
        if "pullRequests(" in query:
            return {"repository": {"pullRequests": {"nodes": [pull] * bool(self.mutations), "totalCount": 1}}}
        if "projectItems(" in query:
            return {"repository": {"pullRequest": {"projectItems": {"nodes": []}}}}
        if "pullRequest(" in query:
            return {"repository": {"pullRequest": pull}}
        if "issues(" in query:
            return {"repository": {"hasIssuesEnabled": True,
                                   "issues": {"nodes": [{"number": 2, "title": "It broke"}]}}}
        if "repository(" in query:
            return {"repository": {"id": "R_app", "name": "app", "owner": {"login": "acme"},
                                   "viewerPermission": "WRITE", "defaultBranchRef": {"name": "main"}}}
        return {"viewer": {"login": "tester"}}
