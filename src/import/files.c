/* Paths. Readers say what the original allows and denies, and this finds the grants, hides and guards that
 * allow no more. Here a hide beats every grant, and a grant to write beats one to read. */
#include "import/translation.h"

#include "base/path.h"
#include "policy/pattern.h"

enum { PATHS_MAX = 1000, BRACED_MAX = 1024 };

/* The sandbox has these without asking. As a pattern, one of them alone means the workspace's. */
static const char system_directories[] = "/bin /sbin /lib /lib64 /usr /etc /tmp";
static const char own_devices[] = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty";

static bool is_grant(const struct path_rule *r)
{
    return r->access <= ACCESS_WRITE;
}

static bool is_glob(const struct path_rule *r)
{
    return (r->flags & PATH_GLOB) && strpbrk(r->text, "*?[{");
}

static bool is_beneath(const struct path_rule *inner, const struct path_rule *outer)
{
    return path_within(inner->absolute, outer->absolute) && !text_is(inner->absolute, outer->absolute);
}

static bool is_windows_path(const char *path)
{
    return text_starts(path, "\\\\") || (ascii_is_alpha(path[0]) && path[1] == ':' && strchr("\\/", path[2]));
}

static const char *clean(struct translation *t, const char *path)
{
    const char *result =
        path_clean(t->arena, path_expand(t->arena, path, t->request->workspace, t->request->home));

    if (!result)
        out_of_memory(t);
    return result ? result : "/";
}

/* Starts the path with ".", "~" or "/", and drops what says "and all beneath it". */
static const char *spell(struct translation *t, const char *path, unsigned flags)
{
    struct slice rest = slice_of(path);

    if ((flags & PATH_GLOB) && text_ends(path, "/**"))
        rest.len -= strlen("**");
    while (rest.len > 1 && rest.ptr[rest.len - 1] == '/')
        rest.len--;
    while (rest.len > 1 && rest.ptr[0] == '/' && rest.ptr[1] == '/')
        slice_skip(&rest, "/");

    bool is_anchored = strchr("/~", *path) || slice_is(rest, ".") || text_starts(path, "./");
    return make_text(t, "%s%.*s", is_anchored ? "" : "./", SLICE_ARGS(rest));
}

static void keep_rule(struct translation *t, struct path_rule r)
{
    r.absolute = clean(t, r.text);
    if (t->paths.len == PATHS_MAX)
        give_up(t, r.from, "there are more than %d paths", PATHS_MAX);
    else if (LIST_PUSH(t->arena, &t->paths))
        t->paths.items[t->paths.len - 1] = r;
    else
        out_of_memory(t);
}

/* A pattern has no {a,b}, so each alternative becomes a denial of its own. */
static void keep_alternatives(struct translation *t, struct path_rule r)
{
    const char *text = r.text, *opener = is_glob(&r) ? strchr(text, '{') : NULL;
    struct slice rest = slice_from(opener ? opener + 1 : "", opener ? strcspn(opener + 1, "{}") : 0), one;
    const char *closer = (const char *)rest.ptr + rest.len;

    if (*closer != '}' || !slice_has(rest, ',') || strlen(text) > BRACED_MAX) {
        keep_rule(t, r);
        return;
    }
    for (bool more = true; more && !t->failure.code; keep_alternatives(t, r)) {
        more = slice_cut(&rest, ',', &one);
        r.text =
            make_text(t, "%.*s%.*s%s", (int)(opener - text), text, SLICE_ARGS(more ? one : rest), closer + 1);
    }
}

/* Here a relative path starts at the workspace. In the original it may have started further down, and a
 * denial holds for both. */
static void keep_from_below(struct translation *t, struct path_rule r)
{
    const char *below = t->request->below;

    if (*below && text_starts(r.text, "./")) {
        if (strpbrk(below, "*?[{\\"))
            give_up(t, r.from, "it would start at %s, which a pattern cannot spell. Write it in full", below);
        if (!is_grant(&r))
            keep_alternatives(t, r);
        else if (r.access == ACCESS_READ && (r.flags & PATH_READ_ONLY))
            keep_alternatives(t, (struct path_rule){ ACCESS_NO_WRITE, r.flags, r.text, .from = r.from });
        r.text = make_text(t, ".%s%s", below, r.text + 1);
    }
    keep_alternatives(t, r);
}

void files_add(struct translation *t, const struct node *from, enum access access, const char *path,
               unsigned flags)
{
    struct path_rule r = { access, flags, spell(t, path, flags), .from = from };

    if (is_windows_path(path)) {
        remark(t, from, LOSS_DROPPED, "it is a Windows path, and no Windows drive is shown");
    } else if (!*path || *path == '$' || (*path == '~' && path[1] && path[1] != '/')) {
        if (is_grant(&r))
            remark(t, from, LOSS_DROPPED, "it is not clear which path this means");
        else
            give_up(t, from, "it is not clear which path this denies. Write it in full, or start it with ~/");
    } else if (is_grant(&r) && is_glob(&r)) {
        remark(t, from, LOSS_DROPPED, "a grant takes no wildcard. Name the directories");
        r.access = ACCESS_NO_WRITE;
        if (access == ACCESS_READ && (flags & PATH_READ_ONLY))
            keep_from_below(t, r);
    } else {
        keep_from_below(t, r);
    }
}

