/* The files that would arrive inside git. A later checkout puts them in place, whatever the run left in its
 * work tree. */
#include "changes/commits_parts.h"

static void add_id(struct buf *out, const char *prefix, struct slice id)
{
    if (ref_is_id(id))
        buf_printf(out, "%s%.*s\n", prefix, SLICE_ARGS(id));
}

static int add_stash(const struct commits *c, const char *git_common, const char *prefix, struct buf *out,
                     struct error *err)
{
    AUTO_BUF log = BUF_INIT(MIB);
    struct slice line, old, id;
    bool there;

    if (commits_read_stash(c->setting->arena, git_common, &log, &there, err) < 0)
        return err->code;
    for (struct slice rest = buf_slice(&log); slice_next_field(&rest, '\n', &line);)
        if (slice_cut(&line, ' ', &old) && slice_cut(&line, ' ', &id))
            add_id(out, prefix, id);
    return 0;
}

static int add_range(const struct commits *c, const struct host_git *g, struct buf *out, struct error *err)
{
    for (const struct move *m = c->moves.items; m < c->moves.items + c->moves.len; m++) {
        if (m->arrives)
            add_id(out, "", slice_of(m->to));
        if (text_is(m->name, STASH) && (add_stash(c, c->git_common, "", out, err) < 0 ||
                                        add_stash(c, c->workspace->git_common, "^", out, err) < 0))
            return err->code;
    }
    return commits_exclude_host(c, g, out, err);
}

static int visit(struct file_visitor v, struct slice mode, struct slice name, struct error *err)
{
    /* Each name is followed by its NUL. */
    return v.visit(v.context, (const char *)name.ptr, slice_is(mode, "120000"), err);
}

/* A merge is compared with each parent. An entry is ":MODE MODE ID ID STATUS\0NAME\0". */
static int visit_commits(const struct commits *c, const struct host_git *g, struct file_visitor v,
                         struct error *err)
{
    AUTO_BUF range = BUF_INIT(REFS_BYTES_MAX);
    AUTO_BUF entries = BUF_INIT(GIT_OUTPUT_MAX);
    struct slice field, mode, name;

    if (add_range(c, g, &range, err) < 0 ||
        host_git_run(g,
                     GIT_WORDS("log", "--stdin", "--ignore-missing", "--format=", "--raw", "-z", "-m",
                               "--root", "--no-renames", "--diff-filter=d"),
                     buf_slice(&range), &entries, NULL, err) < 0)
        return err->code;
    for (struct slice rest = buf_slice(&entries); slice_cut(&rest, '\0', &field);)
        if (slice_cut(&field, ' ', &mode) && slice_cut(&field, ' ', &mode) && slice_cut(&rest, '\0', &name) &&
            visit(v, mode, name, err) < 0)
            return err->code;
    return 0;
}

/* An entry is "MODE ID STAGE\tNAME\0", and mode 0 takes one out. */
static int visit_index(const struct commits *c, const struct host_git *g, struct file_visitor v,
                       struct error *err)
{
    struct index_edit edit = { BUF_INIT(GIT_OUTPUT_MAX), BUF_INIT(GIT_OUTPUT_MAX) };
    AUTO_BUF blobs = BUF_INIT(GIT_OUTPUT_MAX);
    struct slice entry, mode, object;
    int r = commits_compare_index(c, g, &edit, &blobs, err);

    for (struct slice rest = buf_slice(&edit.after); r == 0 && slice_cut(&rest, '\0', &entry);)
        if (slice_cut(&entry, ' ', &mode) && !slice_is(mode, "0") && slice_cut(&entry, '\t', &object))
            r = visit(v, mode, entry, err);
    buf_free(&edit.before);
    buf_free(&edit.after);
    return r;
}

int commits_visit_files(struct commits *c, struct file_visitor v, struct error *err)
{
    AUTO_HOST_GIT g = { 0 };

    if (!c->layer || (c->moves.len == 0 && !c->head_follows))
        return 0;
    if (commits_open_unverified(c, &g, err) < 0)
        return err->code;
    if ((c->moves.len == 0 || visit_commits(c, &g, v, err) == 0) &&
        (!c->head_follows || visit_index(c, &g, v, err) == 0))
        return 0;
    if (err->code != -EBADMSG && err->code != -EMSGSIZE)
        return err->code;
    return strings_add(c->setting->arena, &c->notes,
                       "the commits or the index cannot all be read, so they may hold guarded files", err);
}
