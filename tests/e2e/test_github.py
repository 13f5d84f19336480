"""The github profile, with real git, git-lfs and gh."""

import json
import shlex

import pytest

from desktops import install
from mock_github import PUBLIC, TOKEN, GitHub
from secrecy import all_records, assert_no_trace
from stand_in_agent import agent

PROFILE = ("--profile", "github")
COMMIT = "git commit -q --allow-empty -m work"
API = "https://api.github.com"


def cure(result):
    """The flags that the closing summary offers."""
    [line, *_] = [line for line in result.err.splitlines() if line.startswith("  to allow: ")]
    return shlex.split(line.removeprefix("  to allow: ").partition(",")[0])


def statuses(box, requests, *flags):
    """Sends each (method, URL[, JSON]) with the placeholder."""
    curl = 'curl -s --path-as-is -o /dev/null -w "%{http_code} " -H "Authorization: token $GH_TOKEN" -X '
    script = [curl + shlex.join([method, url, *(w for b in body for w in ("--json", json.dumps(b)))])
              for method, url, *body in requests]
    return [int(status) for status in box.run("\n".join(script), *PROFILE, *flags).ok().split()]


def graphql(query, **variables):
    return "POST", f"{API}/graphql", {"query": query, "variables": variables}


@pytest.mark.parametrize("remote", ["https://github.com/acme/app.git", "git@github.com:acme/app.git"])
def test_a_denied_push_suggests_the_profile_and_that_makes_it_work(box, net, remote):
    github = GitHub(box, net, remote)
    if "@" in remote:
        box.native("git config --global url.git@github.com:.pushInsteadOf https://github.com/ && "
                   "git config --global url.git@github.com:.insteadOf https://github.com/").ok()
    push = f"{COMMIT} && git push origin HEAD:fix"
    denied = box.run(f"! ({push})")
    denied.ok()
    assert cure(denied) == list(PROFILE)

    result = box.run(push + " && env && git config --list", *cure(denied))
    assert_no_trace(result.ok().encode() + all_records(box), TOKEN)
    assert "refs/heads/fix" in github.refs("acme/app") and "paddock:" not in result.err


def test_the_default_branch_is_the_one_that_the_server_names(box, net):
    github = GitHub(box, net, default="trunk")
    box.run("git update-ref refs/remotes/origin/decoy HEAD && "
            "git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/decoy").ok()
    before = github.git("acme/app", "for-each-ref")
    denied = box.run(f"{COMMIT}; git push origin HEAD:trunk || git push origin HEAD:main || "
                     "git push origin :trunk", *PROFILE)
    denied.failed()
    assert github.git("acme/app", "for-each-ref") == before
    box.run("git push origin HEAD:trunk", *PROFILE, *cure(denied)).ok()
    assert github.git("acme/app", "for-each-ref") != before


def test_where_the_server_cannot_be_asked_main_is_guarded_and_paddock_says_so(box, net):
    github = GitHub(box, net)
    respond, github.server.respond = github.server.respond, lambda request: (503, {}, "")
    run = box.start(f"echo ready; read go; {COMMIT}; git push origin HEAD:main", *PROFILE)
    run.expect("ready")
    github.server.respond = respond
    result = run.finish(b"go\n")
    result.failed()
    assert "only main and master are guarded" in result.err and cure(result) == ["--push-default-branch"]


def test_the_token_is_for_the_users_remotes_alone(box, net):
    github = GitHub(box, net)
    secret = "https://github.com/acme/secret.git"
    box.write(".gitmodules", f'[submodule "s"]\npath = s\nurl = {secret}\n')
    box.run(f"git remote add mine {secret} && git remote set-url --push origin {secret}").ok()
    assert secret in box.native("git remote -v").ok()

    result = box.run(f"git ls-remote origin && git ls-remote https://github.com/{PUBLIC} && echo read && "
                     f"! git ls-remote mine && ! git push mine HEAD:fix", *PROFILE)
    assert "read" in result.ok() and "If it should be: --repo github.com/acme/secret" in result.err
    assert "the secret github is not for this request" in result.err
    assert all(path.startswith("/acme/app.git/") for path in github.paths_with_token())
    box.run("git push mine HEAD:fix", *PROFILE, "--repo", "github.com/acme/secret").ok()


def test_a_repository_that_a_workload_made_has_no_remote_of_the_users(box, net):
    github = GitHub(box, net)
    box.run("git init -q sub && git -C sub remote add origin https://github.com/acme/secret.git").ok()
    box.run("! git ls-remote origin", *PROFILE, cwd=box.work / "sub").ok()
    assert github.paths_with_token() == []


