#include "sandbox/plan.h"

#include "base/path.h"

const struct mount *plan_mount_at(const struct plan *p, const char *path)
{
    for (size_t i = p->mounts.len; i-- > 0;)
        if (p->mounts.items[i].kind != MOUNT_LINK && path_within(path, p->mounts.items[i].path))
            return &p->mounts.items[i];
    return NULL;
}

static void put_number(struct buf *out, size_t n)
{
    buf_add_uint(out, 4, (uint32_t)n);
}

static void put_text(struct buf *out, const char *text)
{
    buf_add_counted(out, 4, slice_of(text ? text : ""));
}

static void put_strings(struct buf *out, const struct strings *list)
{
    put_number(out, list->len);
    for (size_t i = 0; i < list->len; i++)
        put_text(out, list->items[i]);
}

static void put_ports(struct buf *out, const struct ports *list)
{
    put_number(out, list->len);
    for (size_t i = 0; i < list->len; i++)
        put_number(out, list->items[i]);
}

void plan_encode(const struct plan *p, struct buf *out)
{
    put_number(out, p->mounts.len);
    for (size_t i = 0; i < p->mounts.len; i++) {
        put_number(out, p->mounts.items[i].kind);
        put_number(out, p->mounts.items[i].writable);
        put_text(out, p->mounts.items[i].path);
        put_text(out, p->mounts.items[i].source);
        put_number(out, p->mounts.items[i].layered);
        put_text(out, p->mounts.items[i].upper);
        put_text(out, p->mounts.items[i].work);
        put_number(out, p->mounts.items[i].lent);
    }
    put_number(out, p->covers.len);
    for (size_t i = 0; i < p->covers.len; i++) {
        put_number(out, p->covers.items[i].kind);
        put_text(out, p->covers.items[i].path);
        put_text(out, p->covers.items[i].source);
        put_text(out, p->covers.items[i].copy);
    }
    put_text(out, p->copies);
    put_number(out, p->files.len);
    for (size_t i = 0; i < p->files.len; i++) {
        put_text(out, p->files.items[i].name);
        buf_add_counted(out, 4, p->files.items[i].content);
        put_number(out, p->files.items[i].private);
    }
    put_strings(out, &p->sockets);
    put_strings(out, &p->devices);
    put_number(out, p->scratch_kib);
    put_strings(out, &p->argv);
    put_strings(out, &p->env);
    put_text(out, p->cwd);
    put_number(out, p->terminals);
    put_number(out, p->traced);
    put_number(out, p->commands_apart);
    put_number(out, p->gateway);
    put_number(out, p->agent);
    put_number(out, p->in_machine);
    put_ports(out, &p->named_ports);
    put_ports(out, &p->host_ports);
    put_strings(out, &p->trust_files);
    put_strings(out, &p->trust_directories);
}

/* Failure is sticky: afterwards every number reads as 0, and so every list as empty. */
struct reader {
    struct arena *arena;
    struct slice rest;
    int failure;
};

static uint32_t get_number(struct reader *r, size_t max)
{
    uint32_t n = 0;

    if (!r->failure && (!slice_take_uint(&r->rest, 4, &n) || n > max))
        r->failure = -EBADMSG;
    return r->failure ? 0 : n;
}

static struct slice get_bytes(struct reader *r)
{
    struct slice bytes = { 0 };

    if (!r->failure && !slice_take_counted(&r->rest, 4, &bytes))
        r->failure = -EBADMSG;
    const char *copy = arena_copy(r->arena, bytes);
    if (!copy)
        r->failure = -ENOMEM;
    return r->failure ? slice_of("") : slice_from(copy, bytes.len);
}

static const char *get_text(struct reader *r)
{
    return (const char *)get_bytes(r).ptr;
}

static const char *get_text_or_null(struct reader *r)
{
    const char *text = get_text(r);

    return *text ? text : NULL;
}

/* Reads a list's length, and makes room for it and one more: a list of strings ends in NULL, for execve. */
static void *get_list(struct reader *r, size_t *len, size_t item_size)
{
    *len = get_number(r, r->rest.len / 4);
    void *items = arena_alloc(r->arena, (*len + 1) * item_size);
    if (!items) {
        r->failure = -ENOMEM;
        *len = 0;
    }
    return items;
}

static void get_strings(struct reader *r, struct strings *list)
{
    list->items = get_list(r, &list->len, sizeof(const char *));
    for (size_t i = 0; i < list->len; i++)
        list->items[i] = get_text(r);
}

static void get_ports(struct reader *r, struct ports *list)
{
    list->items = get_list(r, &list->len, sizeof(uint16_t));
    for (size_t i = 0; i < list->len; i++)
        list->items[i] = (uint16_t)get_number(r, UINT16_MAX);
}

int plan_decode(struct arena *a, struct slice bytes, struct plan *ret, struct error *err)
{
    struct reader r = { a, bytes };

    ret->mounts.items = get_list(&r, &ret->mounts.len, sizeof(struct mount));
    for (size_t i = 0; i < ret->mounts.len; i++) {
        ret->mounts.items[i].kind = get_number(&r, MOUNT_LINK);
        ret->mounts.items[i].writable = get_number(&r, true);
        ret->mounts.items[i].path = get_text(&r);
        ret->mounts.items[i].source = get_text(&r);
        ret->mounts.items[i].layered = get_number(&r, LAYERED_CLONE);
        ret->mounts.items[i].upper = get_text(&r);
        ret->mounts.items[i].work = get_text(&r);
        ret->mounts.items[i].lent = get_number(&r, true);
    }
    ret->covers.items = get_list(&r, &ret->covers.len, sizeof(struct cover));
    for (size_t i = 0; i < ret->covers.len; i++) {
        ret->covers.items[i].kind = get_number(&r, COVER_PIN);
        ret->covers.items[i].path = get_text(&r);
        ret->covers.items[i].source = get_text(&r);
        ret->covers.items[i].copy = get_text_or_null(&r);
    }
    ret->copies = get_text_or_null(&r);
    ret->files.items = get_list(&r, &ret->files.len, sizeof(struct generated));
    for (size_t i = 0; i < ret->files.len; i++) {
        ret->files.items[i].name = get_text(&r);
        ret->files.items[i].content = get_bytes(&r);
        ret->files.items[i].private = get_number(&r, true);
    }
    get_strings(&r, &ret->sockets);
    get_strings(&r, &ret->devices);
    ret->scratch_kib = get_number(&r, UINT32_MAX);
    get_strings(&r, &ret->argv);
    get_strings(&r, &ret->env);
    ret->cwd = get_text(&r);
    ret->terminals = get_number(&r, 7);
    ret->traced = get_number(&r, true);
    ret->commands_apart = get_number(&r, true);
    ret->gateway = get_number(&r, true);
    ret->agent = get_number(&r, true);
    ret->in_machine = get_number(&r, true);
    get_ports(&r, &ret->named_ports);
    get_ports(&r, &ret->host_ports);
    get_strings(&r, &ret->trust_files);
    get_strings(&r, &ret->trust_directories);

    if (r.failure == -ENOMEM)
        return error_nomem(err);
    return r.failure || r.rest.len > 0 ? error_set(err, -EBADMSG, "the plan is malformed") : 0;
}
