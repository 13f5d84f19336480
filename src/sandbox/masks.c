/* Which files are shown as masked copies: those that the policy names, the workspace's untracked .env
 * files, and the credential files that a grant would show.
 *
 * A file that paddock picked by itself, and cannot mask, is hidden. One that the policy names stops the run.
 */
#include "sandbox/covers.h"

#include <fnmatch.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/hiding.h"
#include "sandbox/masking.h"
#include "workspace/git/tracked.h"

enum { MASKED_FILES_MAX = 2000, FOUND_BYTES_MAX = 256 * 1024 };

/* The first that matches the end of a path decides. */
static const struct known_file {
    const char *pattern;
    enum fields_format format;
    enum suspicion suspicion;
    const char *usual; /* where to look for it in a grant that is not searched */
} known_files[] = {
    { ".env*example", FIELDS_ENV, SUSPECT_TEMPLATE },
    { ".env*sample", FIELDS_ENV, SUSPECT_TEMPLATE },
    { ".env*template", FIELDS_ENV, SUSPECT_TEMPLATE },
    { ".env*dist", FIELDS_ENV, SUSPECT_TEMPLATE },
    { ".env*", FIELDS_ENV, SUSPECT_SETTINGS },
    { ".npmrc", FIELDS_INI, SUSPECT_CREDENTIALS, "~/.npmrc" },
    { ".pypirc", FIELDS_INI, SUSPECT_CREDENTIALS, "~/.pypirc" },
    { ".netrc", FIELDS_NETRC, SUSPECT_CREDENTIALS, "~/.netrc" },
    { ".git-credentials", FIELDS_GIT_LOGINS, SUSPECT_CREDENTIALS, "~/.git-credentials" },
    { "git/credentials", FIELDS_GIT_LOGINS, SUSPECT_CREDENTIALS, "git/credentials" },
    { "gh/hosts.yml", FIELDS_YAML, SUSPECT_CREDENTIALS, "gh/hosts.yml" },
    { ".aws/credentials", FIELDS_INI, SUSPECT_CREDENTIALS, "~/.aws/credentials" },
    { ".aws/config", FIELDS_INI, SUSPECT_CREDENTIALS, "~/.aws/config" },
    { ".cargo/credentials.toml", FIELDS_INI, SUSPECT_CREDENTIALS, "~/.cargo/credentials.toml" },
    { ".docker/config.json", FIELDS_JSON, SUSPECT_CREDENTIALS, "~/.docker/config.json" },
    { "pip.conf", FIELDS_INI, SUSPECT_CREDENTIALS, "pip/pip.conf" },
    { "pip.conf", FIELDS_INI, SUSPECT_CREDENTIALS, "/etc/pip.conf" },
    { "etc/npmrc", FIELDS_INI, SUSPECT_CREDENTIALS, "/etc/npmrc" },
    { "etc/npmrc", FIELDS_INI, SUSPECT_CREDENTIALS, "/usr/etc/npmrc" },
    { "etc/npmrc", FIELDS_INI, SUSPECT_CREDENTIALS, "/usr/local/etc/npmrc" },
};

struct seen {
    const char *path;
    enum fields_format format;
    bool disputed; /* links give it names of different formats */
};

struct masks {
    struct draft *draft;
    struct memory memory;
    struct tracker *tracker;
    LIST(struct seen) seen;
};

static const struct known_file *known_file(const char *path)
{
    const char *name = path_name(path), *with_parent = name - 1;

    while (with_parent > path && with_parent[-1] != '/')
        with_parent--;
    for (const struct known_file *k = known_files; k < known_files + COUNT(known_files); k++)
        if (fnmatch(k->pattern, strchr(k->pattern, '/') ? with_parent : name, 0) == 0)
            return k;
    return NULL;
}

const char cover_mask_names[] = ".* credentials* config* hosts.yml pip.conf";

bool cover_may_mask(const char *path, const char *name)
{
    return (name[0] == '.' || text_starts(name, "credentials") || text_starts(name, "config") ||
            text_is(name, "hosts.yml") || text_is(name, "pip.conf")) &&
           known_file(path);
}

int draft_is_revealed(struct draft *d, const char *path, bool *ret, struct error *err)
{
    const struct request *q = d->request;
    const struct entries *reveal = &q->policy->keys[KEY_REVEAL];
    struct resolved r;

    *ret = false;
    for (size_t i = 0; i < reveal->len && !*ret; i++) {
        if (draft_resolve(d,
                          path_expand(d->arena, reveal->items[i].text, q->workspace->root, q->places->home),
                          &r, err) < 0)
            return err->code;
        *ret = !r.missing && path_within(path, r.path) &&
               !managed_forbids_path(d->plan.managed, KEY_REVEAL, path);
    }
    return 0;
}