void files_add_each(struct translation *t, const struct node *list, enum access access, unsigned flags)
{
    EACH_ITEM (n, list)
        files_add(t, n, access, text_of(t, n), flags);
}

void files_add_socket(struct translation *t, const struct node *from, const char *path)
{
    put_item(t, from, KEY_SOCKETS, as_yaml(t, path));
}

#define EACH_PATH(r, t)                                                                                      \
    for (const struct path_rule *(r) = (t)->paths.items; (r) && (r) < (t)->paths.items + (t)->paths.len;     \
         (r)++)

/* The deepest grant to write that holds `path`, or NULL. */
static const struct path_rule *writer_of(const struct translation *t, const char *path)
{
    const struct path_rule *found = NULL;

    EACH_PATH (r, t)
        if (r->access == ACCESS_WRITE && path_within(path, r->absolute) && (!found || is_beneath(r, found)))
            found = r;
    return found;
}

void files_guard(struct translation *t, const char *patterns)
{
    struct slice rest = slice_of(patterns), pattern;
    bool writes = false;

    EACH_PATH (r, t)
        writes |= r->access == ACCESS_WRITE && path_within(r->absolute, t->request->workspace);
    while (writes && slice_next_field(&rest, ' ', &pattern))
        put_item(t, NULL, KEY_GUARD, as_yaml(t, make_text(t, "%.*s", SLICE_ARGS(pattern))));
}

/* A pattern that matches what the text does. Where gitignore has no such form, it matches more. */
static const char *as_pattern(struct translation *t, const char *text, bool glob)
{
    AUTO_BUF out = BUF_INIT(MIB);

    for (const char *c = text; *c; c++) {
        const char *closer = *c == '{' ? strchr(c, '}') : NULL;
        bool crosses = glob && (text_starts(c, "**") || (closer && memchr(c, '/', (size_t)(closer - c))));

        if (crosses && (closer || c[-1] != '/')) {
            buf_add_text(&out, "*"); /* and so all that lies beneath */
            break;
        }
        if (crosses) {
            c += strspn(c, "*") - 1;
            buf_add_text(&out, c[1] && c[1] != '/' ? "**/*" : "**");
        } else if (glob && closer) {
            buf_add_text(&out, c[-1] == '}' ? "" : "*");
            c = closer;
        } else {
            bool is_special = strchr(glob ? "{," : "*?[\\{,", *c) || (*c == ' ' && !c[1]);
            buf_printf(&out, "%s%c", is_special ? "\\" : "", *c);
        }
    }
    if (out.failure)
        out_of_memory(t);
    return make_text(t, "%s", buf_text(&out));
}

/* Whether the denial matches the grant's path, or a directory above it. */
static bool covers(struct translation *t, const struct path_rule *denial, const char *path)
{
    struct pattern pattern;
    struct error err;

    if (!is_glob(denial))
        return path_within(path, denial->absolute);

    AUTO(arena) scratch = arena_new();
    const char *text = as_pattern(t, denial->absolute, true);
    if (!scratch || pattern_check(text, &err) < 0 ||
        pattern_compile(scratch, text, "/", "/", &pattern, &err) < 0)
        return false; /* and the import fails when the denial is put */
    for (; path && !text_is(path, "/"); path = path_parent(scratch, path))
        if (pattern_matches(&pattern, path, true))
            return true;
    return false;
}

static bool reopens(const struct path_rule *grant, const struct path_rule *denial)
{
    return is_grant(grant) && (grant->flags & denial->flags & PATH_REOPENS) && !is_glob(denial) &&
           is_beneath(grant, denial) && (denial->access != ACCESS_NO_WRITE || grant->access == ACCESS_WRITE);
}

/* Whether a grant that reopens the denial holds `path`. */
static bool is_reopened(const struct translation *t, const struct path_rule *denial, const char *path)
{
    EACH_PATH (r, t)
        if (reopens(r, denial) && path_within(path, r->absolute))
            return true;
    return false;
}

/* A denial of at least that much that holds for `path`, or NULL. */
static const struct path_rule *denial_of(struct translation *t, const char *path, enum access least)
{
    EACH_PATH (r, t)
        if (r->access >= least && covers(t, r, path) && !is_reopened(t, r, path))
            return r;
    return NULL;
}

