/* Rules for git and Git LFS over HTTP: git: {repos, fetch, push, delete, push_options}. */
#include "policy/request/protocol.h"

#include "base/text.h"
#include "proto/git.h"

static const char every_ref[] = "refs/*", branches[] = "refs/heads/";

struct terms {
    struct strings repos, push, delete, options;
    bool fetch;
};

static int read_repos(struct arena *a, const struct node *n, struct strings *out, struct error *err)
{
    if (globs_read(a, n, out, err) < 0)
        return err->code;
    for (size_t i = 0; i < out->len; i++) {
        if (strchr(out->items[i], ':'))
            return node_fault(n, err, "repos: write the path alone, such as acme/app, and not a URL");
        out->items[i] = arena_copy(a, git_repository_name(slice_of(out->items[i])));
        if (!out->items[i])
            return error_nomem(err);
    }
    return 0;
}

static bool could_match_a_ref(const char *glob)
{
    char ref[GLOB_BYTES_MAX + 1];

    text_format(ref, sizeof ref, "%s", glob);
    for (char *star = strchr(ref, '*'); star; star = strchr(star, '*'))
        *star = 'x';
    return git_ref_is_valid(slice_of(ref));
}

/* Patterns, or false, or true, which stands for `all`. */
static int read_refs(struct arena *a, const struct node *n, const struct strings *all, struct strings *out,
                     struct error *err)
{
    struct error not_a_flag;
    bool flag = false;

    if (node_to_bool(n, &flag, &not_a_flag) == 0) {
        if (flag)
            *out = *all;
        return 0;
    }
    if (globs_read(a, n, out, err) < 0)
        return err->code;
    for (size_t i = 0; i < out->len; i++) {
        const char *written = out->items[i];
        out->items[i] = text_starts(written, "refs/") ? written : arena_printf(a, "%s%s", branches, written);
        if (!out->items[i])
            return error_nomem(err);
        if (!could_match_a_ref(out->items[i]))
            return node_fault(
                n, err, "\"%.200s\" can match no ref. Write a branch, such as agent/*, or refs/...", written);
    }
    return 0;
}

static int parse(struct arena *a, const struct node *n, struct clause *c, struct error *err)
{
    const struct node *repos = node_child(n, "repos");
    bool only_repos = n->children.len == (repos != NULL);
    struct terms *t = arena_alloc(a, sizeof *t);
    struct strings all = { 0 };

    c->terms = t;
    if (!t)
        return error_nomem(err);
    if (!repos && !c->deny)
        return node_fault(n, err, "git: name the repos. For all of them, write \"repos: ['**']\"");
    t->fetch = !c->deny || only_repos;
    if (strings_add(a, &all, every_ref, err) < 0 ||
        (repos ? read_repos(a, repos, &t->repos, err) : strings_add(a, &t->repos, "**", err)) < 0 ||
        node_to_bool(node_child(n, "fetch"), &t->fetch, err) < 0 ||
        read_refs(a, node_child(n, "push"), &all, &t->push, err) < 0 ||
        read_refs(a, node_child(n, "delete"), c->deny ? &all : &t->push, &t->delete, err) < 0 ||
        globs_read(a, node_child(n, "push_options"), &t->options, err) < 0)
        return err->code;
    if (c->deny && only_repos)
        t->push = all;
    return 0;
}

static bool concerns(const struct reading *r, bool deny)
{
    struct slice repository;

    if (r->path_ambiguity &&
        (deny || !reading_is_plain_get(r) || reading_parameter(r, "service", NULL) || r->query_is_ambiguous))
        return true;

    /* Outside NAME.git/ the dumb protocol's files cannot be told from a site's pages. */
    enum git_endpoint endpoint = git_endpoint_of(slice_of(r->path.divided), &repository);
    return endpoint != GIT_NOWHERE && (endpoint != GIT_FILE || deny || reading_is_plain_get(r));
}

static int add(struct reading *r, struct acts *out, const char *verb, struct slice repository,
               struct slice object, struct error *err)
{
    return acts_add(r->arena, out, (struct act){ verb, repository, object }, err);
}

