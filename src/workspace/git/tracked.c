#include "workspace/git/tracked.h"

#include <sys/types.h>

#include <sha1.h>
#include <sha2.h>

#include "base/file.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"
#include "proto/git_index.h"

#define INDEX_BYTES_MAX (512 * MIB)

void tracker_close(struct tracker *t)
{
    buf_free(&t->index);
}

/* The innermost, since a submodule has an index of its own. NULL if there is none. */
static const char *work_tree_of(const struct tracker *t, const char *path)
{
    for (const char *dir = path_parent(t->arena, path); dir && path_within(dir, t->workspace->root);
         dir = text_is(dir, "/") ? NULL : path_parent(t->arena, dir)) {
        const char *dot_git = path_join(t->arena, dir, ".git");
        if (dot_git && file_exists(AT_FDCWD, dot_git))
            return dir;
    }
    return NULL;
}

static void read_index(struct tracker *t)
{
    const struct workspace *w = t->workspace;
    const char *dot_git = path_join(t->arena, t->work_tree, ".git"), *named = NULL;
    struct error doubt;
    struct stat st;

    buf_free(&t->index);
    t->index.max = INDEX_BYTES_MAX;
    if (!dot_git || shortage_note(lstat(dot_git, &st)) < 0 ||
        (S_ISREG(st.st_mode) && workspace_read_pointer(t->arena, dot_git, "gitdir: ", &named, &doubt) < 0))
        return;

    const char *file = path_expand(t->arena, "index", named ? named : dot_git, "/");
    if (!file || !(path_within(file, w->root) || (w->git_common && path_within(file, w->git_common))))
        return;
    if (file_read_direct(file, &t->index, &st, &doubt) < 0)
        buf_free(&t->index);
}

static bool is_blob(struct slice id, struct slice content)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    char header[32];

    text_format(header, sizeof header, "blob %zu", content.len);
    if (id.len == SHA1_DIGEST_LENGTH) {
        SHA1_CTX c;
        SHA1Init(&c);
        SHA1Update(&c, (const uint8_t *)header, strlen(header) + 1);
        SHA1Update(&c, content.ptr, content.len);
        SHA1Final(digest, &c);
    } else {
        SHA2_CTX c;
        SHA256Init(&c);
        SHA256Update(&c, (const uint8_t *)header, strlen(header) + 1);
        SHA256Update(&c, content.ptr, content.len);
        SHA256Final(digest, &c);
    }
    return memcmp(digest, id.ptr, id.len) == 0;
}

/* Returns `path` as its index would spell it, or NULL if it is in no work tree. */
static const char *turn_to(struct tracker *t, const char *path)
{
    const char *work_tree = work_tree_of(t, path);

    if (work_tree && (!t->work_tree || !text_is(t->work_tree, work_tree))) {
        t->work_tree = work_tree;
        t->names = (struct strings){ 0 };
        read_index(t);
    }
    return work_tree ? path + strlen(work_tree) + 1 : NULL;
}

/* The first that does not sort before `name`, or "". */
static const char *first_from(const struct strings *names, const char *name)
{
    size_t low = 0;

    for (size_t high = names->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(names->items[middle], name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < names->len ? names->items[low] : "";
}

bool tracker_reaches(struct tracker *t, const char *path)
{
    const char *name = turn_to(t, path), *beneath = name ? arena_printf(t->arena, "%s/", name) : NULL;
    struct error doubt;

    if (!name)
        return false;
    if (!beneath ||
        (t->names.len == 0 && git_index_list(t->arena, buf_slice(&t->index), &t->names, &doubt) < 0))
        return true;
    return text_is(first_from(&t->names, name), name) || text_starts(first_from(&t->names, beneath), beneath);
}

enum tracking tracker_ask(struct tracker *t, const char *path, struct slice content)
{
    const char *name = turn_to(t, path);
    struct slice id;

    if (!name || !git_index_find(buf_slice(&t->index), name, &id))
        return UNTRACKED;
    return content.len > 0 && is_blob(id, content) ? TRACKED_AS_IS : TRACKED;
}
