/* route: an item of `requests`: METHOD[|METHOD...] PATH[?QUERY]. No I/O.
 *
 * Invariant: an allow rule matches only if it does however a server reads the request, and a deny rule if
 *            it does in any reading. */
#pragma once

#include "policy/request/reading.h"

struct route {
    const char *text;
    struct slice methods;
    struct decoded_path path;
    bool has_query;
    struct parameters query; /* the values are globs */
    bool allows_other_parameters;
};

/* Both give -EINVAL, with the cure in the text. */
MUST_USE int route_parse(struct arena *a, const char *text, struct route *ret, struct error *err);
MUST_USE int route_parse_path(struct arena *a, struct slice text, struct decoded_path *ret,
                              struct error *err);

bool route_allows(const struct route *route, const struct reading *r);
bool route_denies(const struct route *route, const struct reading *r);

/* True only if `wide` allows, or denies, every request that `route` does. */
bool route_covers(const struct route *wide, const struct route *route, bool deny);

/* As route_allows and route_denies, for a path alone. */
bool route_path_allows(const struct decoded_path *glob, const struct reading *r);
bool route_path_denies(const struct decoded_path *glob, const struct reading *r);

/* "this request", or what is special about it. */
void route_describe(const struct reading *r, struct buf *out);

/* Append the narrowest item that allows the request with any query; and its path alone. */
void route_suggest(const struct reading *r, struct buf *out);
void route_suggest_path(const struct reading *r, struct buf *out);