static int check_fields_exist(const struct mask *m, const struct fields *all, struct error *err)
{
    for (size_t i = 0; i < m->fields.len; i++) {
        struct nearest nearest = { .word = m->fields.items[i] };
        bool found = false;
        for (size_t k = 0; k < all->all.len; k++) {
            const struct field *f = &all->all.items[k];
            found |= mask_pattern_matches(nearest.word, f);
            if (f->kind == FIELD_VALUE && k < 1000)
                nearest_offer(&nearest, f->name);
        }
        if (!found && error_set(err, -ENOENT, "it has no field \"%s\"", nearest.word) < 0)
            return nearest.best ? error_advise(err, "Did you mean \"%s\"?", nearest.best) : err->code;
    }
    return 0;
}

/* The entry is a grant too, and gets a grant's checks. */
static int check_named_route(struct draft *d, const struct resolved *r, struct error *err)
{
    const struct link *planted = draft_tainted_link(d, r);
    const char *own[] = { d->request->places->config, d->request->places->state };
    struct resolved dir;

    if (planted)
        return error_set(err, -EPERM,
                         "it passes through the link %s, which a sandboxed command could have made. If you "
                         "mean %s, name that instead",
                         planted->path, r->path);
    for (size_t i = 0; i < COUNT(own); i++) {
        if (path_resolve(d->arena, own[i], &dir, err) < 0)
            return err->code;
        if (path_within(r->path, dir.path) || draft_is_reserved(r->path))
            return error_set(err, -EPERM, "it is never shown inside. Remove the entry");
    }
    return 0;
}

static const char *named_path(struct draft *d, const struct entry *e)
{
    return path_expand(d->arena, e->text, d->request->workspace->root, d->request->places->home);
}

/* Several entries may name one file, to bind its fields to different hosts. */
static int gather_entries(struct masking *m, const char *path, const struct fields *fields, struct error *err)
{
    const struct entries *entries = &m->draft->request->policy->keys[KEY_MASK];

    for (size_t i = 0; i < entries->len; i++) {
        const char *other = named_path(m->draft, &entries->items[i]);
        if (other && !text_is(other, path))
            continue;
        struct mask *slot = other ? LIST_PUSH(m->draft->arena, &m->masks) : NULL;
        if (!slot)
            return error_nomem(err);
        *slot = *(const struct mask *)entries->items[i].detail;
        if (check_fields_exist(slot, fields, err) < 0)
            return err->code;
    }
    return 0;
}

static int mask_named(struct draft *d, const struct entry *e, struct error *err)
{
    const struct mask *mask = e->detail;
    const char *path = named_path(d, e);
    AUTO_BUF text = BUF_INIT(FIELDS_BYTES_MAX);
    AUTO_BUF copy = BUF_INIT(2 * (size_t)FIELDS_BYTES_MAX);
    char origin[ORIGIN_TEXT_MAX];
    struct fields fields;
    struct resolved r;

    if (path_resolve(d->arena, path, &r, err) < 0)
        return err->code;
    if (r.missing == ENOENT || r.missing == ENOTDIR)
        return 0; /* one policy serves many machines */

    const struct request *q = d->request;
    bool is_revealed = false;
    if (mask->is_inherited && draft_is_revealed(d, r.path, &is_revealed, err) < 0)
        return err->code;
    if (mask->is_inherited &&
        (is_revealed || !path_within(r.path, q->workspace->root) || !draft_shows(d, r.path)))
        return 0;

    bool is_hidden = hiding_entry(q->policy, q->workspace->root, q->places->home, &r);
    if ((is_hidden || managed_forbids_path(d->plan.managed, KEY_READ, r.path)) && !draft_shows(d, r.path))
        return 0;
    if (check_named_route(d, &r, err) < 0 || file_read_direct(r.path, &text, &r.st, err) < 0)
        return err->code;

    /* Read as another format, a file would give up what may not be revealed. */
    bool is_kept = managed_forbids_path(d->plan.managed, KEY_REVEAL, r.path);
    const struct known_file *known = is_kept && known_file(r.path) ? known_file(r.path) : known_file(path);
    enum fields_format format = mask->has_format && !(is_kept && known) ? mask->format
                                : known                                 ? known->format
                                        : fields_format_of(path, buf_slice(&text));
    struct masking m = { d, e->text, format == FIELDS_ENV ? SUSPECT_SETTINGS : SUSPECT_CREDENTIALS,
                         e->origin };
    if (fields_parse(d->arena, format, buf_slice(&text), &fields, err) < 0 ||
        gather_entries(&m, path, &fields, err) < 0 || masking_apply(&m, &fields, &copy, err) < 0)
        return err->code;

    const char *rule = arena_printf(d->arena, "mask: %s (%s)", e->text, origin_text(e->origin, origin));

    /* At a link's place, the copy would escape the cover that hides the file. */
    return draft_stand_in(d, is_hidden ? r.path : path,
                          (struct stand_in){ buf_slice(&copy), rule, false, masking_keep(&m, &r.st) }, err);
}

