/* The launcher stands where its child would have stood. This hides what follows from that. */
#pragma once

#include <sys/types.h>

/* A signal for the launcher is meant for its child, which must not outrun it. There, waits until
 * the launcher has passed on all that it has received. */
void stand_in_await_signals(void);

/* The same if one of its standard streams is closed, as by a harness that has sent such a signal.
 */
void stand_in_await_signals_if_hung_up(void);

/* The launcher's child means the launcher's parent, so the launcher asks for that signal too. */
void stand_in_note_parent_death_signal(int number);

/* What getppid tells a program whose real parent is `parent`. Programs watch for that to change, or
 * to be 1. So once the launcher is an orphan, its child is told who has adopted it. */
pid_t stand_in_parent(pid_t parent);

/* The launcher's child if the launcher is process 1, and otherwise 0. */
pid_t stand_in_first_process(void);

/* A program that would have led its process group knows that group by its own id, but the launcher
 * leads it instead. Returns the real id of `group`. */
pid_t stand_in_real_group(pid_t group);
