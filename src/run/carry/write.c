/* Writes the copies in the private home. Both the agent and the user change such files, so three are merged:
 * the host's, the agent's, and the base, which is the host's as it was last carried in. What the user has
 * changed since wins, and the agent keeps the rest.
 *
 * A base is a file in HOME:carried, named by the digest of its path: "paddock-carried 1", a line end, and the
 * masked text. */
#include "run/carry/carried.h"

#include "base/text.h"
#include "base/tree.h"
#include "run/home.h"

static const char header[] = "paddock-carried 1\n";

struct versions {
    struct slice base, agents, hosts;
};

/* Changes `agents`. It goes no deeper than the host's file does. */
static bool merge_objects(json_t *base, json_t *agents, json_t *hosts)
{
    const char *key;
    json_t *value;

    json_object_foreach(base, key, value) if (!json_object_get(hosts, key)) json_object_del(agents, key);
    json_object_foreach(hosts, key, value)
    {
        json_t *before = json_object_get(base, key), *own = json_object_get(agents, key);
        if (json_equal(before, value))
            continue;
        if (json_is_object(own) && json_is_object(value) ? !merge_objects(before, own, value)
                                                         : json_object_set(agents, key, value) < 0)
            return false;
    }
    return true;
}

static bool merge_json(const struct versions *v, struct buf *out)
{
    int line;
    json_auto_t *base = carry_parse_json(v->base, &line), *agents = carry_parse_json(v->agents, &line);
    json_auto_t *hosts = v->hosts.len > 0 ? carry_parse_json(v->hosts, &line) : json_object();

    if (!json_is_object(agents) || !json_is_object(hosts) || !merge_objects(base, agents, hosts))
        return false;
    carry_dump_json(agents, out);
    return true;
}

/* NULL unless exactly one line of the text is this one. */
static const uint8_t *find_line(struct slice text, struct slice wanted)
{
    const uint8_t *found = NULL;
    struct slice line;

    while (slice_next_field(&text, '\n', &line)) {
        if (slice_equal(line, wanted) && found)
            return NULL;
        found = slice_equal(line, wanted) ? line.ptr : found;
    }
    return found;
}

/* Only where the host's lines have changed in place. Otherwise the host's file is taken whole. */
static bool merge_lines(const struct versions *v, struct buf *out)
{
    struct slice base = v->base, hosts = v->hosts, before, now;
    const uint8_t *done = v->agents.ptr;

    while (slice_next_field(&base, '\n', &before)) {
        if (!slice_next_field(&hosts, '\n', &now))
            return false;
        if (slice_equal(before, now))
            continue;

        const uint8_t *at = find_line(v->base, before) ? find_line(v->agents, before) : NULL;
        if (!at || at < done)
            return false;
        buf_add(out, slice_from(done, (size_t)(at - done)));
        buf_add(out, now);
        done = at + before.len;
    }
    buf_add(out, slice_from(done, v->agents.len - (size_t)(done - v->agents.ptr)));
    return hosts.len == 0;
}

static int update_copy(int dir, const struct carried *file, struct versions v, struct error *err)
{
    const char *name = path_name(file->path);
    AUTO_BUF agents = BUF_INIT(CARRIED_BYTES_MAX);
    AUTO_BUF merged = BUF_INIT(CARRIED_BYTES_MAX);
    AUTO_FD fd = tree_open_file(dir, name);
    struct error unusable;

    if (fd >= 0 && fd_read_all(fd, &agents, &unusable) == 0 && agents.len > 0) {
        v.agents = buf_slice(&agents);
        if (slice_equal(v.base, v.hosts))
            return 0;
        if ((file->is_json ? merge_json : merge_lines)(&v, &merged) && !merged.failure)
            v.hosts = buf_slice(&merged);
    }
    if (v.hosts.len > 0)
        return file_replace(dir, name, v.hosts, err);
    return unlinkat(dir, name, 0) < 0 && errno != ENOENT ? error_sys(err, "cannot remove the last copy") : 0;
}

static int write_one(const struct host *h, const struct carried *file, struct error *err)
{
    const struct setting *s = h->setting;
    const char *inside = path_expand(s->arena, file->path, "/", s->places.real_home);
    const char *base_path = carry_base_path(s, file, "");
    AUTO_BUF base = BUF_INIT(CARRIED_BYTES_MAX);
    AUTO_BUF hosts = BUF_INIT(CARRIED_BYTES_MAX);
    AUTO_FD dir = -1;
    struct error first_time;

    if (!inside || !base_path)
        return error_nomem(err);
    if (file->is_login || !home_holds(h->plan, inside)) /* a grant shows the real one */
        return 0;
    buf_add_text(&hosts, header);
    if (carry_render(file, s->bindings, &hosts, err) < 0)
        return err->code;

    struct versions v = { slice_of(""), .hosts = buf_slice(&hosts) };
    slice_skip(&v.hosts, header);
    if (file_read(AT_FDCWD, base_path, &base, &first_time) == 0 && text_starts(buf_text(&base), header))
        v.base = slice_from(base.data + strlen(header), base.len - strlen(header));
    if (v.base.len == 0 && v.hosts.len == 0)
        return 0;
    if (home_clear_place(s->arena, h->plan, inside, &dir, err) < 0 || update_copy(dir, file, v, err) < 0)
        return err->code;
    return slice_equal(v.base, v.hosts) ? 0 : carry_save(s->arena, base_path, buf_slice(&hosts), err);
}

int carry_write(const struct host *h, struct error *err)
{
    const struct setting *s = h->setting;

    for (size_t i = 0; i < s->carried.len; i++) {
        const struct carried *file = &s->carried.items[i];
        if (carry_record_placeholders(s, file, err) < 0 || write_one(h, file, err) < 0)
            return error_wrap(err, "cannot copy %s into the private home", file->path);
    }
    return 0;
}
