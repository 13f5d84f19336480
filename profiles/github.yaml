# git, Git LFS and gh with your token, for this repository's own remotes. It adds to an agent's profile.
# Suggested for: github.com api.github.com ssh.github.com
version: 1
network:
  allow:
    # These displace the preset's, and so repeat them. Other repositories are read without the token.
    - {host: github.com, requests: GET /**, git: {repos: "*/*"}}
    - {host: api.github.com, requests: GET /**, graphql: {operations: query}}
    - {host: codeload.github.com, requests: GET /**}
    - {host: github-cloud.githubusercontent.com, requests: GET /**}
secrets:
  github:
    from:
      - {env: GH_TOKEN}
      - {env: GITHUB_TOKEN}
      - {command: [gh, auth, token, --hostname, github.com]}
      - {git_credential: "https://github.com"}
    variable: GH_TOKEN
    hosts: [github.com, api.github.com, uploads.github.com]
    only:
      - {host: api.github.com, requests: [GET /, GET /user, GET /rate_limit]}
      - host: api.github.com
        graphql: {operations: query, fields: [viewer, __type], through: __type.fields}
    # A mutation names its object by an opaque id. These are the ids that are surely the repository's own.
    remember:
      - data/*/id
      - data/*/issue/id
      - data/*/pullRequest/id
      - data/*/pullRequests/nodes/*/id
git:
  hosts:
    - host: github.com
      secret: github
      user: x-access-token
      allow:
        - {host: github.com, git: {repos: "{owner}/{name}", push: "*"}}
        - {host: lfs.github.com, requests: "POST /{owner}/{name}/**"}
        - {host: github-cloud.s3.amazonaws.com, requests: PUT /alambic/media/**}
        - host: api.github.com
          requests: # nothing that moves a ref, publishes, starts a workflow or changes a setting
            - POST /repos/{owner}/{name}/issues
            - PATCH /repos/{owner}/{name}/issues/*
            - POST /repos/{owner}/{name}/issues/*/comments
            - POST /repos/{owner}/{name}/issues/*/labels
            - POST /repos/{owner}/{name}/pulls
            - PATCH /repos/{owner}/{name}/pulls/*
            - POST /repos/{owner}/{name}/pulls/*/comments/**
            - POST /repos/{owner}/{name}/pulls/*/requested_reviewers
          graphql:
            operations: mutation
            fields:
              - addComment
              - closeIssue
              - closePullRequest
              - createIssue
              - createPullRequest
              - markPullRequestReadyForReview
              - requestReviews
              - updateIssue
              - updatePullRequest
      default_branch:
        - {host: github.com, git: {repos: "{owner}/{name}", push: "{branch}"}}
        - host: api.github.com
          requests:
            - PUT|DELETE /repos/{owner}/{name}/contents/**
            - POST|PATCH|DELETE /repos/{owner}/{name}/git/refs/**
            - POST /repos/{owner}/{name}/merges
            - POST /repos/{owner}/{name}/merge-upstream
            - PUT /repos/{owner}/{name}/pulls/*/merge
          graphql:
            path: /graphql
            operations: mutation
            fields:
              - createCommitOnBranch
              - enablePullRequestAutoMerge
              - enqueuePullRequest
              - mergeBranch
              - mergePullRequest
              - updateRef*
      only:
        - {host: github.com, git: {repos: "{owner}/{name}", push: true, delete: true, push_options: "*"}}
        - {host: api.github.com, requests: "* /repos/{owner}/{name}/**"}
        - {host: uploads.github.com, requests: "* /repos/{owner}/{name}/**"}
        - host: api.github.com
          graphql:
            operations: query
            fields: repository
            args: {owner: "{owner}", name: "{name}"}
            through: # never on from an account, nor to a linked issue: both lead to other repositories
              - repository.*
              - parent.defaultBranchRef
              - parent.owner
              - issue*.assignedActors
              - issue*.assignees
              - issue*.author
              - issue*.comments
              - issue*.labels
              - issue*.milestone
              - issue*.projectCards
              - issue*.projectItems
              - issue*.reactionGroups
              - pullRequest*.assignedActors
              - pullRequest*.assignees
              - pullRequest*.author
              - pullRequest*.comments
              - pullRequest*.labels
              - pullRequest*.milestone
              - pullRequest*.projectCards
              - pullRequest*.projectItems
              - pullRequest*.reactionGroups
              - "*Request*.autoMergeRequest"
              - "*Request*.baseRef"
              - "*Request*.commits"
              - "*Request*.files"
              - "*Request*.headRepository"
              - "*Request*.headRepositoryOwner"
              - "*Request*.latestReviews"
              - "*Request*.mergeCommit"
              - "*Request*.mergedBy"
              - "*Request*.potentialMergeCommit"
              - "*Request*.reviewRequests"
              - "*Request*.reviews"
              - authors.user
              - checkSuite.workflowRun
              - comments.author
              - comments.reactionGroups
              - commit.authors
              - commit.statusCheckRollup
              - commits.commit
              - contexts.checkSuite
              - latestReviews.author
              - projectCards.column
              - projectCards.project
              - projectItems.project
              - reactionGroups.users
              - requestedReviewer.organization
              - reviewRequests.requestedReviewer
              - reviews.author
              - reviews.commit
              - reviews.reactionGroups
              - statusCheckRollup.contexts
              - workflowRun.workflow
              - assigned:issues
              - authored:issues
              - issue:issueOrPullRequest
              - mentioned:issues
              - statusCheckRollup:commits
        - host: api.github.com
          graphql:
            operations: mutation
            remembered:
              - input.id
              - input.duplicateIssueId
              - input.issueId
              - input.parentIssueId
              - input.pullRequestId
              - input.repositoryId
              - input.subjectId
            through: ["*.issue", "*.pullRequest", addComment.commentEdge]
