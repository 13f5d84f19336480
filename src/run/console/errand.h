/* errand: work on the host that the supervisor must not wait for, such as starting a browser.
 *
 * It runs in a copy of the supervisor that has no terminal, and no descriptor but the one it is given.
 * Nobody waits for it or reaps it, so the work must end by itself, and the caller must limit its rate. */
#pragma once

#include "base/error.h"

/* Calls work(argument, fd) there. `fd` may be -1, and stays the caller's. */
MUST_USE int errand_start(void (*work)(const void *argument, int fd), const void *argument, int fd,
                          struct error *err);
