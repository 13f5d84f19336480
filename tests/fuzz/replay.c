/* Runs every target on its seeds, without libFuzzer, so that any compiler's build checks them. */
#include "../unit/rows.h"

#include <stdlib.h>

#include "base/file.h"
#include "fuzz.h"
#include "targets.h"

/* The build lists the targets, each as EACH(name). */
#define EACH(name) extern const struct target target_##name;
TARGETS
#undef EACH

static const struct row {
    const char *name;
    const struct target *target;
} targets[] = {
#define EACH(name) { #name, &target_##name },
    TARGETS
};

static const char *seeds;
static size_t line_number;

void fuzz_fail(const char *file, int line, const char *property)
{
    fail_msg("seed %zu: %s:%d: does not hold: %s", line_number, file, line, property);
    abort();
}

/* A seed is one line, with \\, \n, \r and \xNN as printf's %b reads them. */
static void unescape(struct slice line, struct buf *out)
{
    struct slice digits;
    char text[3];

    while (line.len > 0) {
        if (slice_skip(&line, "\\x") && slice_take(&line, 2, &digits) &&
            slice_to_text(digits, text, sizeof text))
            buf_add_uint(out, 1, (uint32_t)strtoul(text, NULL, 16));
        else if (slice_skip(&line, "\\n"))
            buf_add_text(out, "\n");
        else if (slice_skip(&line, "\\r"))
            buf_add_text(out, "\r");
        else
            buf_add_uint(out, 1, slice_skip(&line, "\\\\") ? '\\' : take_byte(&line));
    }
}

static void replay(void **state)
{
    const struct target *t = ((const struct row *)*state)->target;
    AUTO(arena) a = arena_new();
    AUTO_BUF file = BUF_INIT(300 * KIB);
    bool seen[UINT8_MAX + 1] = { 0 };
    struct error err;

    if (file_read(AT_FDCWD, arena_printf(a, "%s/%s", seeds, t->name), &file, &err) < 0)
        fail_msg("%s", err.text);
    line_number = 1;
    for (struct slice rest = buf_slice(&file), line; slice_next_field(&rest, '\n', &line); line_number++) {
        AUTO_BUF input = BUF_INIT(MIB);

        unescape(line, &input);
        HOLDS(target_run(t, exactly(a, buf_slice(&input))));
        seen[line.ptr[0]] = true;
    }
    for (const struct part *p = t->parts; p->key; p++)
        if (!seen[(uint8_t)p->key])
            fail_msg("the part '%c' has no seed", p->key);
}

int main(int argc, char **argv)
{
    seeds = argc == 2 ? argv[1] : "tests/fuzz/seeds";
    return RUN_ROWS(targets, replay);
}
