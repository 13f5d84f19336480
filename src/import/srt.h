/* srt: the parts of sandbox-runtime's settings that Claude Code's `sandbox` block has too. */
#pragma once

#include "import/translation.h"

struct srt_source {
    const char *base;  /* what a relative path starts at, with its slash; "" for the workspace */
    bool is_a_project; /* it may not mask credentials, or switch the file sandbox off */
};

/* Reads `network`, `filesystem` and `credentials`. */
void srt_read_sections(struct translation *t, const struct node *map, const struct srt_source *source);

/* One item of allowedDomains. */
void srt_allow_domain(struct translation *t, const struct node *from, const char *domain);

/* Its other keys. */
extern const struct lost_keys srt_lost_keys[];
