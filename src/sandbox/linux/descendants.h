/* descendants: ends all that a command has started. */
#pragma once

/* For a subreaper. Orphans fall to it, so this reaches them whatever session they have moved to. */
void kill_descendants(void);
