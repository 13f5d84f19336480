/* digest: SHA-256 as text, for naming things whose content or path an attacker may choose. */
#pragma once

#include "base/slice.h"

struct digest {
    char hex[65];
};

struct digest digest_of(struct slice bytes);
