/* vt_strings: which of a terminal's string sequences are harmless. Private to vt_filter. No I/O. */
#pragma once

#include "base/slice.h"

enum vt_verdict { VT_UNDECIDED, VT_PASS, VT_READS_CLIPBOARD, VT_REACHES_HOST };

/* Whether an OSC of this number must be judged; and whether more digits could make it one that must. */
bool vt_osc_is_suspect(uint32_t number);
bool vt_osc_may_become_suspect(uint32_t number);

/* `head` is printable ASCII: all that has followed "NUMBER;", or kitty's "G". It is offered again with each
 * byte until there is a verdict, which there always is once it has `ended`. */
enum vt_verdict vt_judge_osc(uint32_t number, struct slice head, bool ended);
enum vt_verdict vt_judge_graphics(struct slice head, bool ended);
