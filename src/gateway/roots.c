/* The roots against which servers are verified.
 *
 * OpenSSL takes some 25 ms to parse a system's bundle, and a run needs a few roots of it. So it is asked for
 * one subject at a time: first the hashed directory, then the bundle, which is searched without parsing. */
#include "gateway/authority.h"

#include <openssl/err.h>
#include <openssl/x509_vfy.h>

#include "base/file.h"
#include "proto/pem.h"

struct root {
    struct slice der;
    X509 *parsed;
};

struct roots {
    struct arena *arena;
    X509_STORE *store;
    LIST(struct root) all;
};

static int add_roots(struct roots *r, struct slice pem, struct error *err)
{
    AUTO_BUF der = BUF_INIT(ANCHORS_BYTES_MAX);
    struct slice certificate;

    for (; pem_next(&pem, &certificate); buf_truncate(&der, 0)) {
        if (!pem_decode(certificate, &der))
            continue;
        const char *copy = arena_copy(r->arena, buf_slice(&der));
        struct root *root = copy ? LIST_PUSH(r->arena, &r->all) : NULL;
        if (!root)
            return error_nomem(err);
        root->der = slice_from(copy, der.len);
    }
    return buf_check(&der, err);
}

/* NULL if it is no certificate. */
static X509 *parse(struct root *root)
{
    const uint8_t *der = root->der.ptr;

    if (!root->parsed) {
        (void)ERR_set_mark();
        root->parsed = d2i_X509(NULL, &der, (long)root->der.len);
        (void)ERR_pop_to_mark();
    }
    return root->parsed;
}

/* An issuer's name is encoded as its subject is (RFC 5280, 4.1.2.6). Several roots may share one, so all
 * go into the store, where OpenSSL picks among them. */
static int find_by_subject(X509_LOOKUP *lookup, X509_LOOKUP_TYPE type, const X509_NAME *name,
                           X509_OBJECT *ret)
{
    struct roots *r = X509_LOOKUP_get_method_data(lookup);
    const uint8_t *wanted;
    X509 *found = NULL;
    size_t len;

    if (type != X509_LU_X509 || !X509_NAME_get0_der(name, &wanted, &len))
        return 0;
    for (size_t i = 0; i < r->all.len; i++) {
        struct root *root = &r->all.items[i];
        X509 *x = memmem(root->der.ptr, root->der.len, wanted, len) ? parse(root) : NULL;
        if (x && X509_NAME_cmp(X509_get_subject_name(x), name) == 0 && X509_STORE_add_cert(r->store, x))
            found = x;
    }
    if (!found || !X509_OBJECT_set1_X509(ret, found))
        return 0;
    X509_free(found); /* the caller takes a reference of its own */
    return 1;
}

static bool add_lookups(struct roots *r, const char *directory)
{
    X509_LOOKUP_METHOD *method = X509_LOOKUP_meth_new("bundle");

    if (*directory) {
        X509_LOOKUP *hashed = X509_STORE_add_lookup(r->store, X509_LOOKUP_hash_dir());
        if (!hashed || !X509_LOOKUP_add_dir(hashed, directory, X509_FILETYPE_PEM))
            return false;
    }
    X509_LOOKUP *searched = method && X509_LOOKUP_meth_set_get_by_subject(method, find_by_subject)
                                ? X509_STORE_add_lookup(r->store, method)
                                : NULL;
    return searched && X509_LOOKUP_set_method_data(searched, r);
}

static int load(struct roots *r, const struct anchors *anchors, struct error *err)
{
    AUTO_BUF bundle = BUF_INIT(ANCHORS_BYTES_MAX);

    if (add_roots(r, anchors->more, err) < 0)
        return err->code;
    /* At once: the search ends at the first place that knows a subject, and the system's directory may
     * hold an older root of the same name. */
    for (size_t i = 0; i < r->all.len; i++)
        if (parse(&r->all.items[i]) && !X509_STORE_add_cert(r->store, r->all.items[i].parsed))
            return error_nomem(err);
    if (*anchors->bundle &&
        (file_read(AT_FDCWD, anchors->bundle, &bundle, err) < 0 || add_roots(r, buf_slice(&bundle), err) < 0))
        return err->code;
    return add_lookups(r, anchors->directory) ? 0 : error_nomem(err);
}

int authority_roots(struct gateway *g, X509_STORE **ret, struct error *err)
{
    if (!g->anchors.bundle)
        return error_set(err, -ENOKEY, "this run was started without trusted roots");
    if (!g->roots) {
        struct roots *r = arena_alloc(g->arena, sizeof *r);
        if (!r)
            return error_nomem(err);
        *r = (struct roots){ g->arena, X509_STORE_new() };
        if ((r->store ? load(r, &g->anchors, err) : error_nomem(err)) < 0) {
            X509_STORE_free(r->store);
            return error_wrap(err, "cannot load the trusted roots");
        }
        g->roots = r;
    }
    *ret = g->roots->store;
    return 0;
}
