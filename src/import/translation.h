/* translation: what the readers of the formats share. Private to src/import.
 *
 * Invariant: failure is sticky, as a buffer's is. A reader goes on with empty values, and nothing that it
 *            makes after a failure is used. A NULL node stands for a key that is not there. */
#pragma once

#include "import/import.h"
#include "policy/policy.h"

enum remark_kind {
    LOSS_DROPPED,    /* it allowed something, or was no matter for a sandbox */
    LOSS_NARROWED,   /* less is allowed than it said */
    LOSS_UNKNOWN,    /* a key that the format is not known to have */
    LOSS_UNENFORCED, /* a restriction of a kind that paddock does not have */
    REMARK_NOTE,     /* no loss */
};

struct remark {
    enum remark_kind kind;
    unsigned line; /* or 0 */
    const char *text;
};

enum access {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_NO_WRITE,
    ACCESS_NO_READ,
    ACCESS_NONE,
};

enum path_flags {
    PATH_GLOB = 1,      /* the format has wildcards */
    PATH_REOPENS = 2,   /* a grant that holds within a denial; a denial that lets it */
    PATH_READ_ONLY = 4, /* a grant to read that holds within one to write */
};

struct path_rule {
    enum access access;
    unsigned flags;
    const char *text; /* starts with ".", "~" or "/" */
    const char *absolute;
    const struct node *from;
};

struct translation {
    struct arena *arena;
    const struct import_request *request;
    struct error failure;
    struct strings items[KEYS]; /* as YAML; a map's are "NAME: VALUE" */
    LIST(struct remark) remarks;
    LIST(struct path_rule) paths;
    bool reads_all;      /* the original may read whatever it does not deny */
    bool is_contained;   /* its paths are a container's */
    bool has_no_network; /* whatever else it says */
    bool asks;           /* about hosts that it does not list */
};

/* translation.c: reading. Each fails the import if the value has another shape. */
const struct node *get_node(const struct node *map, const char *key); /* NULL also if it is null */
const struct node *get_map(struct translation *t, const struct node *map, const char *key);
const char *get_text(struct translation *t, const struct node *map, const char *key); /* or NULL */
bool get_flag(struct translation *t, const struct node *map, const char *key, bool otherwise);
const char *text_of(struct translation *t, const struct node *n);

/* One of the space-separated `choices`. If the key is not there, the first. */
const char *get_choice(struct translation *t, const struct node *map, const char *key, const char *choices);

/* The items of a list, of which one value counts as one; the pairs of a map. */
#define EACH_ITEM(item, n)                                                                                   \
    for (const struct node *item##_all = (n), *(item) = NULL; ((item) = next_item(item##_all, item, false));)
#define EACH_PAIR(item, n)                                                                                   \
    for (const struct node *item##_all = (n), *(item) = NULL; ((item) = next_item(item##_all, item, true));)
const struct node *next_item(const struct node *n, const struct node *previous, bool pairs);

/* Keys that are not translated. A table of them ends in a row with no keys. */
struct lost_keys {
    const char *keys; /* separated by spaces; "*" for all the rest */
    enum remark_kind kind;
    const char *why;
};

/* Lists every key of the map but the `translated` ones. A lost key that is false or empty loses nothing.
 * Returns whether none was unknown. */
bool account_for(struct translation *t, const struct node *map, const char *translated,
                 const struct lost_keys *lost);

/* translation.c: writing. A remark or a failure names its node by its key, or else by its text. */
PRINTF(2, 3) const char *make_text(struct translation *t, const char *fmt, ...);
const char *as_yaml(struct translation *t, const char *text);
const char *as_yaml_list(struct translation *t, const struct strings *texts);
void add_text(struct translation *t, struct strings *list, const char *text);
void out_of_memory(struct translation *t);
PRINTF(4, 5)
void remark(struct translation *t, const struct node *n, enum remark_kind kind, const char *fmt, ...);
PRINTF(3, 4) void give_up(struct translation *t, const struct node *n, const char *fmt, ...);

/* Adds an item, if the loader takes it. If not, one that grants is dropped, and any other fails the import.
 */
bool put_item(struct translation *t, const struct node *from, enum key key, const char *yaml);
void put_variable(struct translation *t, const struct node *from, const char *name, const char *value);

/* files.c. `from` is NULL for what the format implies. */
void files_add(struct translation *t, const struct node *from, enum access access, const char *path,
               unsigned flags);
void files_add_each(struct translation *t, const struct node *list, enum access access, unsigned flags);
void files_add_socket(struct translation *t, const struct node *from, const char *path);

/* Guards the space-separated patterns, if the workspace has been made writable. */
void files_guard(struct translation *t, const char *patterns);

/* Turns t->paths into grants, hides and guards. */
void files_settle(struct translation *t);

/* hosts.c */
enum host_flags {
    HOST_APEX = 1,     /* "*.name" also matches the name itself */
    HOST_LOOPBACK = 2, /* localhost means the host's */
    HOST_READ_ONLY = 4,
};

/* HOST[:PORT], where no port means all, and "**.name" includes the name. `key` is KEY_ALLOW or KEY_DENY. */
void hosts_add(struct translation *t, const struct node *from, enum key key, const char *text,
               unsigned flags);
void hosts_add_each(struct translation *t, const struct node *list, enum key key, unsigned flags);

/* Adds `range` less the ranges in the list `except`. `ports` is as in a rule. */
void hosts_add_range(struct translation *t, const struct node *from, enum key key, struct cidr range,
                     const struct node *except, const char *ports);

/* The least pattern of paddock's that matches all that `text` might. */
const char *hosts_widen(struct translation *t, const char *text);

void hosts_open(struct translation *t);
void hosts_close(struct translation *t, const struct node *from, const char *because);

/* A proxy may filter, so what went through it still does, or else nowhere. */
void hosts_use_proxy(struct translation *t, const struct node *from, const char *url);

/* The formats. */
void read_srt(struct translation *t, const struct node *root);
void read_claude(struct translation *t, const struct node *root);
void read_codex(struct translation *t, const struct node *root);
void read_cursor(struct translation *t, const struct node *root);
void read_mxc(struct translation *t, const struct node *root);
void read_openshell(struct translation *t, const struct node *root);
