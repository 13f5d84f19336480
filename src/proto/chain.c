#include "proto/chain.h"

#include <sys/types.h>

#include <sha2.h>

#define MEMBER ",\"chain\":\""
#define HEADER "paddock-chain 1\n"

struct chain chain_begin(const char *run_id)
{
    struct chain c = { 0 };

    TEXT_JOIN(c.link, sizeof c.link, run_id);
    return c;
}

static void advance(struct chain *c, struct slice open)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA2_CTX context;

    SHA256Init(&context);
    SHA256Update(&context, (const uint8_t *)c->link, strlen(c->link));
    SHA256Update(&context, open.ptr, open.len);
    SHA256Final(digest, &context);
    for (size_t i = 0; i < CHAIN_LINK_CHARS; i++)
        c->link[i] = "0123456789abcdef"[digest[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    c->link[CHAIN_LINK_CHARS] = '\0';
    c->lines++;
}

void chain_add(struct chain *c, struct slice open, struct buf *out)
{
    advance(c, open);
    buf_add(out, open);
    buf_add_text(out, MEMBER);
    buf_add_text(out, c->link);
    buf_add_text(out, "\"}\n");
}

bool chain_follow(struct chain *c, struct slice line)
{
    size_t tail = strlen(MEMBER) + CHAIN_LINK_CHARS + strlen("\"}");
    struct chain next = *c;
    struct slice open;

    if (line.len < tail || !slice_take(&line, line.len - tail, &open))
        return false;
    advance(&next, open);
    if (!slice_skip(&line, MEMBER) || !slice_skip(&line, next.link) || !slice_is(line, "\"}"))
        return false;
    *c = next;
    return true;
}

void chain_encode(const struct chain *c, struct buf *out)
{
    buf_printf(out, HEADER "%020ju %-*s\n", (uintmax_t)c->lines, CHAIN_LINK_CHARS, c->link);
}

bool chain_decode(struct slice text, struct chain *ret)
{
    struct slice lines;

    return slice_skip(&text, HEADER) && slice_cut(&text, ' ', &lines) && slice_to_u64(lines, &ret->lines) &&
           slice_to_text(slice_trim(text), ret->link, sizeof ret->link);
}
