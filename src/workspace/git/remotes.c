#include "workspace/git/remotes.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "workspace/git/config_edit.h"
#include "workspace/git/harmless.h"

static const char *marker(struct arena *a, const struct places *p, const char *git_dir,
                          const struct git_setting *address)
{
    AUTO_BUF line = BUF_INIT(2 * GITCONFIG_BYTES_MAX);

    git_setting_write(address, &line);
    if (line.failure)
        return NULL;

    /* As the workspace's identity, so that they go when the repository's state does. */
    if (text_is(path_name(git_dir), ".git") && !(git_dir = path_parent(a, git_dir)))
        return NULL;

    struct digest name = digest_of(buf_slice(&line));
    return path_join(a, path_join(a, places_repository_state(a, p, git_dir), "remotes.1"), name.hex);
}

int remotes_record(struct arena *a, const struct places *p, const char *git_dir,
                   const struct git_setting *address, struct error *err)
{
    const char *file = marker(a, p, git_dir, address), *parent = path_parent(a, file);

    if (!parent)
        return error_nomem(err);
    if (file_make_directories(parent, err) < 0)
        return err->code;
    AUTO_FD fd = open(file, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return fd < 0 ? error_sys(err, "cannot create %s", file) : 0;
}

int remotes_record_new(struct arena *a, const struct places *p, const char *git_dir, struct slice text,
                       struct slice before, struct error *err)
{
    struct gitconfig now = { 0 }, old = { 0 };

    if (!git_dir)
        return error_nomem(err);
    if (gitconfig_parse(a, text, &now, err) < 0)
        return err->code == -EINVAL ? 0 : err->code;
    if (gitconfig_parse(a, before, &old, err) < 0 && err->code != -EINVAL)
        return err->code;
    for (size_t i = 0; i < now.len; i++) {
        const struct git_setting *s = &now.items[i];
        bool is_new = harmless_is_address(s);

        for (size_t k = 0; is_new && k < old.len; k++)
            is_new = !config_same_key(s, &old.items[k]) || !config_same_value(s, &old.items[k]);
        if (is_new && remotes_record(a, p, git_dir, s, err) < 0)
            return err->code;
    }
    return 0;
}

bool remotes_is_workloads(struct arena *a, const struct places *p, const char *git_dir,
                          const struct git_setting *address)
{
    const char *file = marker(a, p, git_dir, address);

    return !file || file_exists(AT_FDCWD, file) || errno != ENOENT;
}
