#include "cli/usage.h"

struct reader {
    struct arena *arena;
    struct terms terms;
    unsigned depth, form;
    bool opens, after_option;
};

/* "--user|--repo" is two terms. */
static int add_terms(struct reader *r, struct slice words, struct error *err)
{
    for (struct slice word; slice_next_field(&words, '|', &word);) {
        struct term *t = LIST_PUSH(r->arena, &r->terms);
        if (!t || !(t->word = arena_copy(r->arena, word)))
            return error_nomem(err);
        t->form = r->form;
        t->opens = r->opens;
        r->after_option = usage_is_option(t->word);
    }
    r->opens = false;
    return 0;
}

static int read_word(struct reader *r, struct slice word, struct error *err)
{
    unsigned closed = 0;

    for (; slice_skip(&word, "["); r->depth++)
        r->after_option = false;
    for (; word.len > 0 && word.ptr[word.len - 1] == ']' && closed < r->depth; word.len--)
        closed++;
    if (r->depth == 0 && (r->form == 0 || slice_is(word, "|"))) {
        r->form++;
        r->opens = true;
    }

    if (slice_is(word, "|")) {
        r->after_option = false;
    } else if (r->after_option) {
        r->after_option = false;
        if (!(r->terms.items[r->terms.len - 1].value = arena_copy(r->arena, word)))
            return error_nomem(err);
    } else if (add_terms(r, word, err) < 0) {
        return err->code;
    }
    r->after_option &= closed == 0;
    r->depth -= closed;
    return 0;
}

int usage_read(struct arena *a, const char *line, struct terms *ret, struct error *err)
{
    struct reader r = { a };
    struct slice word;

    for (struct slice rest = slice_of(line); slice_next_field(&rest, ' ', &word);)
        if (read_word(&r, word, err) < 0)
            return err->code;
    *ret = r.terms;
    return 0;
}
