/* certificates: the files that make programs inside trust the run's authority, and the user's own roots.
 *
 * The authority is made while the sandbox is, so the plan only names these files. The back end creates
 * them empty, and the supervisor fills them before the command starts. */
#pragma once

#include "proto/anchors.h"

struct trust_file {
    enum trust_format {
        TRUST_BUNDLE,    /* PEM: `original`, the added roots and the authority */
        TRUST_ADDED,     /* PEM: the added roots and the authority */
        TRUST_AUTHORITY, /* PEM: the authority */
        TRUST_JAVA,      /* a Java key store: `original`, the added roots and the authority */
        TRUST_CHROMIUM,  /* a managed policy: the added roots and the authority */
    } format;
    const char *name;     /* relative to INSIDE_TRUST */
    const char *original; /* the host's file that it stands in for, or NULL */
};

struct certificates {
    bool authority;         /* whether anything is inspected, so that the run needs one */
    struct anchors anchors; /* for the gateway */
    struct slice added; /* PEM: network.ca, and what the user's variables name beyond the system's roots */
    LIST(struct trust_file) files;
    const char *passed_over; /* NULL, or why one of the user's variables was not followed */
};
