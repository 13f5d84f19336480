#include "policy/load.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/document.h"
#include "policy/shipped.h"

struct source {
    struct load *load;
    const char *file;
    struct stat identity;
    const struct source *extended_by;
    unsigned depth;
};

static int read_source(struct source *s, struct error *err);

/* `section` is NULL at the top level. */
static int unknown_key(const struct node *n, const char *section, struct error *err)
{
    struct nearest nearest = { .word = n->key };

    for (enum key key = 0; key < KEYS; key++) {
        const struct key_info *k = &policy_keys[key];
        if (text_is(k->name, n->key))
            return node_fault(n, err, "unknown key \"%s\" here. Indent it under \"%s:\"", n->key, k->section);
        if (!section || text_is(k->section, section))
            nearest_offer(&nearest, section ? k->name : k->section);
    }
    if (!section) {
        nearest_offer(&nearest, "version");
        nearest_offer(&nearest, "extends");
    }
    return node_fault(n, err, "unknown key \"%.80s\". Did you mean \"%s\"?", n->key, nearest.best);
}

/* An item of a list, or a pair of a map. */
static int read_item(const struct source *s, const struct node *n, enum key key, struct error *err)
{
    const struct key_info *k = &policy_keys[key];
    struct entry e = { .text = k->shape == SHAPE_MAP ? n->key : "" };

    if (k->structured && (n->kind == NODE_MAP || k->shape == SHAPE_MAP))
        e.node = n;
    else if (node_expect_text(n, k->shape == SHAPE_MAP ? n->key : *k->name ? k->name : k->section, err) < 0)
        return err->code;
    else
        *(k->shape == SHAPE_MAP ? &e.value : &e.text) = n->text;

    e.origin = (struct origin){ s->load->layer, s->file, n->line };
    if (policy_add(&s->load->policy, key, e, err) < 0)
        return e.node ? err->code : node_blame(n, err);
    return 0;
}

static int read_key(const struct source *s, const struct node *n, enum key key, struct error *err)
{
    const struct node *items;

    if (policy_keys[key].shape == SHAPE_SINGLE)
        return read_item(s, n, key, err);
    if (policy_keys[key].shape == SHAPE_LIST) {
        for (size_t i = 0, len = node_items(n, &items); i < len; i++)
            if (read_item(s, &items[i], key, err) < 0)
                return err->code;
        return 0;
    }
    if (node_expect_map(n, n->key, NULL, err) < 0)
        return err->code;
    for (size_t i = 0; i < n->children.len; i++)
        if (read_item(s, &n->children.items[i], key, err) < 0)
            return err->code;
    return 0;
}

/* With a NULL name, the section's first key. KEYS if there is none. */
static enum key find_key(const char *section, const char *name)
{
    enum key key = 0;

    while (key < KEYS &&
           !(text_is(policy_keys[key].section, section) && (!name || text_is(policy_keys[key].name, name))))
        key++;
    return key;
}

static int read_section(const struct source *s, const struct node *section, struct error *err)
{
    enum key first = find_key(section->key, NULL);
    if (first == KEYS)
        return unknown_key(section, NULL, err);
    if (!*policy_keys[first].name)
        return read_key(s, section, first, err);
    if (node_expect_map(section, section->key, NULL, err) < 0)
        return err->code;
    for (size_t i = 0; i < section->children.len; i++) {
        const struct node *n = &section->children.items[i];
        enum key key = find_key(section->key, n->key);
        if ((key == KEYS ? unknown_key(n, section->key, err) : read_key(s, n, key, err)) < 0)
            return err->code;
    }
    return 0;
}

static bool is_profile_name(const char *name)
{
    for (const char *c = name; *c; c++)
        if (!ascii_is_alnum(*c) && *c != '-' && *c != '_')
            return false;
    return *name != '\0';
}

static bool is_being_read(const struct source *s, const char *file)
{
    while (s && !text_is(s->file, file))
        s = s->extended_by;
    return s != NULL;
}

/* A profile that extends its own name means the next of that name: the system's, or the shipped one. */
static const char *find_beneath(struct arena *a, const struct strings *profile_dirs, const char *name,
                                const struct source *reading)
{
    const struct shipped *shipped = shipped_named(name);
    const char *cycle = NULL;

    for (size_t i = 0; is_profile_name(name) && i < profile_dirs->len; i++) {
        const char *path = arena_printf(a, "%s/%s.yaml", profile_dirs->items[i], name);
        if (!path || !file_exists(AT_FDCWD, path))
            continue;
        if (!is_being_read(reading, path))
            return path;
        cycle = path;
    }
    return shipped ? shipped->file : cycle;
}

const char *profile_find(struct arena *a, const struct strings *profile_dirs, const char *name)
{
    return find_beneath(a, profile_dirs, name, NULL);
}

static int no_profile(const struct load *l, const char *name, struct error *err)
{
    return error_set(err, -EINVAL, "there is no profile \"%.80s\". Write it as %s/%.80s.yaml", name,
                     l->profile_dirs.items[0], is_profile_name(name) ? name : "NAME");
}

