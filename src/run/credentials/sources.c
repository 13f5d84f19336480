#include "run/credentials/sources.h"

#include <stdlib.h>

#include "base/file.h"
#include "run/credentials/keyring.h"
#include "run/credentials/login_file.h"

static int from_env(const struct host *h, const struct secret *s, struct buf *out, struct error *err)
{
    const char *value = getenv(s->key);

    (void)h;
    if (!value)
        return error_set(err, -ENOENT, "the variable %s is not set", s->key);
    buf_add_text(out, value);
    return 0;
}

static int from_keyring(const struct host *h, const struct secret *s, struct buf *out, struct error *err)
{
    return keyring_get(h, s->key, out, err);
}

static int from_file(const struct host *h, const struct secret *s, struct buf *out, struct error *err)
{
    AUTO(arena) a = arena_new();
    struct resolved file;
    struct fields fields;

    if (!a)
        return error_nomem(err);
    if (host_resolve(h, path_expand(a, s->file, h->setting->workspace.root, h->setting->places.home), &file,
                     err) < 0)
        return err->code;
    if (!s->field)
        return file_read_direct(file.path, out, &file.st, err);
    if (login_file_read(a, file.path, &fields, err) < 0)
        return err->code;

    const struct field *f = fields_find(&fields, s->field);
    if (!f)
        return error_set(err, -ENOENT, "it has no field %s", s->field);
    buf_add_text(out, f->value);
    return 0;
}

static int from_command(const struct host *h, const struct secret *s, struct buf *out, struct error *err)
{
    struct host_call call = { s->command, .output = out };

    if (host_program_run(h, &call, err) < 0)
        return err->code;
    return call.status == 0
               ? 0
               : error_set(err, -EIO, "it ended with status %d. Run it yourself to see why", call.status);
}

/* With every prompt off: there is nobody to answer one. */
static int from_git(const struct host *h, const struct secret *s, struct buf *out, struct error *err)
{
    const char *argv[] = {
        "env", "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never", "git", "credential", "fill"
    };
    const char *question = arena_printf(h->setting->arena, "url=%s\n\n", s->key);
    AUTO_BUF answer = BUF_INIT(4 * (size_t)BINDING_VALUE_MAX);
    struct slice line;

    if (!question)
        return error_nomem(err);

    struct host_call call = { { argv, COUNT(argv) }, slice_of(question), &answer };
    if (host_program_run(h, &call, err) < 0)
        return err->code;
    for (struct slice rest = buf_slice(&answer); call.status == 0 && slice_next_field(&rest, '\n', &line);) {
        if (slice_skip(&line, "password=")) {
            buf_add(out, line);
            return 0;
        }
    }
    return error_set(err, -ENOENT, "it has no password for it");
}

static const struct source {
    const char *phrase;
    int (*fetch)(const struct host *h, const struct secret *s, struct buf *out, struct error *err);
} sources[] = {
    [SECRET_ENV] = { "env", from_env },
    [SECRET_KEYRING] = { "the keyring", from_keyring },
    [SECRET_FILE] = { "the file ", from_file },
    [SECRET_COMMAND] = { "the command ", from_command },
    [SECRET_GIT] = { "git's credential helper for ", from_git },
};

int source_fetch(const struct host *h, const struct secret *s, struct buf *out, struct error *err)
{
    if (!s->otherwise)
        return sources[s->source].fetch(h, s, out, err) < 0 ? err->code : buf_check(out, err);
    for (; s; s = s->otherwise) {
        AUTO_BUF value = BUF_INIT(BINDING_VALUE_MAX);
        if (sources[s->source].fetch(h, s, &value, err) == 0 && slice_trim(buf_slice(&value)).len > 0) {
            buf_add(out, buf_slice(&value));
            return buf_check(out, err);
        }
    }
    return error_set(err, -ENOENT, "none of them has it. Set one up, outside the sandbox");
}

void source_describe(const struct secret *s, struct buf *out)
{
    for (bool several = s->otherwise != NULL; s; s = s->otherwise) {
        if (several && s->source == SECRET_ENV)
            buf_printf(out, "$%s", s->key);
        else
            buf_printf(out, "%s%s", sources[s->source].phrase,
                       s->file                   ? s->file
                       : s->source == SECRET_GIT ? s->key
                                                 : "");

        /* Only the first words, and only where they are the user's guide: an argument may be a secret itself.
         */
        for (size_t i = 0; i < s->command.len && i < (several ? 3 : 1); i++)
            buf_printf(out, "%s%s", i > 0 ? " " : "", s->command.items[i]);
        buf_add_text(out, !s->otherwise ? "" : s->otherwise->otherwise ? ", " : " or ");
    }
}