static void put_pattern(struct translation *t, const struct path_rule *r, enum key key, const char *pattern)
{
    put_item(t, r->from, key, as_yaml(t, pattern));
}

/* Covers all that is in `dir` but the ways to the grants that reopen it. `text` is its pattern. */
static void put_around(struct translation *t, const struct path_rule *denial, enum key key, const char *dir,
                       const char *text)
{
    struct strings names = { 0 };

    put_pattern(t, denial, key, make_text(t, "%s/*", text));
    EACH_PATH (r, t) {
        if (!reopens(r, denial) || !path_within(r->absolute, dir) || t->failure.code)
            continue;

        const char *rest = r->absolute + strlen(dir) + 1;
        const char *name = make_text(t, "%.*s", (int)strcspn(rest, "/"), rest);
        if (strings_have(&names, name))
            continue;
        add_text(t, &names, name);

        const char *inner = make_text(t, "%s/%s", dir, name);
        const char *inner_text = make_text(t, "%s/%s", text, as_pattern(t, name, false));
        put_pattern(t, denial, key, make_text(t, "!%s", inner_text));
        if (!is_reopened(t, denial, inner))
            put_around(t, denial, key, inner, inner_text);
    }
}

static bool has_exceptions(const struct translation *t, const struct path_rule *denial)
{
    EACH_PATH (r, t)
        if (reopens(r, denial))
            return true;
    return false;
}

/* A pattern with a wildcard just beneath the root is taken for the workspace's, so each grant gets its own.
 */
static void put_everywhere(struct translation *t, const struct path_rule *denial, enum key key,
                           const char *text)
{
    if (!text_starts(text, "/**/"))
        give_up(t, denial->from, "a wildcard directly beneath / cannot be kept. Name the directories");
    put_pattern(t, denial, key, text + 1);
    EACH_PATH (r, t)
        if (is_grant(r) && !text_is(r->absolute, "/") && !text_is(r->text, "."))
            put_pattern(t, denial, key, make_text(t, "%s%s", as_pattern(t, r->text, false), text));
    if (key == KEY_HIDE)
        remark(t, denial->from, LOSS_UNENFORCED,
               "in the system's directories and the toolchains. It holds elsewhere");
}

static void put_denial(struct translation *t, const struct path_rule *r, enum key key)
{
    const char *source = *r->text == '/' && !is_glob(r) ? r->absolute : r->text;
    const char *text = as_pattern(t, source, is_glob(r));

    if (is_glob(r) && (strchr(source, '{') || (strstr(source, "**") && !strstr(text, "**"))))
        remark(t, r->from, LOSS_NARROWED, "paddock has no such wildcard, so all of %s is %s", text,
               key == KEY_HIDE ? "hidden" : "guarded");
    if (is_glob(r) && *text == '/' && strcspn(text + 1, "*?[") < strcspn(text + 1, "/"))
        put_everywhere(t, r, key, text);
    else if (has_exceptions(t, r) || text_among(text, system_directories))
        put_around(t, r, key, r->absolute, text);
    else
        put_pattern(t, r, key, text);
}

static void settle_denial(struct translation *t, const struct path_rule *r)
{
    /* Nothing that is not granted is there. */
    if (text_is(r->absolute, "/")) {
        t->reads_all &= r->access == ACCESS_NO_WRITE;
        return;
    }
    if (r->access != ACCESS_NO_WRITE)
        put_denial(t, r, KEY_HIDE);
    /* A hide covers what exists. A guard also holds what appears. */
    if (r->access == ACCESS_NO_WRITE || (r->access == ACCESS_NONE && writer_of(t, r->absolute)))
        put_denial(t, r, KEY_GUARD);
}

/* A negation undoes earlier patterns, so those with one come first, from the outside in. */
static void settle_denials(struct translation *t)
{
    LIST(const struct path_rule *) order = { 0 };

    EACH_PATH (r, t) {
        if (is_grant(r) || !has_exceptions(t, r))
            continue;
        if (!LIST_PUSH(t->arena, &order)) {
            out_of_memory(t);
            return;
        }
        size_t i = order.len - 1;
        for (; i > 0 && path_compare(order.items[i - 1]->absolute, r->absolute) > 0; i--)
            order.items[i] = order.items[i - 1];
        order.items[i] = r;
    }

    struct strings earlier = t->items[KEY_GUARD];
    t->items[KEY_GUARD] = (struct strings){ 0 };
    for (size_t i = 0; i < order.len; i++)
        settle_denial(t, order.items[i]);
    EACH_PATH (r, t)
        if (!is_grant(r) && !has_exceptions(t, r))
            settle_denial(t, r);
    for (size_t i = 0; i < earlier.len; i++)
        add_text(t, &t->items[KEY_GUARD], earlier.items[i]);
}

