/* escape: keeps other people's text as text, wherever it is going. */
#pragma once

#include "base/buf.h"

/* For a terminal or a log. Control characters (newline too), characters that change the direction of
 * writing, and bytes that are not UTF-8 become \xNN or \uNNNN. The result is valid UTF-8. */
void escape_display(struct buf *out, struct slice text);

/* One YAML scalar, quoted only where it has to be. */
void escape_yaml(struct buf *out, const char *text);
void escape_yaml_quoted(struct buf *out, const char *text);

/* One shell word, quoted only where it has to be. For showing a command, not for running one. */
void escape_shell(struct buf *out, const char *text);
