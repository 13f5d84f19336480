/* fields_reader: what the readers of the formats share. Private to fields*.c. */
#pragma once

#include "proto/fields.h"

struct fields_reader {
    struct arena *arena;
    struct fields fields;
    struct slice rest; /* of fields.text; it starts after any byte order mark */
};

/* Adds `f`, of which kind, parent, key and quote are set. `spelling` is part of the text. */
MUST_USE int fields_add(struct fields_reader *r, struct field f, struct slice spelling, struct slice value,
                        struct error *err);

/* The name of `key` within `parent`. */
MUST_USE int fields_join(struct fields_reader *r, const char *parent, const char *key, const char **ret,
                         struct error *err);

/* An -EBADMSG that names the line at which r->rest starts. */
MUST_USE int fields_fault(const struct fields_reader *r, const char *problem, struct error *err);

MUST_USE int fields_read_json(struct fields_reader *r, struct error *err);
MUST_USE int fields_read_yaml(struct fields_reader *r, struct error *err);
MUST_USE int fields_read_ini(struct fields_reader *r, struct error *err);
MUST_USE int fields_read_toml(struct fields_reader *r, struct error *err);
MUST_USE int fields_read_env(struct fields_reader *r, struct error *err);
MUST_USE int fields_read_netrc(struct fields_reader *r, struct error *err);
MUST_USE int fields_read_git_logins(struct fields_reader *r, struct error *err);
