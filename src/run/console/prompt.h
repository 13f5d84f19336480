/* prompt: puts waiting questions to the user, on the run's own terminal.
 *
 * The workload's output stops while a question is open. But the terminal may still owe it replies, and the
 * user may have typed ahead. So the prompt asks the terminal for the cursor's position at several random
 * places: replies come in order, so whatever precedes those was provoked or typed earlier. Then it waits for
 * a moment without keys. Only then does a word and Enter answer.
 *
 * The keyboard's modes are never changed: vt_keys reads every encoding.
 *
 * Trust:     the workload has set the terminal's modes and colours, and provokes its replies.
 * Invariant: only keys that were pressed after the question was on the screen answer it. */
#pragma once

#include <sys/ioctl.h>

#include "run/console/asking.h"
#include "run/console/terminal.h"

enum { PROMPT_PROBES = 6 };

struct prompt {
    struct terminal *terminal;
    struct asking *asking;
    bool attends;
    bool mute; /* it closed because the terminal did not answer the probes; clear it */

    /* While it is open. */
    uint32_t id;
    enum { PROMPT_PROBING, PROMPT_SETTLING, PROMPT_LISTENING } phase;
    struct winsize size;
    uint32_t probes[PROMPT_PROBES], replies[PROMPT_PROBES]; /* row << 16 | column */
    int64_t due;                                            /* when the phase ends by itself */
    int64_t heard_at;
    bool leaving; /* once the probes are back, so that the command does not get them */
    char word[12];
};

/* Call it in every turn of the loop, before terminal_watch. Returns the longest wait, or -1. */
int prompt_turn(struct prompt *p);
