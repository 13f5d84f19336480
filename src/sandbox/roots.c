/* Whose certificates are believed: by the gateway, and, besides the system's, by programs inside.
 *
 * A root that a workload could plant would let it pose as a host that is sent a secret. So none is taken from
 * where a workload can write, or once could. Of the user's files only certificates are kept, and no key. */
#include "sandbox/draft.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "proto/pem.h"

const char system_bundles[] = "/etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt "
                              "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem /etc/ssl/ca-bundle.pem "
                              "/etc/ssl/certs/ca-bundle.crt /etc/pki/tls/cert.pem /etc/ssl/cert.pem";

const char bundle_variables[] =
    "SSL_CERT_FILE AWS_CA_BUNDLE BUNDLE_SSL_CA_CERT CARGO_HTTP_CAINFO CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE "
    "CODEX_CA_CERTIFICATE COMPOSER_CAFILE CONDA_SSL_VERIFY CURL_CA_BUNDLE GIT_SSL_CAINFO "
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH HEX_CACERTS_PATH HTTPLIB2_CA_CERTS NIX_SSL_CERT_FILE PIP_CERT "
    "REQUESTS_CA_BUNDLE";

const char addition_variables[] = "NODE_EXTRA_CA_CERTS DENO_CERT";

static const char system_directory[] = "/etc/ssl/certs";

/* Where its links lead. */
static const char *const link_targets[] = { "/usr/share/ca-certificates",
                                            "/usr/local/share/ca-certificates" };

struct gathering {
    struct draft *d;
    struct resolved bundle, directory; /* the system's */
    struct buf anchors, added;         /* PEM */
    struct strings read;               /* canonical paths */
};

static void gathering_free(struct gathering *g)
{
    buf_free(&g->anchors);
    buf_free(&g->added);
}

static bool is_exposed(const struct draft *d, const struct resolved *r)
{
    /* As if it held something, since the record of earlier runs is searched only above a path. */
    const char *path = path_join(d->arena, r->path, "entry");

    return !path || draft_is_tainted(d, path) || draft_tainted_link(d, r);
}

static int refuse_exposed(const char *path, struct error *err)
{
    return error_set(err, -EPERM, "%s is where a sandboxed command can write, or once could", path);
}

static bool is_same(const struct resolved *a, const struct resolved *b)
{
    return !a->missing && !b->missing && text_is(a->path, b->path);
}

static int add_file(struct gathering *g, const struct resolved *r, bool is_anchor, struct error *err)
{
    AUTO_BUF text = BUF_INIT(ANCHORS_BYTES_MAX);
    struct slice certificate;
    bool any = false;

    if (strings_have(&g->read, r->path))
        return 0;
    if (file_read(AT_FDCWD, r->path, &text, err) < 0)
        return err->code;
    for (struct slice rest = buf_slice(&text); pem_next(&rest, &certificate); any = true) {
        buf_printf(&g->added, "%.*s\n", SLICE_ARGS(certificate));
        if (is_anchor)
            buf_printf(&g->anchors, "%.*s\n", SLICE_ARGS(certificate));
    }
    if (!any)
        return error_set(
            err, -EINVAL,
            "%s holds no certificate in PEM form. Convert one with: openssl x509 -inform der -in "
            "FILE -out FILE.pem",
            r->path);
    return strings_add(g->d->arena, &g->read, r->path, err);
}

static int find(struct gathering *g, const char *path, struct resolved *ret, struct error *err)
{
    if (!path)
        return error_nomem(err);
    if (path_resolve(g->d->arena, path, ret, err) < 0)
        return err->code;
    errno = ret->missing;
    if (ret->missing)
        return error_sys(err, "%s", path);
    return is_exposed(g->d, ret) ? refuse_exposed(path, err) : 0;
}

static int add_policy_roots(struct gathering *g, struct error *err)
{
    const struct request *request = g->d->request;
    const struct entries *files = &request->policy->keys[KEY_CA];
    struct resolved r;

    for (size_t i = 0; i < files->len; i++) {
        const char *path =
            path_expand(g->d->arena, files->items[i].text, request->workspace->root, request->places->home);
        if (find(g, path, &r, err) == 0 && add_file(g, &r, true, err) == 0)
            continue;
        if (error_wrap(err, "network.ca") < 0 && policy_blame(&files->items[i], err) == -EPERM)
            return error_advise(err, "Copy it to %s, and name the copy", request->places->config);
        return err->code;
    }
    return 0;
}

/* As `openssl rehash` names them. */
static bool is_hashed_name(const char *name)
{
    return strspn(name, "0123456789abcdef") == 8 && name[8] == '.' && ascii_is_digit(name[9]);
}

static int add_directory(struct gathering *g, const struct resolved *directory, struct error *err)
{
    AUTO_DIR listing = dir_open(AT_FDCWD, directory->path);
    struct resolved r;

    if (!listing)
        return error_sys(err, "%s", directory->path);
    for (const struct dirent *e; (e = dir_next(listing));) {
        if (!is_hashed_name(e->d_name))
            continue;
        int found = find(g, path_join(g->d->arena, directory->path, e->d_name), &r, err);
        if (found != -ENOENT && (found < 0 || add_file(g, &r, true, err) < 0))
            return err->code;
    }
    return 0;
}