/* Whether the path is one that the sandbox has its own of, and so takes no grant. */
static bool is_the_sandboxes(struct translation *t, const struct path_rule *r)
{
    const char *path = r->absolute;

    if (text_is(path, "/")) {
        t->reads_all = true;
        if (r->access == ACCESS_WRITE)
            remark(t, r->from, LOSS_NARROWED, "/ cannot be granted. Name the directories");
    } else if (text_among(path, "/tmp /var/tmp /dev/shm")) {
        if (!t->is_contained)
            remark(t, r->from, LOSS_NARROWED, "the sandbox has its own, and does not share the host's");
    } else if (path_within(path, "/proc") || (path_within(path, "/dev") && !path_within(path, "/dev/shm"))) {
        if (!path_within(path, "/proc") && !text_among(path, own_devices))
            remark(t, r->from, LOSS_DROPPED, "the host's devices are not shown");
    } else {
        return r->access == ACCESS_READ && text_among(path, system_directories);
    }
    return true;
}

/* A grant to write that another rule makes read-only. */
static bool is_overruled(struct translation *t, const struct path_rule *grant)
{
    EACH_PATH (r, t)
        if (r->access == ACCESS_READ && (r->flags & PATH_READ_ONLY) && text_is(r->absolute, grant->absolute))
            return true;
    return denial_of(t, grant->absolute, ACCESS_NO_WRITE) != NULL;
}

/* A grant to read changes nothing within one to write, and its path may not exist yet. */
static void make_read_only(struct translation *t, const struct path_rule *outer)
{
    put_pattern(t, outer, KEY_GUARD, as_pattern(t, outer->text, false));
    EACH_PATH (r, t)
        if (r->access == ACCESS_WRITE && is_beneath(r, outer))
            remark(t, r->from, LOSS_NARROWED, "it lies in %s, which is guarded as a whole", outer->text);
}

static void settle_grant(struct translation *t, const struct path_rule *r, enum workspace_mode *mode)
{
    const struct path_rule *denial = denial_of(t, r->absolute, ACCESS_NO_READ);
    const struct path_rule *writer = writer_of(t, r->absolute);
    bool writes = r->access == ACCESS_WRITE && !is_overruled(t, r);

    if (denial) {
        remark(t, r->from ? r->from : denial->from, LOSS_DROPPED,
               "%s is both granted and denied, and so hidden", r->text);
        return;
    }
    if (r->access == ACCESS_WRITE && !writes && r->from)
        remark(t, r->from, LOSS_NARROWED, "another rule makes it read-only");
    if (is_the_sandboxes(t, r))
        return;
    if (text_is(r->absolute, t->request->workspace)) {
        enum workspace_mode wanted = writes ? WORKSPACE_WRITE : WORKSPACE_READ;
        *mode = wanted > *mode ? wanted : *mode;
        if (!text_is(r->text, "."))
            remark(t, r->from, REMARK_NOTE, "it is this workspace. In another, the policy grants that one");
        return;
    }
    if (r->access == ACCESS_READ && writer && !text_is(writer->absolute, "/")) {
        if (!(r->flags & PATH_READ_ONLY))
            return;
        make_read_only(t, r);
    }
    put_item(t, r->from, writes ? KEY_WRITE : KEY_READ, as_yaml(t, r->text));
}

/* The policy may be used in any workspace, so a grant that only happens to hold this one does not open it. */
static void settle_workspace(struct translation *t, enum workspace_mode mode)
{
    const char *workspace = t->request->workspace;
    const struct path_rule *denial = denial_of(t, workspace, ACCESS_NO_READ);

    if (denial)
        mode = WORKSPACE_NONE;
    else if (mode == WORKSPACE_NONE && t->reads_all)
        mode = WORKSPACE_READ;
    EACH_PATH (r, t)
        if (!denial && is_grant(r) && mode < (r->access == ACCESS_WRITE ? WORKSPACE_WRITE : WORKSPACE_READ) &&
            path_within(workspace, r->absolute) && !text_is(workspace, r->absolute))
            remark(t, r->from, LOSS_NARROWED, "it holds the workspace, for which files.workspace decides");
    put_item(t, NULL, KEY_WORKSPACE,
             mode == WORKSPACE_WRITE  ? "write"
             : mode == WORKSPACE_READ ? "read"
                                      : "none");
}

void files_settle(struct translation *t)
{
    enum workspace_mode mode = WORKSPACE_NONE;

    EACH_PATH (r, t)
        if (is_grant(r) && !t->failure.code)
            settle_grant(t, r, &mode);

    settle_denials(t);
    settle_workspace(t, mode);
    remark(t, NULL, REMARK_NOTE, "%s",
           t->reads_all
               ? "the original may read all that it does not deny. Here only the system's directories, "
                 "the toolchains and what is listed can be read"
               : "besides what is listed, paddock always shows the system's directories and the "
                 "toolchains on PATH, read-only, and has a private home and /tmp");
}
