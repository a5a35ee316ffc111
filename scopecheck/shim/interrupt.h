/* Has a process checked before Ctrl-C, SIGTERM or their like ends it. */
#pragma once

/* From now on, catches each of those signals while the program leaves it at its default. */
void interrupt_watch(void);

/* For a thread that is about to end the process. Does not return if one of those signals has come:
 * without the shim, the process would be dead by now. */
void interrupt_yield(void);
