/* The supervisor's part in trust: it gives the gateway its roots, and fills the sandbox's trust files.
 *
 * The gateway's certificate is bytes to us. They are never parsed, and reach only files inside. */
#include "run/state.h"

#include <sys/sendfile.h>

#include "base/base64.h"
#include "base/file.h"
#include "proto/keystore.h"
#include "proto/pem.h"
#include "run/say.h"

int run_certificates_ask(struct run *r, struct error *err)
{
    const struct certificates *c = &r->plan.certificates;
    AUTO_BUF anchors = BUF_INIT(ANCHORS_BYTES_MAX);

    if (c->passed_over && c->authority && !r->options->quiet)
        say("%s", c->passed_over);
    if (!c->authority)
        return 0;
    anchors_encode(&c->anchors, &anchors);
    if (buf_check(&anchors, err) < 0)
        return err->code;

    /* If the gateway has failed already, its reason is waiting to be read. */
    int sent = channel_send_file(&r->gateway.channel, MSG_ANCHORS, buf_slice(&anchors), err);
    return sent == -EPIPE ? 0 : sent;
}

/* Its path was canonical when it was planned. */
static int open_original(const struct trust_file *f, int *ret, struct error *err)
{
    *ret = file_open_direct(AT_FDCWD, f->original, O_RDONLY | O_NONBLOCK);
    return *ret < 0 ? error_sys(err, "%s", f->original) : 0;
}

static int write_pem(const struct trust_file *f, struct slice pem, int to, struct error *err)
{
    AUTO_FD from = -1;

    if (!f->original)
        return fd_write_all(to, pem, err);
    if (open_original(f, &from, err) < 0)
        return err->code;
    if (sendfile(to, from, NULL, ANCHORS_BYTES_MAX) < 0)
        return error_sys(err, "cannot copy %s", f->original);
    return fd_write_all(to, slice_of("\n"), err) < 0 ? err->code : fd_write_all(to, pem, err);
}

static int write_keystore(const struct trust_file *f, struct slice pem, int to, struct error *err)
{
    AUTO_BUF original = BUF_INIT(ANCHORS_BYTES_MAX);
    AUTO_BUF store = BUF_INIT(2 * ANCHORS_BYTES_MAX);
    AUTO_FD from = -1;

    if (open_original(f, &from, err) < 0 || fd_read_all(from, &original, err) < 0)
        return err->code;
    /* One that is locked by a password stays as it is, and Java then refuses the hosts that are inspected. */
    if (!keystore_extend(buf_slice(&original), pem, &store))
        return fd_write_all(to, buf_slice(&original), err);
    return buf_check(&store, err) < 0 ? err->code : fd_write_all(to, buf_slice(&store), err);
}

static int write_browser_policy(const struct trust_file *f, struct slice pem, int to, struct error *err)
{
    AUTO_BUF json = BUF_INIT(2 * ANCHORS_BYTES_MAX);
    AUTO_BUF der = BUF_INIT(ANCHORS_BYTES_MAX);
    const char *separator = "";
    struct slice certificate;

    (void)f;
    buf_add_text(&json, "{\"CACertificates\": [");
    for (; pem_next(&pem, &certificate); buf_truncate(&der, 0)) {
        if (!pem_decode(certificate, &der))
            continue;
        buf_printf(&json, "%s\"", separator);
        base64_encode(&json, buf_slice(&der), 0);
        buf_add_text(&json, "\"");
        separator = ", ";
    }
    buf_add_text(&json, "]}\n");
    return buf_check(&json, err) < 0 ? err->code : fd_write_all(to, buf_slice(&json), err);
}

static int fill(const struct run *r, const struct trust_file *f, struct slice pem, struct error *err)
{
    static int (*const writers[])(const struct trust_file *, struct slice, int, struct error *) = {
        [TRUST_BUNDLE] = write_pem,
        [TRUST_ADDED] = write_pem,
        [TRUST_AUTHORITY] = write_pem,
        [TRUST_JAVA] = write_keystore,
        [TRUST_CHROMIUM] = write_browser_policy,
    };
    AUTO_FD fd = file_open_direct(r->trust_store, f->name, O_WRONLY);

    return fd < 0 ? error_sys(err, "cannot open it") : writers[f->format](f, pem, fd, err);
}

int run_certificates_install(struct run *r, struct error *err)
{
    const struct certificates *c = &r->plan.certificates;
    AUTO_BUF all = BUF_INIT(2 * ANCHORS_BYTES_MAX);
    struct msg m;

    if (c->authority) {
        if (channel_expect(&r->gateway.channel, MSG_AUTHORITY, &m, err) < 0)
            return error_wrap(err, "cannot start the gateway");
        pem_encode(m.body, &all);
    }
    size_t authority_len = all.len;
    buf_add(&all, c->added);
    if (buf_check(&all, err) < 0)
        return err->code;
    for (size_t i = 0; i < c->files.len; i++) {
        const struct trust_file *f = &c->files.items[i];
        if (fill(r, f, slice_from(all.data, f->format == TRUST_AUTHORITY ? authority_len : all.len), err) < 0)
            return error_wrap(err, "cannot write " INSIDE_TRUST "/%s", f->name);
    }
    fd_close(&r->trust_store);
    return 0;
}
