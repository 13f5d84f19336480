/* openshell: what its two files share. */
#pragma once

#include "import/translation.h"

/* What an inspected endpoint lets through, or stops. */
struct requests {
    struct strings routes;  /* as in `requests` */
    struct strings clauses; /* as YAML: "graphql: {...}" and the like */
};

/* Its globs have been documented in two ways, so an allow is read narrowly, and a denial widely. */
void openshell_allowed(struct translation *t, const struct node *endpoint, struct requests *ret);
void openshell_denied(struct translation *t, const struct node *endpoint, struct requests *ret);

/* A path of paddock's that matches all that the glob might. */
const char *openshell_wide_path(struct translation *t, const char *glob);
