/* arena: memory for things that live and die together, such as a policy or a plan.
 *
 * Every allocation is zeroed, and returns NULL when memory runs out. */
#pragma once

#include "base/cleanup.h"
#include "base/slice.h"

struct arena;

MUST_USE struct arena *arena_new(void);

/* Wipes and frees all that was allocated from it. Accepts NULL. */
void arena_free(struct arena *a);
DEFINE_AUTO(arena, arena_free)

MUST_USE void *arena_alloc(struct arena *a, size_t size);

/* A NUL-terminated copy. */
MUST_USE char *arena_copy(struct arena *a, struct slice bytes);
MUST_USE PRINTF(2, 3) char *arena_printf(struct arena *a, const char *fmt, ...);

/* A growable array. A zeroed one is empty. */
#define LIST(type)                                                                                           \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t len;                                                                                          \
    }

/* Appends a zeroed item to a LIST and returns it, or NULL. Earlier items may move. */
#define LIST_PUSH(a, list)                                                                                   \
    ((__typeof__((list)->items))arena_push((a), &(list)->items, &(list)->len,                                \
                                           sizeof(__typeof__(*(list)->items))))
MUST_USE void *arena_push(struct arena *a, void *items_ptr, size_t *len, size_t item_size);

struct strings {
    const char **items;
    size_t len;
};

/* Appends `text` without copying it. NULL, as a failed allocation returns, gives -ENOMEM. */
MUST_USE int strings_add(struct arena *a, struct strings *list, const char *text, struct error *err);
bool strings_have(const struct strings *list, const char *text);

/* For qsort and bsearch over the items, byte by byte. */
int strings_order(const void *a, const void *b);
