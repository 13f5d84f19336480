/* Tells compare.js how we read HTTP/1.1. Standard input has the cases, each after four bytes of length: "q"
 * for requests, "r" for responses or "h" for those to HEAD, and the bytes. Each gets a line of JSON. */
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "h1_talk.h"

void fuzz_fail(const char *file, int line, const char *property)
{
    (void)fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, property);
    abort();
}

/* As Latin-1, which is how Node gives a header. */
static void add_string(const char *before, struct slice text, struct buf *out)
{
    buf_add_text(out, before);
    buf_add_text(out, "\"");
    for (const uint8_t *c = text.ptr; text.len > 0 && c < text.ptr + text.len; c++)
        if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
            buf_printf(out, "\\u%04x", *c);
        else
            buf_add(out, slice_from(c, 1));
    buf_add_text(out, "\"");
}

static void add_fields(const char *name, const struct http_head *h, struct buf *out)
{
    buf_printf(out, ",\"%s\":[", name);
    for (size_t i = 0; i < h->fields.len; i++) {
        add_string(i > 0 ? "," : "", h->fields.items[i].name, out);
        add_string(",", h->fields.items[i].value, out);
    }
    buf_add_text(out, "]");
}

static void add_talk(const struct h1_talk *t, struct slice text, struct buf *out)
{
    add_string("{\"text\":", text, out);
    add_string(",\"fault\":", slice_of(t->fault ? t->fault : ""), out);
    buf_add_text(out, ",\"messages\":[");
    for (size_t i = 0; i < t->messages.len; i++) {
        const struct h1_message *m = &t->messages.items[i];

        buf_printf(out, "%s{\"end\":%zu,\"status\":%u", i > 0 ? "," : "", m->end, m->head.status);
        add_string(",\"method\":", m->head.method, out);
        add_string(",\"host\":", m->head.authority, out);
        add_string(",\"target\":", m->head.target, out);
        add_string(",\"body\":", m->body, out);
        add_fields("headers", &m->head, out);
        add_fields("trailers", &m->trailers, out);
        buf_add_text(out, "}");
    }
    buf_add_text(out, "]}");
}

/* The case as we read it, and what we would send on. */
static void tell(struct slice in)
{
    AUTO(arena) a = arena_new();
    AUTO_BUF written = BUF_INIT(MIB);
    AUTO_BUF line = BUF_INIT(16 * MIB);
    uint8_t kind = take_byte(&in);
    struct slice answers = slice_of(kind == 'q' ? "" : kind == 'h' ? "HEAD" : "GET");
    struct h1_talk t = h1_talk_read(a, answers, cutter_of(in, 0));

    buf_add_text(&line, "[");
    add_talk(&t, in, &line);
    h1_talk_write(&t, answers, &written);
    t = h1_talk_read(a, answers, cutter_of(buf_slice(&written), 0));
    buf_add_text(&line, ",");
    add_talk(&t, buf_slice(&written), &line);
    HOLDS(!line.failure && printf("%s]\n", buf_text(&line)) > 0);
}

int main(void)
{
    AUTO_BUF all = BUF_INIT(256 * MIB);
    struct error err;

    HOLDS(fd_read_all(STDIN_FILENO, &all, &err) == 0);
    for (struct slice rest = buf_slice(&all), one; slice_take_counted(&rest, 4, &one);)
        tell(one);
    return 0;
}