static int read_extended(const struct source *s, const struct node *n, struct error *err)
{
    struct arena *a = s->load->policy.arena;
    struct source other = { .load = s->load, .extended_by = s, .depth = s->depth + 1 };

    if (node_expect_text(n, "extends", err) < 0)
        return err->code;
    if (other.depth > POLICY_EXTENDS_DEPTH_MAX || s->load->policy.files.len == POLICY_FILES_MAX)
        return node_fault(n, err, "extends goes past the limit of %d levels or %d files. Merge some of them",
                          POLICY_EXTENDS_DEPTH_MAX, POLICY_FILES_MAX);
    if (is_profile_name(n->text)) {
        other.file = find_beneath(a, &s->load->profile_dirs, n->text, s);
        if (!other.file && no_profile(s->load, n->text, err) < 0)
            return node_blame(n, err);
    } else if (s->load->untrusted && S_ISFIFO(s->identity.st_mode) && !strchr("/~", *n->text)) {
        return node_fault(n, err,
                          "a pipe has no directory in which to find \"%.80s\". Check that version out, as "
                          "with git worktree add, and name its file",
                          n->text);
    } else {
        other.file = path_expand(a, n->text, path_parent(a, s->file), s->load->home);
    }
    if (read_source(&other, err) == 0)
        return 0;
    err->code = -EINVAL; /* the extending file is there, and must not pass for missing */
    return node_blame(n, err);
}

static int read_root(const struct source *s, const struct node *root, struct error *err)
{
    if (root->kind != NODE_MAP)
        return node_fault(root, err, "%s. A policy starts with the line \"version: 1\"",
                          root->kind == NODE_EMPTY ? "the file is empty" : "expected \"key: value\" lines");

    const struct node *version = node_child(root, "version"), *extends = node_child(root, "extends"), *items;
    if (version && (version->kind != NODE_TEXT || !text_is(version->text, "1")))
        return node_fault(version, err,
                          "this paddock reads only \"version: 1\". Write that, or upgrade paddock");

    /* Wherever it stands, extends comes first, so that the file's own choices win. */
    for (size_t i = 0, len = extends ? node_items(extends, &items) : 0; i < len; i++)
        if (read_extended(s, &items[i], err) < 0)
            return err->code;
    for (size_t i = 0; i < root->children.len; i++) {
        const struct node *n = &root->children.items[i];
        if (n != version && n != extends && read_section(s, n, err) < 0)
            return err->code;
    }
    return version ? 0 : node_fault(root, err, "the version is missing. Add the line \"version: 1\"");
}

static int read_bytes(struct source *s, struct buf *out, struct error *err)
{
    /* Only the user, on the command line, may name a pipe: anyone else could make us wait for ever. */
    bool may_wait = s->load->layer == LAYER_POLICY_FLAG && !s->extended_by;
    AUTO_FD fd = open(s->file, O_RDONLY | O_NOCTTY | O_CLOEXEC | (may_wait ? 0 : O_NONBLOCK));

    if (fd < 0 || fstat(fd, &s->identity) < 0)
        return error_sys(err, "cannot read the policy %s", s->file);
    if (!S_ISREG(s->identity.st_mode) && !(may_wait && S_ISFIFO(s->identity.st_mode)))
        return error_set(err, -EINVAL, "%s is not a regular file. Name a policy file", s->file);
    for (const struct source *by = s->extended_by; by; by = by->extended_by)
        if (by->identity.st_dev == s->identity.st_dev && by->identity.st_ino == s->identity.st_ino)
            return error_set(err, -EINVAL, "%s extends itself. Break the cycle", s->file);
    return fd_read_all(fd, out, err) < 0 ? error_wrap(err, "%s", s->file) : 0;
}

/* A repository can link to any of the user's files, and hope that the error lands in a public log. */
static int withhold_content(const struct source *s, struct error *err)
{
    struct resolved file;
    struct error unresolved;
    struct stat st;
    bool led_there =
        s->extended_by || (S_ISREG(s->identity.st_mode) && lstat(s->file, &st) == 0 && S_ISLNK(st.st_mode));

    if (!(s->load->layer == LAYER_WORKSPACE || (s->load->untrusted && led_there)) || err->code == -ENOMEM ||
        (path_resolve(s->load->policy.arena, s->file, &file, &unresolved) == 0 &&
         (path_within(file.path, s->load->workspace) || text_is(path_name(file.path), "paddock.yaml"))))
        return err->code;
    return error_set(err, -EINVAL, "%s is not a valid policy. For the reason, run: paddock policy check %s",
                     s->file, s->file);
}

static int read_source(struct source *s, struct error *err)
{
    struct load *l = s->load;
    struct arena *a = l->policy.arena;
    AUTO_BUF bytes = BUF_INIT(POLICY_BYTES_MAX);
    struct node root;

    if (!s->file)
        return error_nomem(err);

    /* It is part of paddock: there is no file to guard, and no bytes to trust. */
    const struct shipped *shipped = shipped_as_file(s->file);
    if (shipped)
        return document_parse(a, s->file, slice_of(shipped->text), &root, err) < 0 ? err->code
                                                                                   : read_root(s, &root, err);
    if (read_bytes(s, &bytes, err) < 0)
        return err->code;

    struct digest digest = digest_of(buf_slice(&bytes));
    if (strings_add(a, &l->policy.files, s->file, err) < 0 ||
        strings_add(a, &l->digests, arena_copy(a, slice_of(digest.hex)), err) < 0)
        return err->code;
    if (document_parse(a, s->file, buf_slice(&bytes), &root, err) < 0 || read_root(s, &root, err) < 0)
        return withhold_content(s, err);
    return 0;
}

int load_file(struct load *l, const char *path, struct error *err)
{
    struct source s = { .load = l, .file = path };

    return read_source(&s, err);
}

int load_section(struct load *l, const struct node *section, struct error *err)
{
    return read_section(&(struct source){ .load = l, .file = section->file }, section, err);
}

int load_profile(struct load *l, const char *name, struct error *err)
{
    const char *path = profile_find(l->policy.arena, &l->profile_dirs, name);

    return path ? load_file(l, path, err) : no_profile(l, name, err);
}
