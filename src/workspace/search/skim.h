/* skim: finds, ahead of a walk and on several processors, the directories that the walk need not visit.
 *
 * Invariant: a directory is barren only if its name does not pass the sieve, it is unchanged since it was
 *            listed, and all that its listing holds is barren directories. Any failure says "not barren". */
#pragma once

#include "workspace/search/listings.h"

/* What was found of one directory's entries. NULL stands for nothing. */
struct skimmed;

/* `root` is canonical. Nothing else may use the listings meanwhile. */
struct skimmed *skim(const char *root, const struct sieve *sieve, struct listings *listings);
void skim_free(struct skimmed *s);

/* Whether `s` is about the directory as `st` describes it now, and so about its recalled listing. */
bool skim_is_of(const struct skimmed *s, const struct stat *st);

/* By the entry's place in the listing. */
bool skim_is_barren(const struct skimmed *s, size_t entry);
const struct skimmed *skim_inside(const struct skimmed *s, size_t entry);