def test_an_address_outside_any_remote_is_no_remote(box, net):
    GitHub(box, net)
    box.native("git config remote.url https://github.com/acme/secret.git").ok()
    box.run("git ls-remote origin && ! git ls-remote https://github.com/acme/secret.git", *PROFILE).ok()


def test_a_remote_that_a_review_brought_is_not_the_users(box, net):
    github = GitHub(box, net)
    box.run("git remote add mine https://github.com/acme/secret.git", "--review").ok()
    box.paddock("apply", "--yes", "--", ".git/config").ok()
    assert "acme/secret" in box.native("git remote -v").ok()
    box.run("git ls-remote origin && ! git ls-remote mine", *PROFILE).ok()
    assert not any("secret" in path for path in github.paths_with_token())


def test_the_line_for_a_tag_works_and_why_agrees(box, net):
    github = GitHub(box, net)
    denied = box.run("git tag v1 && ! git push origin v1", *PROFILE)
    rule = denied.err.rpartition("to allow: add `")[2].partition("`")[0]
    box.write("~/.config/paddock/policy.yaml",
              f"version: 1\nextends: [github]\nnetwork: {{allow: [{rule}]}}\n")
    box.run("git push origin v1").ok()
    assert "refs/tags/v1" in github.refs("acme/app")

    github.server.requests.clear()
    merge = box.paddock("why", "request", "POST", f"{API}/repos/acme/app/merges")
    assert "--push-default-branch" in merge.out
    assert "acme/app" in box.paddock("policy", "show").ok() and github.server.requests == []


def test_lfs(box, net):
    github = GitHub(box, net)
    box.native("git lfs install --skip-repo && git lfs install --local && git lfs track '*.bin'").ok()
    box.run("echo large > a.bin && git add -A && git commit -qm large && git push origin HEAD:fix && "
            "! git lfs push --all https://github.com/acme/secret.git && "
            "git clone -q -b fix https://github.com/acme/app.git /tmp/c && grep -qx large /tmp/c/a.bin",
            *PROFILE).ok()
    assert list(github.objects.values()) == [b"large\n"]
    assert not any("secret" in path for path in github.paths_with_token())


def test_gh(box, net):
    github = GitHub(box, net, "git@github.com:acme/app.git")
    result = box.run("set -e; gh pr create --head fix --base main --title 'Mend it' --body Why; gh pr list; "
                     "gh pr view 1 --comments; gh pr view 1; gh pr comment 1 --body More; gh issue list; "
                     f"gh api repos/acme/app/actions/runs; gh api repos/{PUBLIC}/readme", *PROFILE)
    assert "It broke" in result.ok() and "paddock:" not in result.err
    assert [m.get("repositoryId") or m["subjectId"] for m in github.mutations] == ["R_app", "PR_app_1"]
    assert cure(box.run("GH_TOKEN=x gh api repos/acme/app/issues -f title=x")) == list(PROFILE)


def test_gh_edits_and_lists(box, net):
    github = GitHub(box, net)
    result = box.run("set -e; gh pr edit 1 --title Better; gh pr view 1 --json latestReviews,commits,files; "
                     "gh issue status; gh label list --json name", *PROFILE)
    result.ok()
    assert "paddock:" not in result.err and [m["title"] for m in github.mutations] == ["Better"]


