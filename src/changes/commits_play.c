/* Moves the host's refs, forwards or back. Each step looks at what is there, so that it can be repeated. */
#include "changes/commits_parts.h"

#include <sys/file.h>
#include <time.h>

#include "changes/git_files.h"
#include "workspace/git/base_refs.h"

struct player {
    const struct setting *setting;
    const char *run;
    int dir;
    bool backwards;
    struct strings *notes;

    const char *git_common, *git_dir;
    const char *head[2]; /* the commit there: before and after */
    LIST(struct move) moves;

    struct refs packed; /* the host's, as of `packed_stamp` */
    struct stat packed_stamp;
    const char *checked_out; /* what HEAD holds */
    bool head_is_stuck;      /* the user has gone on from there, so it stays, with its branch and the index */
    struct refs agreed;
};

static bool take_field(struct slice *s, struct arena *a, const char **ret)
{
    struct slice field;

    return slice_cut(s, '\0', &field) && (*ret = arena_copy(a, field));
}

static int load(struct player *p, const char *dir, struct error *err)
{
    struct arena *a = p->setting->arena;
    AUTO_BUF text = BUF_INIT(REFS_BYTES_MAX);

    if (file_read(p->dir, "moves", &text, err) < 0)
        return error_wrap(err, "%s", dir);

    struct slice rest = buf_slice(&text);
    bool ok = slice_skip(&rest, MOVES_HEADER) && take_field(&rest, a, &p->git_common) &&
              take_field(&rest, a, &p->git_dir) && take_field(&rest, a, &p->head[0]) &&
              take_field(&rest, a, &p->head[1]);
    while (ok && rest.len > 0) {
        struct move *m = LIST_PUSH(a, &p->moves);
        ok = m && take_field(&rest, a, &m->name) && take_field(&rest, a, &m->from) &&
             take_field(&rest, a, &m->to) && take_field(&rest, a, &m->arrives);
    }
    return ok ? 0 : error_set(err, -EBADMSG, "%s/moves is damaged, or from a newer paddock", dir);
}

static const char *short_name(const char *name)
{
    struct slice rest = slice_of(name);

    (void)(slice_skip(&rest, BRANCHES) || slice_skip(&rest, "refs/"));
    return (const char *)rest.ptr;
}

static int leave(struct player *p, const char *what, struct error *err)
{
    struct arena *a = p->setting->arena;

    return strings_add(a, p->notes, arena_printf(a, "%s has changed on the host, and is left as it is", what),
                       err);
}

static const char *directory_of(const struct player *p, const char *name)
{
    return text_is(name, "HEAD") ? p->git_dir : p->git_common;
}

static int read_value(struct player *p, const char *name, const char **ret, struct error *err)
{
    struct arena *a = p->setting->arena;
    const char *file = path_join(a, p->git_common, "packed-refs");
    struct refs loose = { 0 };
    struct stat st = { 0 };

    if (!file)
        return error_nomem(err);
    if (refs_read_one(a, directory_of(p, name), name, &loose, err) < 0)
        return err->code;
    (void)lstat(file, &st);
    if (st.st_ino != p->packed_stamp.st_ino || st.st_size != p->packed_stamp.st_size ||
        memcmp(&st.st_ctim, &p->packed_stamp.st_ctim, sizeof st.st_ctim) != 0) {
        p->packed = (struct refs){ 0 };
        p->packed_stamp = st;
        if (refs_read_packed(a, p->git_common, &p->packed, err) < 0)
            return err->code;
        refs_settle(&p->packed);
    }
    *ret = refs_value(loose.len > 0 ? &loose : &p->packed, name);
    return 0;
}

/* A line that starts with ^ belongs to the tag before it. */
static int unpack(struct player *p, const char *name, struct error *err)
{
    AUTO_GIT_LOCK lock = GIT_LOCK_INIT;
    AUTO_BUF old = BUF_INIT(REFS_BYTES_MAX);
    AUTO_BUF new = BUF_INIT(REFS_BYTES_MAX);
    struct slice line, id;
    bool dropping = false;

    if (git_lock(p->git_common, "packed-refs", &lock, err) < 0 || git_locked_read(&lock, &old, err) < 0)
        return err->code;
    for (struct slice rest = buf_slice(&old); slice_next_field(&rest, '\n', &line);) {
        struct slice named = line;
        if (line.len == 0 || line.ptr[0] != '^')
            dropping = slice_cut(&named, ' ', &id) && slice_is(named, name);
        if (!dropping)
            buf_printf(&new, "%.*s\n", SLICE_ARGS(line));
    }
    if (buf_check(&new, err) < 0)
        return err->code;
    return new.len == old.len ? 0 : git_locked_write(&lock, buf_slice(&new), NULL, err);
}

/* `lock` is the ref's. */
static int set_value(struct player *p, const struct git_lock *lock, const char *name, const char *value,
                     struct error *err)
{
    const char *line = arena_printf(p->setting->arena, "%s\n", value);

    if (!*value)
        return unpack(p, name, err) < 0 ? err->code : git_locked_remove(lock, err);
    return line ? git_locked_write(lock, slice_of(line), NULL, err) : error_nomem(err);
}

