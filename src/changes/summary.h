/* summary: a selection of changes at a glance, with whatever can run later first. */
#pragma once

#include "changes/selection.h"

/* Whether the item is listed by itself and has a patch, rather than being counted with its group. */
bool summary_shows(const struct item *item);

MUST_USE int summary_write(const struct selection *s, bool colour, struct buf *out, struct error *err);

/* One JSON object, with every item. */
MUST_USE int summary_write_json(const struct selection *s, struct buf *out, struct error *err);