/* The type keeps a pattern of repositories from opening other pages whose paths end alike. */
static int check_post(const struct reading *r, const char *media_type, struct error *err)
{
    if (!slice_is(r->method, "POST") || r->query.len > 0 ||
        (r->request->extent != BODY_UNKNOWN && !json_body_type_is(r->request->head, media_type)))
        return error_set(err, -EBADMSG, "it is not a POST of %s, without a query", media_type);
    return 0;
}

static int read_service(const struct reading *r, const char **ret_verb, struct error *err)
{
    struct parameter p = r->query.len > 0 ? r->query.items[0] : (struct parameter){ 0 };

    *ret_verb = slice_is(p.value, "git-receive-pack") ? "push" : "fetch";
    if (!reading_is_plain_get(r) || r->query.len > 1 ||
        (r->query.len == 1 && !(slice_is(p.name, "service") && (slice_is(p.value, "git-upload-pack") ||
                                                                slice_is(p.value, "git-receive-pack")))))
        return error_set(err, -EBADMSG, "it is not a GET that names one of git's services");
    return 0;
}

static int read_lfs_operation(struct reading *r, const char **ret_verb, struct error *err)
{
    if (check_post(r, "application/vnd.git-lfs+json", err) < 0 || reading_json(r, err) < 0)
        return err->code;

    if (!json_body_has_only(r->json, "operation objects transfers ref hash_algo"))
        return error_set(err, -EBADMSG, "its LFS batch has a key that LFS does not define");

    const char *operation = json_string_value(json_object_get(r->json, "operation"));
    if (!operation || !text_among(operation, "download upload"))
        return error_set(err, -EBADMSG, "its LFS batch is neither a download nor an upload");
    *ret_verb = text_is(operation, "upload") ? "push" : "fetch";
    return 0;
}

/* All that a push says before it names a ref, and every other request, is one act with no object. */
static int read_verb(struct reading *r, enum git_endpoint endpoint, const char **ret, struct error *err)
{
    *ret = "fetch";
    switch (endpoint) {
    case GIT_REFS:
        return read_service(r, ret, err);
    case GIT_UPLOAD_PACK:
        return check_post(r, "application/x-git-upload-pack-request", err);
    case GIT_UPLOAD_ARCHIVE:
        return check_post(r, "application/x-git-upload-archive-request", err);
    case GIT_RECEIVE_PACK:
        *ret = "push";
        return check_post(r, "application/x-git-receive-pack-request", err);
    case GIT_LFS_BATCH:
        return read_lfs_operation(r, ret, err);
    default:
        if (reading_is_plain_get(r))
            return 0;
        *ret = "push";
        if (endpoint == GIT_LFS && (slice_is(r->method, "PUT") || slice_is(r->method, "POST")))
            return 0;
        return error_set(err, -EBADMSG, "it is not a request that git makes");
    }
}

static int read_push(struct reading *r, struct slice repository, struct acts *out, struct error *err)
{
    struct git_push push;

    if (git_push_parse(r->arena, r->request->body, &push, err) < 0)
        return err->code == -EAGAIN ? reading_starved(r, err) : err->code;

    /* A refusal had better name a ref than the repository alone. */
    if (push.updates.len > 0)
        out->len = 0;
    for (size_t i = 0; i < push.updates.len; i++) {
        struct git_update u = push.updates.items[i];
        if (add(r, out, u.deletes ? "delete" : "push", repository, u.ref, err) < 0)
            return err->code;
    }
    for (size_t i = 0; i < push.options.len; i++)
        if (add(r, out, "option", repository, push.options.items[i], err) < 0)
            return err->code;
    return 0;
}

static int read_acts(struct reading *r, struct acts *out, struct error *err)
{
    struct slice repository = slice_of("");
    enum git_endpoint endpoint = git_endpoint_of(slice_of(r->path.divided), &repository);
    const char *verb;

    if (reading_check_plain(r, err) < 0)
        return err->code;
    if (!text_is(r->path.divided, r->path.whole))
        return error_set(err, -EBADMSG, "its path has an encoded slash");

    int status = read_verb(r, endpoint, &verb, err);
    if ((status < 0 && status != -ENODATA) || add(r, out, verb, repository, slice_of(""), err) < 0)
        return err->code;
    return endpoint == GIT_RECEIVE_PACK ? read_push(r, repository, out, err) : status;
}

