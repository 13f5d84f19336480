/* The supervisor's part in trust: it has the gateway make the authority, and fills the sandbox's trust files.
 *
 * The gateway's certificate is bytes to us. They are never parsed, and reach only files inside. */
#include "run/state.h"

#include <sys/sendfile.h>

#include "base/base64.h"
#include "base/file.h"
#include "proto/keystore.h"
#include "proto/pem.h"
#include "run/say.h"

enum { CONTENT_MAX = 2 * ANCHORS_BYTES_MAX };

int run_certificates_ask(struct run *r, struct error *err)
{
    if (!r->plan.certificates.authority || r->trust.asked)
        return 0;
    r->trust.asked = true;

    /* If the gateway has failed already, its reason is waiting to be read. */
    int sent = channel_say(&r->gateway.channel, MSG_MAKE_AUTHORITY, 0, err);
    return sent == -EPIPE ? 0 : sent;
}

static int receive_authority(struct run *r, struct buf *pem, struct error *err)
{
    const struct certificates *c = &r->plan.certificates;
    AUTO_BUF anchors = BUF_INIT(ANCHORS_BYTES_MAX);
    struct msg m;

    anchors_encode(&c->anchors, &anchors);
    if (buf_check(&anchors, err) < 0 || run_certificates_ask(r, err) < 0 ||
        channel_expect(&r->gateway.channel, MSG_AUTHORITY, &m, err) < 0 ||
        channel_send_file(&r->gateway.channel, MSG_ANCHORS, buf_slice(&anchors), err) < 0)
        return error_wrap(err, "cannot start the gateway");
    pem_encode(m.body, pem);
    if (c->passed_over && !r->options->quiet)
        say("%s", c->passed_over);
    return 0;
}

/* Its path was canonical when it was planned. */
static int open_original(const struct trust_file *f, int *ret, struct error *err)
{
    *ret = file_open_direct(AT_FDCWD, f->original, O_RDONLY | O_NONBLOCK);
    return *ret < 0 ? error_sys(err, "%s", f->original) : 0;
}

static int compose_keystore(const struct trust_file *f, struct slice pem, struct buf *out, struct error *err)
{
    AUTO_BUF original = BUF_INIT(ANCHORS_BYTES_MAX);
    AUTO_FD from = -1;

    if (open_original(f, &from, err) < 0 || fd_read_all(from, &original, err) < 0)
        return err->code;
    /* One that is locked by a password stays as it is, and Java then refuses the hosts that are inspected. */
    if (!keystore_extend(buf_slice(&original), pem, out))
        buf_add(out, buf_slice(&original));
    return 0;
}

static void compose_browser_policy(struct slice pem, struct buf *out)
{
    AUTO_BUF der = BUF_INIT(pem.len);
    const char *separator = "";
    struct slice certificate;

    buf_add_text(out, "{\"CACertificates\": [");
    for (; pem_next(&pem, &certificate); buf_truncate(&der, 0)) {
        if (!pem_decode(certificate, &der))
            continue;
        buf_printf(out, "%s\"", separator);
        base64_encode(out, buf_slice(&der), 0);
        buf_add_text(out, "\"");
        separator = ", ";
    }
    buf_add_text(out, "]}\n");
}

/* All of the file but a bundle's original, which the kernel copies. */
static int compose(const struct trust_file *f, struct slice pem, struct buf *out, struct error *err)
{
    *out = (struct buf)BUF_INIT(CONTENT_MAX);
    switch (f->format) {
    case TRUST_JAVA:
        return compose_keystore(f, pem, out, err) < 0 ? err->code : buf_check(out, err);
    case TRUST_CHROMIUM:
        compose_browser_policy(pem, out);
        return buf_check(out, err);
    default:
        buf_add_text(out, f->original ? "\n" : "");
        buf_add(out, pem);
        return buf_check(out, err);
    }
}

int run_certificates_compose(struct run *r, struct error *err)
{
    const struct certificates *c = &r->plan.certificates;
    AUTO_BUF pem = BUF_INIT(CONTENT_MAX);

    if (c->authority && receive_authority(r, &pem, err) < 0)
        return err->code;
    size_t authority_len = pem.len;
    buf_add(&pem, c->added);
    if (buf_check(&pem, err) < 0)
        return err->code;

    for (size_t i = 0; i < c->files.len; i++) {
        const struct trust_file *f = &c->files.items[i];
        struct buf *content = LIST_PUSH(r->setting->arena, &r->trust.contents);
        if (!content)
            return error_nomem(err);
        if (compose(f, slice_from(pem.data, f->format == TRUST_AUTHORITY ? authority_len : pem.len), content,
                    err) < 0)
            return error_wrap(err, "cannot make " INSIDE_TRUST "/%s", f->name);
    }
    return 0;
}

static int fill(int store, const struct trust_file *f, struct slice content, struct error *err)
{
    AUTO_FD to = file_open_direct(store, f->name, O_WRONLY);
    AUTO_FD from = -1;

    if (to < 0)
        return error_sys(err, "cannot open it");
    if (f->format == TRUST_BUNDLE && f->original && open_original(f, &from, err) < 0)
        return err->code;
    if (from >= 0 && sendfile(to, from, NULL, ANCHORS_BYTES_MAX) < 0)
        return error_sys(err, "cannot copy %s", f->original);
    return fd_write_all(to, content, err);
}

int run_certificates_install(struct run *r, int store, struct error *err)
{
    AUTO_FD owned = store;

    for (size_t i = 0; i < r->trust.contents.len; i++) {
        const struct trust_file *f = &r->plan.certificates.files.items[i];
        if (fill(owned, f, buf_slice(&r->trust.contents.items[i]), err) < 0)
            return error_wrap(err, "cannot write " INSIDE_TRUST "/%s", f->name);
    }
    return 0;
}

void run_certificates_close(struct run *r)
{
    for (size_t i = 0; i < r->trust.contents.len; i++)
        buf_free(&r->trust.contents.items[i]);
}
