/* carried: one file on its way in, and the steps of carry.h. Private to this folder. */
#pragma once

#include <jansson.h>

#include "policy/agent.h"
#include "policy/secret.h"
#include "proto/fields.h"
#include "run/carry/carry.h"

enum { CARRIED_BYTES_MAX = 64 * 1024 * 1024 };

/* What the settings say of one field, beyond its value. */
struct remark {
    struct strings hosts; /* of the server that it is kept for */
    bool is_plain;        /* whatever it looks like: it names a variable, or is a base URL */
};

struct carried {
    const char *path;                 /* inside, as ~/PATH */
    const struct agent_settings *how; /* NULL for instructions */
    struct origin origin;
    struct fields fields;   /* instructions have only the text. That is empty if the host has no such file */
    struct remark *remarks; /* one for each field */
    struct slice recorded;  /* placeholders.c: the record as it was */
    struct strings to_record;
    bool is_json;
    bool is_trusted; /* no workload could have written it */
    bool is_login;   /* the file of a bound login, which makes the copy itself */
};

struct carrying {
    struct setting *setting;
    struct strings own_hosts; /* those that endpoints have added to secrets */
    struct strings bound;     /* the secrets that the settings hold a value for */
};

MUST_USE int carry_endpoints(struct carrying *c, struct error *err);
MUST_USE int carry_find_secrets(struct setting *s, struct error *err);
MUST_USE int carry_mask(struct carrying *c, struct error *err);
MUST_USE int carry_allow_bound(const struct carrying *c, struct error *err);

/* read.c: NULL if it is not JSON, and then *ret_line says where. */
json_t *carry_parse_json(struct slice text, int *ret_line);
void carry_dump_json(const json_t *value, struct buf *out);

/* optional.c: adds `item` to the list under `key`, which is made if need be. The map's parts may be shared.
 */
MUST_USE int carry_node_add(struct arena *a, struct node *map, const char *key, const char *item,
                            struct error *err);

/* The entry of an optional secret from the environment, as yet without hosts. */
MUST_USE int carry_node_secret(struct arena *a, const char *name, struct origin origin, struct node *ret,
                               struct error *err);

/* mask.c: whether the field's name says that it holds a credential. */
bool carry_is_credential(const struct fields *all, const struct field *f);

/* The variable in "${NAME}", "$NAME" or "{env:NAME}", perhaps after a scheme. False if it is no such thing.
 */
bool carry_reference(const char *value, struct slice *ret);

/* The field's name, if it is a header in which the gateway would not look by itself. Otherwise NULL. */
const char *carry_unusual_header(const struct field *f);

/* placeholders.c: like mask_value, but the same as in the last run. Then, to keep them for the next. */
MUST_USE int carry_placeholder(struct setting *s, struct carried *file, struct binding how,
                               struct slice value, const char **ret, struct error *err);
MUST_USE int carry_record_placeholders(const struct setting *s, const struct carried *file,
                                       struct error *err);

/* Where paddock's state keeps the file's base, with a suffix; NULL without memory. And how to write there. */
const char *carry_base_path(const struct setting *s, const struct carried *file, const char *suffix);
MUST_USE int carry_save(struct arena *a, const char *path, struct slice bytes, struct error *err);

/* mask.c: appends the masked text. */
MUST_USE int carry_render(const struct carried *file, const struct bindings *b, struct buf *out,
                          struct error *err);
