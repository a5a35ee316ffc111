/* A small process in the launcher's process group, for what the launcher cannot do.
 *
 * A signal does not say whether it was sent to the launcher alone or to its whole group, which the
 * program is in too. Nobody knows the witness's id, so whatever reaches it went to the group.
 *
 * And the launcher cannot forward SIGKILL or SIGSTOP. If it dies, the witness kills the program,
 * and while it is stopped, so is the program. */
#pragma once

#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

struct witness;

/* Call it after inbox_open. NULL, which the others accept, if it could not be started. */
struct witness *witness_start(pid_t program);

/* Once the program has made a process group, its caller knows that group by our id. So we and the
 * witness make one too, and start a deputy. Does nothing before then, or a second time. */
void witness_follow_group(struct witness *witness);

/* Whether it is the witness or the deputy. */
bool witness_is_companion(const struct witness *witness, pid_t pid);

/* While we are stopped only because the program is, the witness instead continues us if the program
 * goes on or ends. Returns whether it has heard. */
bool witness_wake_with_program(struct witness *witness, bool wake);

/* Ends the witness, and leaves the program alone. */
void witness_dismiss(struct witness *witness);

/* Whether a signal that we have just received went to the whole group. Ask for every signal, or an
 * old one would answer for a later. May wait a few milliseconds. A SIGCONT that the witness has
 * passed on counts too. */
bool witness_saw(struct witness *witness, const struct signalfd_siginfo *received);

/* For a signal that we have taken without asking that. */
void witness_forget(struct witness *witness, int signal);
