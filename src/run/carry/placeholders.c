/* Gives a credential in the settings the placeholder that it had last time. Runs that share a private home
 * share the copies, and a running agent reads them again, so they must agree.
 *
 * The record lies beside the file's base, as BASE.placeholders: "paddock-placeholders 1", and then for each
 * value its digest and its placeholder, with a NUL after the header and after each placeholder. */
#include "run/carry/carried.h"

#include "base/digest.h"
#include "base/file.h"
#include "policy/mask.h"

static const char header[] = "paddock-placeholders 1";

const char *carry_base_path(const struct setting *s, const struct carried *file, const char *suffix)
{
    const char *home = setting_private_home(s);

    return home ? arena_printf(s->arena, "%s:carried/%s%s", home, digest_of(slice_of(file->path)).hex, suffix)
                : NULL;
}

/* A record that is lost costs only new placeholders. */
static struct slice read_record(const struct setting *s, const struct carried *file)
{
    const char *path = carry_base_path(s, file, ".placeholders"), *copy;
    AUTO_BUF text = BUF_INIT(CARRIED_BYTES_MAX);
    struct error lost;

    if (!path || file_read(AT_FDCWD, path, &text, &lost) < 0 || !text_is(buf_text(&text), header) ||
        !(copy = arena_copy(s->arena, buf_slice(&text))))
        return slice_of("");
    return slice_from(copy, text.len);
}

static int recall(struct bindings *all, struct slice record, const char *digest, struct slice value,
                  struct error *err)
{
    struct slice entry;

    while (slice_cut(&record, 0, &entry)) {
        if (!slice_skip(&entry, digest) || entry.len != value.len || bindings_have(all, value))
            continue;

        const char *copy = arena_copy(all->arena, value);
        struct binding *b = copy ? LIST_PUSH(all->arena, &all->all) : NULL;
        if (!b)
            return error_nomem(err);
        *b = (struct binding){ "a setting", copy, (const char *)entry.ptr };
    }
    return 0;
}

int carry_placeholder(struct setting *s, struct carried *file, struct binding how, struct slice value,
                      const char **ret, struct error *err)
{
    struct digest digest = digest_of(value);

    if (!file->recorded.ptr)
        file->recorded = read_record(s, file);
    if (recall(s->bindings, file->recorded, digest.hex, value, err) < 0 ||
        mask_value(s->bindings, how, "", value, ret, err) < 0)
        return err->code;
    return strings_add(s->arena, &file->to_record, arena_printf(s->arena, "%s%s", digest.hex, *ret), err);
}

int carry_record_placeholders(const struct setting *s, const struct carried *file, struct error *err)
{
    AUTO_BUF text = BUF_INIT(CARRIED_BYTES_MAX);

    if (file->to_record.len == 0)
        return 0;
    buf_add(&text, slice_from(header, sizeof header));
    for (size_t i = 0; i < file->to_record.len; i++)
        buf_printf(&text, "%s%c", file->to_record.items[i], 0);
    if (buf_check(&text, err) < 0)
        return err->code;
    if (slice_equal(buf_slice(&text), file->recorded))
        return 0;
    return carry_save(s->arena, carry_base_path(s, file, ".placeholders"), buf_slice(&text), err);
}

int carry_save(struct arena *a, const char *path, struct slice bytes, struct error *err)
{
    const char *dir = path_parent(a, path);

    if (!dir)
        return error_nomem(err);
    return file_make_directories(dir, err) < 0 ? err->code : file_replace(AT_FDCWD, path, bytes, err);
}