/* `chosen` is given for the variables that the gateway obeys, and records which of the system's they name. */
static int follow(struct gathering *g, struct slice value, struct anchors *chosen, struct error *err)
{
    const struct request *request = g->d->request;
    struct resolved r;

    if (find(g,
             path_expand(g->d->arena, arena_copy(g->d->arena, value), request->workspace->cwd,
                         request->places->home),
             &r, err) < 0)
        return err->code;
    if (chosen && is_same(&r, &g->bundle))
        chosen->bundle = r.path;
    if (chosen && is_same(&r, &g->directory))
        chosen->directory = r.path;
    if (is_same(&r, &g->bundle) || is_same(&r, &g->directory))
        return 0;
    return chosen && S_ISDIR(r.st.st_mode) ? add_directory(g, &r, err) : add_file(g, &r, chosen != NULL, err);
}

/* *ret: whether SSL_CERT_FILE or SSL_CERT_DIR takes the place of the system's roots. One that cannot be
 * followed does not stop the run, as a virtual environment in the workspace may well have set it. */
static int follow_openssl_variables(struct gathering *g, bool *ret, struct error *err)
{
    static const struct {
        const char *name;
        uint8_t separator;
    } variables[] = { { "SSL_CERT_FILE", '\0' }, { "SSL_CERT_DIR", ':' } };
    struct certificates *c = &g->d->plan.certificates;
    struct slice path;

    for (size_t i = 0; i < COUNT(variables); i++) {
        const char *value = getenv(variables[i].name);
        for (struct slice rest = slice_of(value ? value : "");
             slice_next_field(&rest, variables[i].separator, &path);) {
            if (path.len == 0)
                continue;
            if (follow(g, path, &c->anchors, err) == 0)
                *ret = true;
            else if (err->code == -ENOMEM)
                return err->code;
            else
                c->passed_over =
                    arena_printf(g->d->arena, "%s is not used: %s", variables[i].name, err->text);
        }
    }
    return 0;
}

/* These count only inside. Some of them also take values that are no path, such as "true". */
static int follow_other_variables(struct gathering *g, const char *names, struct error *err)
{
    struct slice name;
    char text[64];

    for (struct slice rest = slice_of(names); slice_next_field(&rest, ' ', &name);) {
        const char *value = slice_to_text(name, text, sizeof text) ? getenv(text) : NULL;
        if (value && *value && follow(g, slice_of(value), NULL, err) == -ENOMEM)
            return err->code;
    }
    return 0;
}

static int find_system_roots(struct gathering *g, struct error *err)
{
    struct arena *a = g->d->arena;
    struct slice path;

    g->bundle.missing = ENOENT;
    for (struct slice rest = slice_of(system_bundles);
         g->bundle.missing && slice_next_field(&rest, ' ', &path);)
        if (path_resolve(a, arena_copy(a, path), &g->bundle, err) < 0)
            return err->code;
    return path_resolve(a, system_directory, &g->directory, err);
}

static bool is_directory_exposed(const struct gathering *g)
{
    for (size_t i = 0; i < COUNT(link_targets); i++)
        if (is_exposed(g->d, &(struct resolved){ link_targets[i] }))
            return true;
    return is_exposed(g->d, &g->directory);
}

static int choose_system_roots(struct gathering *g, struct anchors *ret, struct error *err)
{
    if (!g->bundle.missing && is_exposed(g->d, &g->bundle) && refuse_exposed(g->bundle.path, err) < 0)
        return error_advise(
            err, "Servers cannot be verified against it. Set SSL_CERT_FILE to a copy that is out of reach, "
                 "or inspect nothing: --network locked");
    ret->bundle = g->bundle.missing ? "" : g->bundle.path;
    ret->directory = g->directory.missing ? "" : g->directory.path;
    return 0;
}

static int keep(struct arena *a, const struct buf *b, struct slice *ret, struct error *err)
{
    *ret = slice_from(arena_copy(a, buf_slice(b)), b->len);
    if (buf_check(b, err) < 0)
        return error_wrap(err, "too many certificates");
    return ret->ptr ? 0 : error_nomem(err);
}

int draft_roots(struct draft *d, struct error *err)
{
    __attribute__((cleanup(gathering_free))) struct gathering g = {
        d, .anchors = BUF_INIT(ANCHORS_BYTES_MAX / 2), .added = BUF_INIT(ANCHORS_BYTES_MAX)
    };
    struct certificates *c = &d->plan.certificates;
    bool replaced = false;

    c->anchors.bundle = c->anchors.directory = "";
    if (find_system_roots(&g, err) < 0 || add_policy_roots(&g, err) < 0 ||
        follow_openssl_variables(&g, &replaced, err) < 0 ||
        follow_other_variables(&g, bundle_variables, err) < 0 ||
        follow_other_variables(&g, addition_variables, err) < 0 ||
        (c->authority && !replaced && choose_system_roots(&g, &c->anchors, err) < 0))
        return err->code;
    if (*c->anchors.directory && is_directory_exposed(&g))
        c->anchors.directory = ""; /* the bundle has the same roots */
    return keep(d->arena, &g.anchors, &c->anchors.more, err) < 0 ? err->code
                                                                 : keep(d->arena, &g.added, &c->added, err);
}
