/* The supervisor's part in trust: it gives the gateway its roots, and fills the sandbox's trust files.
 *
 * The gateway's certificate is bytes to us. They are never parsed, and reach only files inside. */
#include "run/state.h"

#include <sys/sendfile.h>

#include "base/file.h"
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

static int copy_original(const char *path, int to, struct error *err)
{
    AUTO_FD from = file_open_direct(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);

    if (from < 0 || sendfile(to, from, NULL, ANCHORS_BYTES_MAX) < 0)
        return error_sys(err, "cannot copy %s", path);
    return fd_write_all(to, slice_of("\n"), err);
}

static int fill(const struct run *r, const struct trust_file *f, struct slice authority, struct error *err)
{
    AUTO_FD fd = file_open_direct(r->trust_store, f->name, O_WRONLY);

    if (fd < 0)
        return error_sys(err, "cannot open it");
    if ((f->original && copy_original(f->original, fd, err) < 0) ||
        (f->format != TRUST_AUTHORITY && fd_write_all(fd, r->plan.certificates.added, err) < 0))
        return err->code;
    return fd_write_all(fd, authority, err);
}

int run_certificates_install(struct run *r, struct error *err)
{
    const struct certificates *c = &r->plan.certificates;
    AUTO_BUF authority = BUF_INIT(2 * MSG_BODY_MAX);
    struct msg m;

    if (c->authority) {
        if (channel_expect(&r->gateway.channel, MSG_AUTHORITY, &m, err) < 0)
            return error_wrap(err, "cannot start the gateway");
        pem_encode(m.body, &authority);
    }
    for (size_t i = 0; i < c->files.len; i++)
        if (buf_check(&authority, err) < 0 || fill(r, &c->files.items[i], buf_slice(&authority), err) < 0)
            return error_wrap(err, "cannot write " INSIDE_TRUST "/%s", c->files.items[i].name);
    fd_close(&r->trust_store);
    return 0;
}