/* A ref is a file on many servers, and their file systems may ignore case. */
static bool matches(const struct clause *c, const struct act *act)
{
    const struct terms *t = c->terms;
    unsigned flags = GLOB_FLAT | (c->deny ? GLOB_ANY_CASE : 0);

    if (!globs_match(&t->repos, act->name, GLOB_ANY_CASE))
        return false;
    if (text_is(act->verb, "fetch"))
        return t->fetch;
    if (text_is(act->verb, "option"))
        return globs_match(&t->options, act->object, flags);
    if (act->object.len == 0)
        return c->deny ? strings_have(&t->push, every_ref) : t->push.len + t->delete.len > 0;
    if (text_is(act->verb, "push"))
        return globs_match(&t->push, act->object, flags);
    return globs_match(&t->delete, act->object, flags) ||
           (c->deny && globs_match(&t->push, act->object, flags));
}

static bool covers(const struct clause *wide, const struct clause *c)
{
    const struct terms *w = wide->terms, *t = c->terms;

    return globs_cover(&w->repos, &t->repos, GLOB_ANY_CASE) && w->fetch >= t->fetch &&
           (strings_have(&w->push, every_ref) || (!(c->deny && strings_have(&t->push, every_ref)) &&
                                                  globs_cover(&w->push, &t->push, GLOB_FLAT))) &&
           globs_cover(&w->delete, &t->delete, GLOB_FLAT) && globs_cover(&w->options, &t->options, GLOB_FLAT);
}

/* Before a push, git asks for the server's refs, may probe with an empty one, and asks LFS about locks. */
static bool is_chore(const struct reading *r, const struct act *act)
{
    const struct net_request *q = r->request;

    if (text_is(act->verb, "fetch") || act->object.len > 0)
        return false;
    return (q->extent == BODY_NONE && slice_is(q->head->method, "GET")) ||
           (text_ends(r->path.divided, "/git-receive-pack") && slice_is(q->body, "0000") &&
            q->extent == BODY_WHOLE) ||
           (text_ends(r->path.divided, "/info/lfs/locks/verify") && slice_is(q->head->method, "POST"));
}

static void describe(const struct act *act, struct buf *out)
{
    if (text_is(act->verb, "fetch"))
        buf_add_text(out, "fetching from ");
    else if (text_is(act->verb, "option"))
        buf_add_text(out, "this push option in ");
    else if (act->object.len == 0)
        buf_add_text(out, "pushing to ");
    else
        buf_printf(out, "%s %.*s in ", text_is(act->verb, "push") ? "pushing to" : "deleting",
                   SLICE_ARGS(act->object));
    buf_printf(out, "%.*s", SLICE_ARGS(act->name));
}

static struct slice pick_repository(const struct act *act)
{
    return act->name.len > 0 ? act->name : slice_of("*");
}

static struct slice pick_ref(const struct act *act, const char *verb)
{
    struct slice branch = act->object, rest;

    if (!text_is(act->verb, verb))
        return slice_of("");
    if (branch.len == 0)
        return slice_of("*");
    slice_skip(&branch, branches);
    rest = branch;
    return slice_skip(&rest, "refs/") ? act->object : branch;
}

static struct slice pick_pushed(const struct act *act)
{
    return pick_ref(act, "push");
}

static struct slice pick_deleted(const struct act *act)
{
    return pick_ref(act, "delete");
}

/* An option may hold a value, which is not for the log. */
static struct slice pick_option(const struct act *act)
{
    return slice_of(text_is(act->verb, "option") ? "*" : "");
}

static void suggest(const struct acts *acts, struct buf *out)
{
    acts_suggest(acts, "repos", pick_repository, out);
    acts_suggest(acts, "push", pick_pushed, out);
    acts_suggest(acts, "delete", pick_deleted, out);
    acts_suggest(acts, "push_options", pick_option, out);
}

const struct protocol protocol_git = {
    .key = "git",
    .title = "git",
    .dialect = DIALECT_GIT,
    .keys = syntax_git,
    .parse = parse,
    .concerns = concerns,
    .read = read_acts,
    .matches = matches,
    .covers = covers,
    .is_chore = is_chore,
    .describe = describe,
    .suggest = suggest,
};
