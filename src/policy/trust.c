#include "policy/trust.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

static const char header[] = "paddock-trust 1\n";

/* Reads the record into `all`, and spells the line that stands for `l`, with a newline on each side. */
static int read_record(const char *file, const struct load *l, struct buf *all, struct buf *line,
                       struct error *err)
{
    if (!file)
        return error_nomem(err);
    if (file_read(AT_FDCWD, file, all, err) < 0) {
        if (err->code != -ENOENT)
            return err->code;
        buf_add_text(all, header);
    }
    for (size_t i = 0; i < l->digests.len; i++)
        buf_printf(line, "%c%s", i == 0 ? '\n' : ' ', l->digests.items[i]);
    buf_add_text(line, "\n");
    if (buf_check(all, err) < 0 || buf_check(line, err) < 0)
        return err->code;
    if (!text_starts(buf_text(all), header))
        return error_set(
            err, -EINVAL,
            "%s is damaged, or from a later paddock. Start again with: paddock policy trust --revoke", file);
    return 0;
}

int trust_check(const char *state_dir, const struct load *l, bool *ret, struct error *err)
{
    AUTO_BUF all = BUF_INIT(16 * MIB);
    AUTO_BUF line = BUF_INIT(MIB);

    if (read_record(path_join(l->policy.arena, state_dir, "trust"), l, &all, &line, err) < 0)
        return err->code;
    *ret = strstr(buf_text(&all), buf_text(&line)) != NULL;
    return 0;
}

int trust_record(const char *state_dir, const struct load *l, struct error *err)
{
    AUTO_BUF all = BUF_INIT(16 * MIB);
    AUTO_BUF line = BUF_INIT(MIB);
    const char *file = path_join(l->policy.arena, state_dir, "trust");

    if (read_record(file, l, &all, &line, err) < 0)
        return err->code;
    if (strstr(buf_text(&all), buf_text(&line)))
        return 0;
    buf_add_text(&all, buf_text(&line) + 1);
    if (buf_check(&all, err) < 0 || file_make_directories(state_dir, err) < 0)
        return err->code;
    return file_replace(AT_FDCWD, file, buf_slice(&all), err);
}

int trust_revoke(struct arena *a, const char *state_dir, struct error *err)
{
    const char *file = path_join(a, state_dir, "trust");

    if (!file)
        return error_nomem(err);
    return unlink(file) < 0 && errno != ENOENT ? error_sys(err, "cannot remove %s", file) : 0;
}
