/* Without a launcher, whether a process is the first of its tree to have the shim. The exit status
 * and the names of the reports are the first one's.
 *
 * A process learns that from its ancestors' mappings. Another user, a new namespace or a root
 * without /proc hides those, so a program that starts there is told through its environment. */
#pragma once

#include <stdbool.h>

/* Call it before the added variables are hidden. */
void lineage_init(char *const *environment);

/* Call it before a system call that may hide the ancestors. */
void lineage_note_sandbox(void);

/* Whether an ancestor of this process has the shim. */
bool is_preloaded_descendant(void);

/* Has the first process fail, if this is a descendant: its own status may not say that it was not
 * checked. The shim does this itself, since there may be no analyser. */
void lineage_tell_unchecked(void);

/* Whether a program that starts now, in this process or in a child, is a descendant and may be
 * unable to see that. */
bool lineage_must_tell(bool in_child);
