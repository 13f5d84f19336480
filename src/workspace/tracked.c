#include "workspace/tracked.h"

#include <sys/types.h>

#include <sha1.h>
#include <sha2.h>

#include "base/file.h"
#include "base/path.h"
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
    if (!dot_git || lstat(dot_git, &st) < 0 ||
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

enum tracking tracker_ask(struct tracker *t, const char *path, struct slice content)
{
    const char *work_tree = work_tree_of(t, path);
    struct slice id;

    if (!work_tree)
        return UNTRACKED;
    if (!t->work_tree || !text_is(t->work_tree, work_tree)) {
        t->work_tree = work_tree;
        read_index(t);
    }
    if (!git_index_find(buf_slice(&t->index), path + strlen(work_tree) + 1, &id))
        return UNTRACKED;
    return content.len > 0 && is_blob(id, content) ? TRACKED_AS_IS : TRACKED;
}