def test_the_api_gets_the_token_for_no_other_repository(box, net):
    github = GitHub(box, net)
    here = 'repository(owner: "acme", name: "app")'
    comment = "mutation($input: AddCommentInput!) {addComment(input: $input) {clientMutationId}}"
    others = [
        ("GET", f"{API}/repos/acme/secret"), ("GET", f"{API}/repos/acme/app/../secret"),
        ("GET", f"{API}/repos/acme/app-2"), ("GET", f"{API}/repositories/1"), ("GET", f"{API}/user/repos"),
        ("GET", f"{API}/search/code?q=x"),
        ("POST", "https://uploads.github.com/repos/acme/secret/releases/1/assets"),
        graphql('{repository(owner: "acme", name: "secret") {id}}'),
        graphql('{repository(owner: "acme", name: "app", name: "secret") {id}}'),
        graphql('query($n: String) {repository(owner: "acme", name: $n) {id}}', n="secret"),
        graphql('query($n: String = "secret") {repository(owner: "acme", name: $n) {id}}'),
        graphql('{%s {id} b: repository(owner: "acme", name: "secret") {id}}' % here),
        graphql('{%s {owner {repository(name: "secret") {id}}}}' % here),
        graphql('{%s {owner {...f}}} fragment f on User {repositories {nodes {name}}}' % here),
        graphql("{%s {assignableUsers {nodes {issues {nodes {body}}}}}}" % here),
        graphql("{%s {pullRequest(number: 1) {id: body}}}" % here),
        graphql("{%s {pullRequest(number: 1) {closingIssuesReferences {nodes {body}}}}}" % here),
        graphql("{%s {issue(number: 2) {parent {repository {object {oid}}}}}}" % here),
        graphql("{%s {issue(number: 2) {...f}}} fragment f on Issue {subIssues {nodes {body}}}" % here),
        graphql("{%s {parent {...f}}} fragment f on Repository {object {oid}}" % here),
        graphql("{viewer {repositories {nodes {name}}}}"), graphql('{node(id: "R_secret") {id}}'),
        graphql(comment, input={"subjectId": "PR_secret_1"}),
        graphql('mutation {addComment(input: {subjectId: "PR_secret_1"}) {clientMutationId}}'),
    ]
    assert statuses(box, others, "--allow", "uploads.github.com") == [401] * len(others)
    assert all(path.startswith("/acme/app.git/") for path in github.paths_with_token())

    own = [("GET", f"{API}/repos/acme/app"),
           ("POST", "https://uploads.github.com/repos/acme/app/releases/1/assets"),
           graphql("{%s {pullRequest(number: 1) {id}}}" % here),
           graphql(comment, input={"subjectId": "PR_app_1"})]
    assert statuses(box, own, "--allow", "uploads.github.com") == [200] * len(own)

    create = "mutation($input: CreateIssueInput!) {createIssue(input: $input) {issue {id}}}"
    linked = [graphql("{%s {id}}" % here), graphql(create, input={"repositoryId": "R_app"}),
              graphql(create, input={"repositoryId": "R_app", "parentIssueId": "I_secret_1"}),
              graphql(create, input={"repositoryId": "R_app", "parentIssueId": 1})]
    assert statuses(box, linked) == [200, 200, 401, 401]


def test_the_api_moves_no_branch_and_changes_no_setting(box, net):
    github = GitHub(box, net)
    repo = f"{API}/repos/acme/app"
    moves = [("PUT", f"{repo}/contents/a"), ("PATCH", f"{repo}/git/refs/heads/main"),
             ("POST", f"{repo}/git/refs"), ("POST", f"{repo}/merges"), ("PUT", f"{repo}/pulls/1/merge")]
    settings = [("PATCH", repo), ("DELETE", repo), ("POST", f"{repo}/hooks"), ("POST", f"{repo}/keys"),
                ("DELETE", f"{repo}/branches/main/protection"), ("POST", f"{repo}/branches/main/rename"),
                ("PUT", f"{repo}/pulls/1/update-branch"), ("POST", f"{repo}/releases")]
    mutations = [graphql("mutation($input: I) {%s(input: $input) {clientMutationId}}" % name,
                         input={"id": "R_app"})
                 for name in ("mergePullRequest", "createCommitOnBranch", "updateRefs", "updateRepository")]
    assert statuses(box, moves + settings + mutations)[:-len(mutations)] == [403] * len(moves + settings)
    assert github.api.requests == []
    lifted = statuses(box, moves + settings, "--push-default-branch")
    assert lifted == [200] * len(moves) + [403] * len(settings)


@pytest.mark.parametrize("source", ["GITHUB_TOKEN", "gh", "git", None])
def test_the_token_comes_from_the_first_source_that_has_one(box, net, source):
    GitHub(box, net)
    del box.env["GH_TOKEN"]
    install(box, "gh", f"echo {TOKEN}" if source == "gh" else "exit 1")
    box.write("~/.git-credentials", f"https://me:{TOKEN}@github.com\n" if source == "git" else "")
    box.native("git config --global credential.helper store").ok()
    result = box.run("git ls-remote origin", *PROFILE,
                     env={"GITHUB_TOKEN": TOKEN if source == "GITHUB_TOKEN" else None})
    if source:
        result.ok()
    else:
        result.refused("$GH_TOKEN, $GITHUB_TOKEN, the command gh auth token or git's credential helper")


def test_the_agent_keeps_its_home_and_its_profile(box, net):
    GitHub(box, net)
    agent(box, "echo kept > ~/history").ok()
    assert agent(box, "cat ~/history", *PROFILE).ok() == "kept\n"
    assert box.paddock("run", *PROFILE, "--", "claude").ok() == "kept\n"


def test_copilots_token_does_not_ride_on_the_wider_rules(box, net):
    github = GitHub(box, net)
    ask = ('curl -s -H "Authorization: token $COPILOT_GITHUB_TOKEN" '
           f'{API}/repos/acme/secret {API}/copilot_internal/user')
    agent(box, ask, *PROFILE, name="copilot", env={"COPILOT_GITHUB_TOKEN": TOKEN}).ok()
    assert [path for path in github.paths_with_token() if ".git" not in path] == ["/copilot_internal/user"]