/* A file may name what is not there. On a command line that is a slip. */
static int check_revealed_exist(const struct entries *reveal, struct error *err)
{
    for (size_t i = 0; i < reveal->len; i++)
        if (!reveal->items[i].origin.file && !file_exists(AT_FDCWD, reveal->items[i].text))
            return error_sys(err, "cannot reveal %s", reveal->items[i].text);
    return 0;
}

int draft_masks(struct draft *d, struct error *err)
{
    const struct entries *entries = &d->request->policy->keys[KEY_MASK];
    struct strings done = { 0 };

    if (check_revealed_exist(&d->request->policy->keys[KEY_REVEAL], err) < 0)
        return err->code;
    for (size_t i = 0; i < entries->len; i++) {
        const struct entry *e = &entries->items[i];
        const char *path = named_path(d, e);
        if (path && strings_have(&done, path))
            continue;
        if (strings_add(d->arena, &done, path, err) < 0)
            return err->code;
        if (mask_named(d, e, err) < 0 && error_wrap(err, "cannot mask %s", e->text) < 0)
            return policy_blame(e, err);
    }
    return 0;
}

static int hide_instead(struct draft *d, struct masked_file *f, struct error *err)
{
    if (err->code == -ENOMEM)
        return err->code;
    f->problem = arena_printf(d->arena, "it may hold secrets, and cannot be masked: %s", err->text);
    return cover_add(d, COVER_HIDE, f->file.path, f->problem, err);
}

static int mask_found(struct draft *d, struct masked_file *f, const struct known_file *known,
                      struct slice text, const struct stat *st, struct error *err)
{
    struct masking m = { d, f->file.path, known->suspicion };
    AUTO_BUF copy = BUF_INIT(2 * (size_t)FOUND_BYTES_MAX);
    struct fields fields;

    if (fields_parse(d->arena, known->format, text, &fields, err) < 0 ||
        masking_apply(&m, &fields, &copy, err) < 0)
        return hide_instead(d, f, err);
    f->fields = m.masked;
    if (m.masked.len == 0)
        return 0;

    const char *rule = known->format == FIELDS_ENV ? "masked: a .env file that is or was untracked"
                                                   : "masked: a credential file";
    return draft_stand_in(d, f->file.path,
                          (struct stand_in){ buf_slice(&copy), rule, true, masking_keep(&m, st) }, err);
}

/* Whether the file is on record; `ret_fresh` says whether it is so under this path and this stamp. */
static bool is_remembered(const struct masks *s, const struct remembered *file, bool *ret_fresh)
{
    bool found = false;

    *ret_fresh = false;
    for (size_t i = 0; i < s->memory.len; i++) {
        bool same_path = text_is(s->memory.items[i].path, file->path);
        bool same_stamp = text_is(s->memory.items[i].stamp, file->stamp);
        found |= same_path || same_stamp;
        *ret_fresh |= same_path && same_stamp;
    }
    return found;
}

static int examine(struct masks *s, const struct resolved *r, const struct known_file *known, bool disputed,
                   struct error *err)
{
    struct draft *d = s->draft;
    struct masked_file f = { { r->path, remembered_stamp(d->arena, &r->st) } };
    AUTO_BUF text = BUF_INIT(FOUND_BYTES_MAX);
    struct error unreadable;
    struct stat st;
    bool revealed, fresh;

    if (!f.file.stamp)
        return error_nomem(err);
    bool is_read = file_read_direct(r->path, &text, &st, &unreadable) == 0;
    enum tracking tracking = tracker_ask(s->tracker, r->path, buf_slice(&text));
    if (tracking == TRACKED_AS_IS || (!is_remembered(s, &f.file, &fresh) && tracking == TRACKED))
        return 0;
    if (disputed)
        is_read = error_set(&unreadable, -EINVAL, "links name it as two kinds of file") == 0;

    if (draft_is_revealed(d, r->path, &revealed, err) < 0)
        return err->code;
    if (!revealed && !is_read)
        *err = unreadable;
    if (!revealed &&
        (is_read ? mask_found(d, &f, known, buf_slice(&text), &st, err) : hide_instead(d, &f, err)) < 0)
        return err->code;
    f.to_remember = !fresh && (known->suspicion != SUSPECT_TEMPLATE || f.problem || f.fields.len > 0) &&
                    path_within(r->path, d->request->workspace->root);