/* So that `git reflog BRANCH` shows where it was. As in git, a ref's log goes with it. */
static int write_log(struct player *p, const char *name, const char *was, const char *value,
                     struct error *err)
{
    const char *file = path_join(p->setting->arena, "logs", name);
    AUTO_GIT_LOCK lock = GIT_LOCK_INIT;
    AUTO_BUF log = BUF_INIT(REFS_BYTES_MAX);

    if (!file)
        return error_nomem(err);
    if (*value && (!text_starts(name, BRANCHES) || text_starts(was, REF_SYMBOLIC)))
        return 0;
    if (git_lock(p->git_common, file, &lock, err) < 0)
        return err->code;
    if (!*value) {
        int r = git_locked_remove(&lock, err);
        git_unlock(&lock);
        git_prune_directories(p->git_common, file, 1);
        return r;
    }
    if (git_locked_read(&lock, &log, err) < 0)
        return err->code;
    if (!*was)
        buf_printf(&log, "%0*d", (int)strlen(value), 0);
    buf_printf(&log, "%s %s paddock <paddock@localhost> %jd +0000\tpaddock %s\n", was, value,
               (intmax_t)time(NULL), p->backwards ? "undo" : "apply");
    return buf_check(&log, err) < 0 ? err->code : git_locked_write(&lock, buf_slice(&log), NULL, err);
}

/* *ret: the ref has `value` now. */
static int swap(struct player *p, const char *name, const char *was, const char *value, bool *ret,
                struct error *err)
{
    AUTO_GIT_LOCK lock = GIT_LOCK_INIT;
    const char *now = "";

    /* Looked at first too, since locking makes directories. */
    for (int locked = 0; locked <= 1; locked++) {
        int r = locked ? git_lock(directory_of(p, name), name, &lock, err) : 0;
        if ((r < 0 && r != -ENOTDIR) || read_value(p, name, &now, err) < 0)
            return err->code;
        *ret = text_is(now, value);
        if (r < 0 || !text_is(now, was) || (!*now && commits_name_clashes(&p->packed, name)))
            return 0;
    }
    if (set_value(p, &lock, name, value, err) < 0)
        return err->code == -EISDIR ? 0 : err->code;
    *ret = true;

    int r = write_log(p, name, was, value, err);
    git_unlock(&lock);
    git_prune_directories(p->git_common, name, 2);
    return r;
}

/* Appends NAME.before and NAME.after to the side that each is, in this direction. */
static int read_sides(const struct player *p, const char *name, struct buf *was, struct buf *wanted,
                      struct error *err)
{
    char file[32];

    for (int after = 0; after <= 1; after++) {
        text_format(file, sizeof file, "%s.%s", name, after ? "after" : "before");
        if (file_read(p->dir, file, after == p->backwards ? was : wanted, err) < 0 && err->code != -ENOENT)
            return err->code;
    }
    return 0;
}

static int swap_stash(struct player *p, bool *ret, struct error *err)
{
    AUTO_GIT_LOCK ref = GIT_LOCK_INIT;
    AUTO_GIT_LOCK log = GIT_LOCK_INIT;
    AUTO_BUF was = BUF_INIT(2 * MIB);
    AUTO_BUF wanted = BUF_INIT(2 * MIB);
    AUTO_BUF now = BUF_INIT(2 * MIB);
    struct slice line, old, top = slice_of("");

    if (read_sides(p, "stash", &was, &wanted, err) < 0 || git_lock(p->git_common, STASH, &ref, err) < 0 ||
        git_lock(p->git_common, "logs/" STASH, &log, err) < 0 || git_locked_read(&log, &now, err) < 0)
        return err->code;
    *ret = slice_is(buf_slice(&now), buf_text(&was)) || slice_is(buf_slice(&now), buf_text(&wanted));
    if (!*ret)
        return 0;
    for (struct slice rest = buf_slice(&wanted); slice_next_field(&rest, '\n', &line);)
        (void)(slice_cut(&line, ' ', &old) && slice_cut(&line, ' ', &top));

    const char *value = arena_copy(p->setting->arena, top);
    if (!value)
        return error_nomem(err);
    if ((*value ? git_locked_write(&log, buf_slice(&wanted), NULL, err) : git_locked_remove(&log, err)) < 0)
        return err->code;
    return set_value(p, &ref, STASH, value, err);
}

static bool carries_head(const struct player *p, const char *name)
{
    return text_is(name, "HEAD") || (text_starts(p->checked_out, REF_SYMBOLIC) &&
                                     text_is(name, p->checked_out + strlen(REF_SYMBOLIC)));
}

static int mention_diversion(struct player *p, const struct move *m, struct error *err)
{
    struct arena *a = p->setting->arena;

    if (!*m->arrives)
        return text_starts(m->name, "refs/remotes/") ? 0 : leave(p, short_name(m->name), err);
    return strings_add(
        a, p->notes,
        arena_printf(a, "the host has moved on, so its %s is left as it is. The run's has arrived as %s",
                     short_name(m->name), short_name(m->arrives)),
        err);
}

