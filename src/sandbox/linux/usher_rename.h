/* usher_rename: the usher's handler for renaming a directory in a review or a clone. */
#pragma once

#include "sandbox/linux/usher.h"

extern const struct usher_handler usher_rename;