    struct masked_file *slot = LIST_PUSH(d->arena, &d->plan.masked);
    if (!slot)
        return error_nomem(err);
    *slot = f;
    return 0;
}

/* A workload can make links, so a link's name must not get its target read more leniently. */
static const struct known_file *kind_of(const char *target, const struct known_file *named)
{
    const struct known_file *own = known_file(target);

    return own ? own : named && named->suspicion != SUSPECT_TEMPLATE ? named : known_file("/.env");
}

static struct seen *find_seen(const struct masks *s, const char *path)
{
    for (size_t i = 0; i < s->seen.len; i++)
        if (text_is(s->seen.items[i].path, path))
            return &s->seen.items[i];
    return NULL;
}

/* A link counts for where it leads, if that is shown. `named` is what `path` is called, or NULL. */
static int consider(struct masks *s, const char *path, const struct known_file *named, struct error *err)
{
    struct draft *d = s->draft;
    struct resolved r;

    if (path_resolve(d->arena, path, &r, err) < 0)
        return err->code;
    if (r.missing == EACCES && draft_shows(d, r.path)) /* the workload could unlock the way again */
        return cover_through_links(d, COVER_HIDE, path, cover_unsearchable, err);
    if (r.missing || !S_ISREG(r.st.st_mode) || !draft_shows(d, r.path))
        return 0;

    const struct known_file *known = kind_of(r.path, named);
    struct seen *seen = find_seen(s, r.path);
    if ((!seen && draft_has_stand_in(d, r.path)) ||
        (known->format == FIELDS_ENV && !plan_mount_at(&d->plan, r.path)->asked_for &&
         !path_within(r.path, d->request->workspace->root)))
        return 0;
    if (cover_pin_links(d, &r, "it leads to a file that may be masked", err) < 0)
        return err->code;
    if (seen && (!named || seen->disputed || seen->format == known->format))
        return 0;
    if (seen) {
        seen->disputed = true;
        return examine(s, &r, known, true, err);
    }
    if (s->seen.len == MASKED_FILES_MAX)
        return error_set(err, -E2BIG,
                         "there are more than %d .env and credential files, the last %s. Hide the directory "
                         "that holds them",
                         MASKED_FILES_MAX, r.path);
    if (!(seen = LIST_PUSH(d->arena, &s->seen)))
        return error_nomem(err);
    *seen = (struct seen){ r.path, known->format };
    return examine(s, &r, known, false, err);
}

/* The search passes over read-only grants, which may be huge. These are tried in them instead. */
static int consider_usual_places(struct masks *s, const struct known_file *k, struct error *err)
{
    struct draft *d = s->draft;
    const struct places *places = d->request->places;
    const char *usual = path_expand(d->arena, k->usual, places->xdg_config, places->home);

    if (!usual)
        return error_nomem(err);
    if (file_exists(AT_FDCWD, usual) && consider(s, usual, k, err) < 0)
        return err->code;
    for (size_t i = 0; i < d->plan.mounts.len; i++) {
        const struct mount *m = &d->plan.mounts.items[i];
        if (!m->asked_for || m->writable)
            continue;
        const char *beneath = path_join(d->arena, m->path, k->pattern);
        const char *beside = path_join(d->arena, m->path, path_name(k->pattern));
        if (!beneath || !beside)
            return error_nomem(err);
        if ((known_file(m->path) == k && consider(s, m->path, k, err) < 0) ||
            (file_exists(AT_FDCWD, beneath) && consider(s, beneath, k, err) < 0) ||
            (known_file(beside) == k && consider(s, beside, k, err) < 0))
            return err->code;
    }
    return 0;
}

int cover_masks(struct draft *d, struct error *err)
{
    const struct request *r = d->request;
    AUTO_TRACKER tracker = { d->arena, r->workspace };
    struct masks s = { d, .tracker = &tracker };

    if (remembered_load(d->arena, r->places, r->workspace, &s.memory, err) < 0)
        return err->code;
    for (size_t i = 0; i < d->to_mask.len; i++) {
        const char *path = d->to_mask.items[i];
        const struct known_file *k = known_file(path);
        if ((k->usual || path_within(path, r->workspace->root)) && consider(&s, path, k, err) < 0)
            return err->code;
    }
    for (const struct known_file *k = known_files; k < known_files + COUNT(known_files); k++)
        if (k->usual && consider_usual_places(&s, k, err) < 0)
            return err->code;

    /* Also where the search no longer looks, or the link that led to the file, and named it, is gone. */
    for (size_t i = 0; i < s.memory.len; i++)
        if (consider(&s, s.memory.items[i].path, known_file(s.memory.items[i].path), err) < 0)
            return err->code;
    return 0;
}
