/* stamps: the tree's stamp, for the rules that say `unchanged`. Taking one is slow, so only aides do. */
#pragma once

#include "run/setting.h"
#include "workspace/stamp.h"

struct run;

/* The workspace as the run's sandbox sees it. The caller closes ret->root. */
MUST_USE int stamps_view(const struct run *r, struct tree_view *ret, struct error *err);

/* For a command that has no run: s->net.history judges by the host's tree. */
void stamps_use_host(struct setting *s);
