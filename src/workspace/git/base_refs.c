#include "workspace/git/base_refs.h"

#include "base/file.h"
#include "base/path.h"

#define HEADER "paddock-refs 1\n"
#define DELETED "0000000000000000000000000000000000000000"

static int open_layers(const char *run)
{
    AUTO_FD dir = open(run, O_PATH | O_CLOEXEC);

    return dir < 0 ? -1 : openat(dir, "layers", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int base_refs_save(const char *run, const struct repository_refs *refs, struct error *err)
{
    AUTO_BUF text = BUF_INIT(REFS_BYTES_MAX);
    AUTO_FD dir = open_layers(run);
    AUTO_FD fd = dir < 0 ? -1 : openat(dir, "refs", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0)
        return error_sys(err, "cannot record the refs in %s", run);
    buf_add_text(&text, HEADER);
    refs_format(&refs->loose, &text);
    buf_add_text(&text, "\n");
    refs_format(&refs->packed, &text);
    if (buf_check(&text, err) < 0 || fd_write_all(fd, buf_slice(&text), err) < 0)
        return error_wrap(err, "cannot record the refs in %s", run);
    return 0;
}

static int read_part(const char *run, const char *name, struct buf *text, struct error *err)
{
    AUTO_FD dir = open_layers(run);

    if (dir < 0)
        return error_sys(err, "cannot open the layers of %s", run);
    if (file_read(dir, name, text, err) < 0)
        return err->code;
    if (!text_starts(buf_text(text), HEADER))
        return error_set(err, -EBADMSG, "%s/layers/%s is damaged, or from a newer paddock", run, name);
    return 0;
}

int base_refs_load(struct arena *a, const char *run, struct repository_refs *ret, struct error *err)
{
    AUTO_BUF text = BUF_INIT(REFS_BYTES_MAX);
    AUTO_BUF applied = BUF_INIT(REFS_BYTES_MAX);

    *ret = (struct repository_refs){ 0 };
    if (read_part(run, "refs", &text, err) < 0 ||
        (read_part(run, "refs.applied", &applied, err) < 0 && err->code != -ENOENT))
        return err->code;

    const char *gap = strstr(buf_text(&text), "\n\n");
    if (!gap)
        return error_set(err, -EBADMSG, "%s/layers/refs is cut short", run);
    if (refs_parse(a, slice_from(text.data, (size_t)(gap - buf_text(&text))), &ret->loose, err) < 0 ||
        refs_parse(a, slice_of(gap), &ret->packed, err) < 0 ||
        refs_add_all(a, &ret->all, &ret->packed, err) < 0 ||
        refs_add_all(a, &ret->all, &ret->loose, err) < 0 ||
        refs_parse(a, buf_slice(&applied), &ret->all, err) < 0)
        return err->code;
    for (size_t i = 0; i < ret->all.len; i++)
        if (text_is(ret->all.items[i].value, DELETED))
            ret->all.items[i].value = "";
    refs_settle(&ret->packed);
    refs_settle(&ret->loose);
    refs_settle(&ret->all);
    return 0;
}

int base_refs_agree(struct arena *a, const char *run, const struct refs *values, struct error *err)
{
    AUTO_BUF text = BUF_INIT(REFS_BYTES_MAX);
    AUTO_FD dir = open_layers(run);
    struct refs all = { 0 };

    if (dir < 0 && errno == ENOENT)
        return 0;
    if ((read_part(run, "refs.applied", &text, err) < 0 && err->code != -ENOENT) ||
        refs_parse(a, buf_slice(&text), &all, err) < 0)
        return err->code;
    for (size_t i = 0; i < values->len; i++) {
        const struct ref *r = &values->items[i];
        if (refs_add(a, &all, r->name, *r->value ? r->value : DELETED, err) < 0)
            return err->code;
    }
    refs_settle(&all);
    buf_truncate(&text, 0);
    buf_add_text(&text, HEADER);
    refs_format(&all, &text);
    return buf_check(&text, err) < 0 ? err->code : file_replace(dir, "refs.applied", buf_slice(&text), err);
}
