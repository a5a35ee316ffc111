/* Names each process of a launched tree that was not checked, with the cause. */
#pragma once

#include "monitor/check.h"

/* For a member that has ended, or will not be heard any more. `exited` is whether it is known to
 * have ended by an exit rather than a signal. */
void unchecked_account_for(struct session *session, struct member *member, bool exited);

/* For a shell that `parent` starts in a sandbox, and whose own id nobody learns. */
void unchecked_account_for_shell(struct session *session, struct member *parent);

/* Learns of the last process that has started a thread and could not say so. */
void unchecked_read_mark(struct session *session);
