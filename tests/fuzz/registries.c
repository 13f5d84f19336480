/* The package managers' configuration, from which registries and their tokens are taken.
 *
 * The input is files, which "|" separates. The first line of each is the end of its path. */
#include <stdlib.h>

#include "fuzz.h"
#include "proto/xml.h"
#include "run/packages/registries.h"
#include "run/packages/survey.h"
#include "stand_ins.h"

#define NOWHERE "/dev/null" /* nothing can lie beneath it */

static struct slice files;

STAND_IN(int, survey_read_text, (struct setting * s, const char *path, struct buf *out, struct error *err))
{
    for (struct slice rest = files, file; slice_next_field(&rest, '|', &file);) {
        const char *name = take_line(s->arena, &file);

        if (*name && text_ends(path, name)) {
            buf_add(out, file);
            break;
        }
    }
    return buf_check(out, err);
}

STAND_IN(int, survey_read,
         (struct setting * s, const char *path, enum fields_format format, struct fields *ret,
          struct error *err))
{
    AUTO_BUF text = BUF_INIT(MIB);

    *ret = (struct fields){ format };
    HOLDS(survey_read_text(s, path, &text, err) == 0);
    (void)accepted(fields_parse(s->arena, format, exactly(s->arena, buf_slice(&text)), ret, err), err);
    return 0;
}

/* What is written for the managers inside can be read. */
static void check_pointer(struct arena *a, const struct pointer *p)
{
    struct element root;
    struct fields all;
    struct error err;

    if (p->file && text_ends(p->file, ".xml"))
        HOLDS(xml_parse(a, slice_of(p->text), &root, &err) == 0);
    if (p->file && text_ends(p->file, ".toml"))
        HOLDS(fields_parse(a, FIELDS_TOML, slice_of(p->text), &all, &err) == 0);
}

static void survey(struct arena *a, struct slice in)
{
    static char token[] = "TOKEN=from-the-environment", *environment[] = { token, NULL };
    struct bindings bindings = { a };
    struct setting s = { a,
                         { NOWHERE "/home", NOWHERE "/home", NOWHERE "/home/.config" },
                         { .root = NOWHERE },
                         .bindings = &bindings };
    char **real = environ;
    struct error err;

    /* With `open`, no manager is asked for its default. */
    HOLDS(policy_defaults(a, &s.policy, &err) == 0);
    HOLDS(policy_add(&s.policy, KEY_PRESET, (struct entry){ .text = "open" }, &err) == 0);
    files = in;
    environ = environment;
    int status = registries_add(&s, &err);
    environ = real;
    if (!accepted(status, &err))
        return;

    /* A registry is one host, and a token goes to no wildcard. */
    for (size_t i = 0; i < s.policy.keys[KEY_ALLOW].len; i++)
        HOLDS(!strpbrk(s.policy.keys[KEY_ALLOW].items[i].text, "*/"));
    for (size_t i = 0; i < bindings.all.len; i++)
        for (size_t k = 0; k < bindings.all.items[i].hosts.len; k++)
            HOLDS(!strpbrk(bindings.all.items[i].hosts.items[k].text, "*/"));
    for (size_t i = 0; i < s.pointers.len; i++)
        check_pointer(a, &s.pointers.items[i]);
}

TARGET(registries, { 'f', survey });
