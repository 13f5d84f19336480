#include "run/reviews/resume_options.h"

#include <stdio.h>

#include "base/file.h"
#include "base/path.h"

#define HEADER "paddock-options 1\n"
#define BYTES_MAX (16 * MIB)

struct kept_option {
    const char *kind, *text, *base, *file;
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void add_record(struct buf *out, struct kept_option r)
{
    buf_printf(out, "%s%c%s%c%s%c%s%c", r.kind, 0, r.text, 0, or_empty(r.base), 0, or_empty(r.file), 0);
}

/* The last of its kind decides, so an earlier one can go. Otherwise each resumption would add to the list. */
static bool is_repeated(const struct entries *all, const struct entry *e)
{
    for (const struct entry *later = e + 1; later < all->items + all->len; later++)
        if (later->origin.layer >= LAYER_POLICY_FLAG && text_is(later->text, e->text) &&
            text_is(or_empty(later->base), or_empty(e->base)) &&
            text_is(or_empty(later->origin.file), or_empty(e->origin.file)))
            return true;
    return false;
}

int resume_options_store(const struct setting *s, const char *run, struct error *err)
{
    const struct entries *hides = &s->policy.keys[KEY_HIDE];
    const struct entry *preset = policy_choice(&s->policy, KEY_PRESET);
    const char *file = path_join(s->arena, run, "layers/0/options");
    const char *draft = path_join(s->arena, run, "layers/0/options.new");
    AUTO_BUF text = BUF_INIT(BYTES_MAX);

    if (!file || !draft)
        return error_nomem(err);
    buf_add_text(&text, HEADER);
    for (size_t i = 0; i < hides->len; i++) {
        const struct entry *e = &hides->items[i];
        if (e->origin.layer >= LAYER_POLICY_FLAG && e->origin.layer != LAYER_MANAGED &&
            !is_repeated(hides, e))
            add_record(&text, (struct kept_option){ "hide", e->text, e->base, e->origin.file });
    }
    if (preset->origin.layer == LAYER_FLAGS && preset->number <= NET_LOCKED)
        add_record(&text, (struct kept_option){ "network", preset->text });
    for (size_t i = 0; i < s->layers.files.len; i++)
        add_record(&text, (struct kept_option){ "policy", s->layers.files.items[i] });
    if (buf_check(&text, err) < 0)
        return err->code;
    if (text.len == strlen(HEADER))
        return unlink(file) < 0 && errno != ENOENT ? error_sys(err, "cannot remove %s", file) : 0;

    /* Not file_replace, which would wait for the disk. */
    AUTO_FD fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0 && fd_write_all(fd, buf_slice(&text), err) < 0)
        return error_wrap(err, "%s", draft);
    return fd < 0 || rename(draft, file) < 0 ? error_sys(err, "cannot write %s", file) : 0;
}

static bool take_field(struct arena *a, struct slice *in, const char **ret)
{
    struct slice field;

    return slice_cut(in, '\0', &field) && (*ret = arena_copy(a, field));
}

static int recall(struct setting *s, struct kept_option r, struct options *o, struct error *err)
{
    struct entry e = { r.text, .base = *r.base ? r.base : NULL,
                       .origin = { LAYER_FLAGS, *r.file ? r.file : NULL } };
    bool hides = text_is(r.kind, "hide");

    if (text_is(r.kind, "policy"))
        return strings_have(&o->policy_files, r.text)
                   ? 0
                   : strings_add(
                         s->arena, &s->notes,
                         arena_printf(
                             s->arena,
                             "the earlier run had --policy %s. Of that, this one keeps only what it hid",
                             r.text),
                         err);
    if (!hides && o->flags.keys[KEY_PRESET].len > 0)
        return 0;
    if (policy_add(&o->flags, hides ? KEY_HIDE : KEY_PRESET, e, err) < 0)
        return err->code;
    return *r.file
               ? 0
               : strings_add(s->arena, &s->notes,
                             arena_printf(s->arena, "as in the earlier run: --%s %s", r.kind, r.text), err);
}

int resume_options_recall(struct setting *s, const char *run, struct options *o, struct error *err)
{
    const char *file = path_join(s->arena, run, "layers/0/options"), *last_origin = "";
    struct entries given = o->flags.keys[KEY_HIDE];
    AUTO_BUF text = BUF_INIT(BYTES_MAX);
    struct kept_option r;

    if (!file)
        return error_nomem(err);
    if (file_read(AT_FDCWD, file, &text, err) < 0)
        return err->code == -ENOENT ? 0 : err->code;

    /* The command line's own patterns come last, so that one with "!" can lift an earlier --hide. */
    o->flags.keys[KEY_HIDE] = (struct entries){ 0 };

    struct slice rest = buf_slice(&text);
    bool known = slice_skip(&rest, HEADER);
    while (!known || rest.len > 0) {
        if (!known || !take_field(s->arena, &rest, &r.kind) || !take_field(s->arena, &rest, &r.text) ||
            !take_field(s->arena, &rest, &r.base) || !take_field(s->arena, &rest, &r.file) ||
            !text_among(r.kind, "hide network policy"))
            return error_set(err, -EBADMSG, "%s is damaged, or from a newer paddock", file);

        /* The patterns of one file are known by the address of its name. */
        r.file = last_origin = text_is(r.file, last_origin) ? last_origin : r.file;
        if (recall(s, r, o, err) < 0)
            return err->code;
    }
    for (size_t i = 0; i < given.len; i++)
        if (policy_add(&o->flags, KEY_HIDE, given.items[i], err) < 0)
            return err->code;
    return 0;
}
