#include "learn/needs.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/path.h"
#include "run/json.h"

enum { NEEDS_MAX = 20000 };

void tally_add(struct tally *sum, const struct tally *more)
{
    sum->count += more->count;
    for (size_t m = 0; m < COUNT(more->programs) && more->programs[m]; m++) {
        size_t i = 0;
        while (i < COUNT(sum->programs) && sum->programs[i] && !text_is(sum->programs[i], more->programs[m]))
            i++;
        if (i < COUNT(sum->programs))
            sum->programs[i] = more->programs[m];
    }
}

static const char *member(const json_t *line, const char *name)
{
    const char *text = json_string_value(json_object_get(line, name));

    return text ? text : "";
}

static const char *kept(struct needs *n, const json_t *line, const char *name)
{
    return arena_copy(n->arena, slice_of(member(line, name)));
}

/* One URL can lack several things, such as two refs of a repository. */
static void make_key(const char *kind, const json_t *line, struct buf *out)
{
    bool is_network = text_among(kind, "connect request");

    buf_printf(out, "%s\n%s\n%s", kind, member(line, "target"), is_network ? member(line, "cure") : "");
}

static struct need *find(const struct needs *n, const struct buf *key)
{
    const json_t *place = json_object_get(n->index, buf_text(key));

    return place ? &n->all.items[json_integer_value(place)] : NULL;
}

static int add_denial(struct needs *n, const json_t *line, struct error *err)
{
    AUTO_BUF key = BUF_INIT(MIB);

    make_key(member(line, "kind"), line, &key);
    if (buf_check(&key, err) < 0)
        return err->code;

    struct need *need = find(n, &key);
    if (!need && n->all.len == NEEDS_MAX) {
        n->incomplete = true;
        return 0;
    }
    if (!need) {
        if (json_object_set_new(n->index, buf_text(&key), json_integer((json_int_t)n->all.len)) < 0 ||
            !(need = LIST_PUSH(n->arena, &n->all)))
            return error_nomem(err);
        *need = (struct need){ kept(n, line, "kind"), kept(n, line, "target"), kept(n, line, "address"),
                               kept(n, line, "reason"), kept(n, line, "cure") };
        if (!need->kind || !need->target || !need->address || !need->reason || !need->cure)
            return error_nomem(err);
    }

    /* The name is copied only if it turns out to be new. */
    const char *program = member(line, "program");
    struct tally before = need->tally;
    tally_add(&need->tally, &(struct tally){ 1, { *program ? program : NULL } });
    for (size_t i = 0; i < COUNT(before.programs); i++)
        if (need->tally.programs[i] == program)
            need->tally.programs[i] = before.programs[i] ? before.programs[i] : kept(n, line, "program");
    return 0;
}

/* A traced file is logged once, and counted at the end. */
static void add_repeats(struct needs *n, const json_t *line)
{
    json_int_t count = json_integer_value(json_object_get(line, "count"));
    AUTO_BUF key = BUF_INIT(MIB);

    make_key(member(line, "of"), line, &key);
    struct need *need = find(n, &key);
    if (need && count > 1)
        need->tally.count += (unsigned long)count - 1;
}

static int read_line(struct needs *n, const char *text, struct error *err)
{
    json_auto_t *line = json_loads(text, 0, NULL);

    if (text_is(member(line, "kind"), "repeats"))
        add_repeats(n, line);
    n->incomplete |= text_among(member(line, "kind"), "flood trace");
    if (text_is(member(line, "verdict"), "deny") || json_is_true(json_object_get(line, "audit")))
        return add_denial(n, line, err);
    return 0;
}

int needs_read(struct needs *n, const char *run_dir, struct error *err)
{
    const char *path = path_join(n->arena, run_dir, "log.jsonl");
    char *text = NULL;
    size_t size = 0;
    int r = 0;

    if (!path || (!n->index && !(n->index = json_object())))
        return error_nomem(err);

    FILE *log = fopen(path, "re");
    while (log && r == 0 && getline(&text, &size, log) > 0)
        r = read_line(n, text, err);
    if (r == 0 && (!log || !feof(log)))
        r = error_sys(err, "cannot read %s", path);
    free(text);
    if (log)
        (void)fclose(log);
    return r;
}

void needs_close(struct needs *n)
{
    json_decref(MOVE(n->index));
}