static int play_move(struct player *p, const struct move *m, struct error *err)
{
    bool is_diverted = !text_is(m->arrives, m->name), done = !*m->arrives;
    const char *ends[] = { is_diverted ? "" : m->from, m->to };

    if (text_is(m->name, STASH) && swap_stash(p, &done, err) < 0)
        return err->code;
    if (!done && !text_is(m->name, STASH) && !(p->head_is_stuck && carries_head(p, m->arrives)) &&
        swap(p, m->arrives, ends[p->backwards], ends[!p->backwards], &done, err) < 0)
        return err->code;
    if (!done)
        return leave(p, short_name(m->arrives), err);
    if (is_diverted && !p->backwards && mention_diversion(p, m, err) < 0)
        return err->code;
    return refs_add(p->setting->arena, &p->agreed, m->name, p->backwards ? m->from : m->to, err);
}

static int read_head(struct player *p, const char **ret_commit, struct error *err)
{
    if (read_value(p, "HEAD", &p->checked_out, err) < 0)
        return err->code;
    *ret_commit = p->checked_out;
    return text_starts(*ret_commit, REF_SYMBOLIC)
               ? read_value(p, *ret_commit + strlen(REF_SYMBOLIC), ret_commit, err)
               : 0;
}

/* An interrupted play may have left HEAD at either end of a move of its branch. */
static int examine_head(struct player *p, struct error *err)
{
    const char *commit = "";

    if (read_head(p, &commit, err) < 0)
        return err->code;
    p->head_is_stuck = !text_is(commit, p->head[0]) && !text_is(commit, p->head[1]);
    for (size_t i = 0; i < p->moves.len; i++) {
        const struct move *m = &p->moves.items[i];
        if (carries_head(p, m->arrives) && (text_is(commit, m->from) || text_is(commit, m->to)))
            p->head_is_stuck = !text_is(m->arrives, m->name);
    }
    return 0;
}

static int play_index(struct player *p, struct error *err)
{
    AUTO_BUF was = BUF_INIT(GIT_OUTPUT_MAX);
    AUTO_BUF wanted = BUF_INIT(GIT_OUTPUT_MAX);
    AUTO_HOST_GIT g = { 0 };
    const char *commit = "";

    if (read_sides(p, "index", &was, &wanted, err) < 0 || read_head(p, &commit, err) < 0)
        return err->code;
    if (wanted.len == 0)
        return 0;
    if (!text_is(commit, p->head[!p->backwards]))
        return leave(p, "git's index", err);
    if (host_git_open(p->setting, p->run, p->git_common, &g, err) < 0 ||
        host_git_share(&g, p->git_common, err) < 0)
        return err->code;
    return commits_edit_index(&g, p->git_dir, buf_slice(&wanted), err);
}

/* Editors take this lock all the time. With the refs moved and the index not, nothing would be left to retry.
 */
static int check_index_is_free(const struct player *p, struct error *err)
{
    AUTO_GIT_LOCK lock = GIT_LOCK_INIT;

    return file_exists(p->dir, "index.after") ? git_lock(p->git_dir, "index", &lock, err) : 0;
}

/* A step that is found done takes no lock, and so would not take over one that was left. */
static void clear_stale_locks(const struct player *p)
{
    git_clear_stale_lock(p->git_common, "", "packed-refs");
    git_clear_stale_lock(p->git_dir, "", "index");
    for (size_t i = 0; i < p->moves.len; i++) {
        const char *name = p->moves.items[i].arrives;
        git_clear_stale_lock(directory_of(p, name), "", name);
        git_clear_stale_lock(p->git_common, "logs/", name);
    }
}

int commits_play(const struct setting *s, const char *run, const char *dir, bool backwards,
                 struct strings *notes, struct error *err)
{
    AUTO_FD staged = open(dir, O_PATH | O_CLOEXEC);
    struct player p = { s, run, staged, backwards, notes };

    if (staged < 0)
        return error_sys(err, "cannot open %s", dir);
    if (load(&p, dir, err) < 0)
        return err->code;

    /* Keeps other paddocks out. A live workload could hold it for ever, so there is no waiting. */
    AUTO_FD repository = file_open_direct(AT_FDCWD, p.git_common, O_RDONLY | O_DIRECTORY);
    if (repository < 0 && errno == ENOENT)
        return leave(&p, "the repository", err);
    if (repository < 0)
        return error_sys(err, "cannot open %s", p.git_common);
    if (flock(repository, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(err, -EBUSY, "another paddock is changing %s. Try again when it is done",
                         p.git_common);

    clear_stale_locks(&p);
    if (check_index_is_free(&p, err) < 0 || examine_head(&p, err) < 0)
        return err->code;
    for (size_t i = 0; i < p.moves.len; i++)
        if (play_move(&p, &p.moves.items[backwards ? p.moves.len - 1 - i : i], err) < 0)
            return err->code;
    return play_index(&p, err) < 0 ? err->code : base_refs_agree(s->arena, run, &p.agreed, err);
}
