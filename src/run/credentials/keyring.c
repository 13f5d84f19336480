#include "run/credentials/keyring.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/secret.h"

#define IN_KEYRING "1 keyring\n"
#define IN_FILE "1 file\n"

enum { ENTRY_MAX = BINDING_VALUE_MAX + 64 };
enum place { KEPT_NOWHERE, KEPT_IN_KEYRING, KEPT_IN_FILE };

static const char *directory(const struct host *h)
{
    return path_join(h->setting->arena, h->setting->places.state, "secrets");
}

/* Returns an enum place. Appends the value, if the file holds it. */
static int read_entry(const struct host *h, const char *name, struct buf *value, struct error *err)
{
    const char *path = path_join(h->setting->arena, directory(h), name);
    AUTO_BUF bytes = BUF_INIT(ENTRY_MAX);

    if (!path)
        return error_nomem(err);
    if (file_read(AT_FDCWD, path, &bytes, err) < 0)
        return err->code == -ENOENT ? KEPT_NOWHERE : err->code;

    struct slice rest = buf_slice(&bytes);
    if (slice_is(rest, IN_KEYRING))
        return KEPT_IN_KEYRING;
    if (!slice_skip(&rest, IN_FILE))
        return error_set(err, -EBADMSG, "%s is damaged, or from a later paddock. Run: paddock secret set %s",
                         path, name);
    buf_add(value, rest);
    return buf_check(value, err) < 0 ? err->code : KEPT_IN_FILE;
}

static int secret_tool(const struct host *h, const char *verb, const char *name, struct host_call *call,
                       struct error *err)
{
    char label[200];
    const char *argv[] = { "secret-tool", verb, "service", "paddock", "name", name, label };

    text_format(label, sizeof label, "--label=paddock: %s", name);
    call->argv = (struct strings){ argv, COUNT(argv) - !text_is(verb, "store") };

    int r = host_program_run(h, call, err);
    call->argv = (struct strings){ 0 };
    return r;
}

/* secret-tool fails in silence for a missing item, and complains of a missing keyring. */
static int has_keyring(const struct host *h, const char *name, struct error *err)
{
    AUTO_BUF old = BUF_INIT(ENTRY_MAX);
    struct host_call call = { .output = &old };

    if (secret_tool(h, "lookup", name, &call, err) < 0)
        return err->code == -ENOENT ? false : err->code;
    return call.status == 0 || !call.complained;
}

static int change_keyring(const struct host *h, const char *verb, const char *name, struct slice input,
                          struct error *err)
{
    AUTO_BUF ignored = BUF_INIT(ENTRY_MAX);
    struct host_call call = { .input = input, .output = &ignored };

    if (secret_tool(h, verb, name, &call, err) < 0)
        return error_wrap(err, "secret-tool");
    if (call.status != 0 && (call.complained || input.len > 0))
        return error_set(err, -EIO, "secret-tool %s ended with status %d. Is the keyring unlocked?", verb,
                         call.status);
    return 0;
}

int keyring_set(const struct host *h, const char *name, struct slice value, const char **ret_file,
                struct error *err)
{
    const char *dir = directory(h), *path = path_join(h->setting->arena, dir, name);
    AUTO_BUF entry = BUF_INIT(ENTRY_MAX);

    if (!path)
        return error_nomem(err);
    int keyring = has_keyring(h, name, err);
    if (keyring < 0 || (keyring && change_keyring(h, "store", name, value, err) < 0))
        return err->code;
    buf_add_text(&entry, keyring ? IN_KEYRING : IN_FILE);
    buf_add(&entry, keyring ? slice_of("") : value);
    *ret_file = keyring ? NULL : path;
    if (buf_check(&entry, err) < 0 || file_make_directories(dir, err) < 0)
        return err->code;
    return file_replace(AT_FDCWD, path, buf_slice(&entry), err);
}

int keyring_get(const struct host *h, const char *name, struct buf *out, struct error *err)
{
    struct host_call call = { .output = out };
    int place = read_entry(h, name, out, err);

    if (place < 0 || place == KEPT_IN_FILE)
        return place < 0 ? place : 0;

    int r = secret_tool(h, "lookup", name, &call, err);
    if (r == 0 && call.status == 0)
        return 0;
    if (r < 0 && (r != -ENOENT || place == KEPT_IN_KEYRING))
        return error_wrap(err, "secret-tool");
    if (place == KEPT_IN_KEYRING && call.complained)
        return error_set(err, -EIO, "the keyring cannot be reached. Is it running, and unlocked?");
    return error_set(err, -ENOENT, "it is not stored. Run: paddock secret set %s", name);
}

int keyring_remove(const struct host *h, const char *name, struct error *err)
{
    const char *path = path_join(h->setting->arena, directory(h), name);
    AUTO_BUF value = BUF_INIT(ENTRY_MAX);
    int place = read_entry(h, name, &value, err);

    if (place < 0 && place != -EBADMSG)
        return place;
    if (place == KEPT_NOWHERE)
        return error_set(err, -ENOENT, "no secret %s is stored. See: paddock secret list", name);
    if (place == KEPT_IN_KEYRING && change_keyring(h, "clear", name, slice_of(""), err) < 0)
        return err->code;
    return unlink(path) < 0 ? error_sys(err, "cannot remove %s", path) : 0;
}

int keyring_list(const struct host *h, struct buf *out, struct error *err)
{
    struct arena *a = h->setting->arena;
    const char *dir = directory(h);
    struct strings names = { 0 };
    struct error other;

    if (!dir)
        return error_nomem(err);
    AUTO_DIR entries = dir_open(AT_FDCWD, dir);
    if (!entries)
        return errno == ENOENT ? 0 : error_sys(err, "cannot list %s", dir);
    for (const struct dirent *e; (e = dir_next(entries));)
        if (secret_check_name(e->d_name, &other) == 0 &&
            strings_add(a, &names, arena_copy(a, slice_of(e->d_name)), err) < 0)
            return err->code;
    if (names.len > 0)
        qsort(names.items, names.len, sizeof *names.items, strings_order);
    for (size_t i = 0; i < names.len; i++) {
        AUTO_BUF value = BUF_INIT(ENTRY_MAX);
        int place = read_entry(h, names.items[i], &value, &other);
        buf_printf(out, "%-24s %s\n", names.items[i],
                   place == KEPT_IN_KEYRING ? "keyring"
                   : place == KEPT_IN_FILE  ? "file"
                                            : "unreadable");
    }
    return 0;
}
