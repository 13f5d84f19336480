/* fields: finds the values in a configuration file, so that one can be read, or replaced with all else kept
 * byte for byte. No I/O.
 *
 * Trust:     the text may be hostile, and may hold secrets: no error quotes it.
 * Invariant: fields are in the order of the text, and do not overlap. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

enum {
    FIELDS_BYTES_MAX = 4 * 1024 * 1024,
    FIELDS_MAX = 100000,
    FIELDS_DEPTH_MAX = 64,
    FIELD_NAME_MAX = 1024
};

enum fields_format {               /* a field's name is: */
                     FIELDS_JSON,  /* its keys and indexes from the top, joined with dots: tokens.access,
                                      users.0.key */
                     FIELDS_YAML,  /* the same */
                     FIELDS_INI,   /* SECTION.KEY, or KEY before the first section. Also npmrc and simple TOML
                                    */
                     FIELDS_ENV,   /* the variable */
                     FIELDS_NETRC, /* MACHINE.login, MACHINE.password, MACHINE.account; or default.login and
                                      so on */
                     FIELDS_GIT_LOGINS, /* HOST[:PORT].username and HOST[:PORT].password, from git's
                                           credential store */
                     FIELDS_TOML,       /* as in JSON */
                     FIELDS_FORMATS
};

struct field {
    enum field_kind {
        FIELD_VALUE,
        FIELD_DISABLED, /* ENV, INI: an assignment in a comment */
        FIELD_STRAY,    /* not in JSON: other text, such as a comment. Its key and name are empty */
    } kind;
    const char *name;
    const char *parent, *key; /* the name in two parts; `parent` may be empty */
    const char *value;        /* without quotes and escapes */
    size_t start, end;        /* of its spelling in the text, quotes included */
    char quote;               /* or 0 */
    const char *replacement;  /* yours to set, for fields_write */
};

struct fields {
    enum fields_format format;
    struct slice text; /* borrowed */
    LIST(struct field) all;
};

/* Values are copied into `a`. -EBADMSG: malformed; the text names the line. -EMSGSIZE: over a limit. */
MUST_USE int fields_parse(struct arena *a, enum fields_format format, struct slice text, struct fields *ret,
                          struct error *err);

/* The last FIELD_VALUE of that name, since that is the one that counts. NULL if there is none. */
struct field *fields_find(const struct fields *f, const char *name);

/* Appends the text, with each replacement spelt so that it is read back as it was given.
 * -EINVAL: the format has no spelling for one. */
MUST_USE int fields_write(const struct fields *f, struct buf *out, struct error *err);

/* "json", "yaml", "ini", "toml", "env", "netrc" or "git-credentials". */
MUST_USE bool fields_format_named(const char *name, enum fields_format *ret);

/* Goes by the file's name, and failing that by how the text begins. */
enum fields_format fields_format_of(const char *path, struct slice text);
