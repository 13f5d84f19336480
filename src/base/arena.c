#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/shortage.h"

/* The fuzzers are built with 0: in a block of its own, an allocation's overrun is one that ASan can see. */
#ifndef ARENA_BLOCK_BYTES
#define ARENA_BLOCK_BYTES (32 * 1024)
#endif

enum { BLOCK_BYTES = ARENA_BLOCK_BYTES, FIRST_ITEMS = 8 };

struct block {
    struct block *next;
    size_t used, size;
    alignas(max_align_t) uint8_t bytes[];
};

struct arena {
    struct block *blocks;
};

struct arena *arena_new(void)
{
    struct arena *a = calloc(1, sizeof *a);

    if (!a)
        shortage_note_memory();
    return a;
}

void arena_free(struct arena *a)
{
    while (a && a->blocks) {
        struct block *b = a->blocks;
        a->blocks = b->next;
        explicit_bzero(b->bytes, b->used);
        free(b);
    }
    free(a);
}

void *arena_alloc(struct arena *a, size_t size)
{
    struct block *b = a->blocks;
    size_t start = b ? (b->used + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1) : 0;

    if (size > SIZE_MAX / 2)
        return NULL;
    if (!b || start + size > b->size) {
        size_t bytes = size > BLOCK_BYTES ? size : BLOCK_BYTES;
        b = malloc(sizeof *b + bytes);
        if (!b) {
            shortage_note_memory();
            return NULL;
        }
        *b = (struct block){ .next = a->blocks, .size = bytes };
        a->blocks = b;
        start = 0;
    }
    b->used = start + size;
    return memset(b->bytes + start, 0, size);
}

char *arena_copy(struct arena *a, struct slice bytes)
{
    char *copy = arena_alloc(a, bytes.len + 1);

    if (copy && bytes.len > 0)
        memcpy(copy, bytes.ptr, bytes.len);
    return copy;
}

char *arena_printf(struct arena *a, const char *fmt, ...)
{
    char brief[256];
    va_list ap;

    va_start(ap, fmt);
    int n = vsnprintf(brief, sizeof brief, fmt, ap);
    va_end(ap);
    bool fits = n >= 0 && (size_t)n < sizeof brief;
    char *text = n < 0 ? NULL : arena_alloc(a, (size_t)n + 1);
    if (text && fits)
        memcpy(text, brief, (size_t)n);
    explicit_bzero(brief, sizeof brief);
    if (!text || fits)
        return text;
    va_start(ap, fmt);
    (void)vsnprintf(text, (size_t)n + 1, fmt, ap);
    va_end(ap);
    return text;
}

void *arena_push(struct arena *a, void *items_ptr, size_t *len, size_t item_size)
{
    uint8_t *items;

    memcpy(&items, items_ptr, sizeof items);

    /* The capacity is not stored: it is the next power of two. */
    if (*len == 0 || (*len >= FIRST_ITEMS && (*len & (*len - 1)) == 0)) {
        size_t bytes;
        if (__builtin_mul_overflow(*len > 0 ? *len : FIRST_ITEMS / 2, 2 * item_size, &bytes))
            return NULL;
        uint8_t *grown = arena_alloc(a, bytes);
        if (!grown)
            return NULL;
        if (*len > 0)
            memcpy(grown, items, *len * item_size);
        items = grown;
        memcpy(items_ptr, &items, sizeof items);
    }
    return memset(items + (*len)++ * item_size, 0, item_size);
}

int strings_add(struct arena *a, struct strings *list, const char *text, struct error *err)
{
    const char **slot = text ? LIST_PUSH(a, list) : NULL;

    if (!slot)
        return error_nomem(err);
    *slot = text;
    return 0;
}

bool strings_have(const struct strings *list, const char *text)
{
    for (size_t i = 0; i < list->len; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

int strings_order(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
