/* client/ is the shim's end of the channel: it reaches the launcher, or starts an analyser.
 * Everything here keeps errno and is async-signal-safe. */
#pragma once

#include "abi/channel.h"
#include "shim/shim.h"

void client_init(char **environment);

/* In a fork child, which needs an analyser of its own unless there is a launcher. */
void client_reset(void);

bool client_has_launcher(void);

/* Its id, or 0. */
pid_t client_launcher(void);

bool client_is_launchers_child(void);

/* Whether a program started with `environment` would report to a launcher other than ours. */
bool client_other_launcher(char *const *environment);

/* Whether the analyser must see each module before it goes, even if there are no threads. */
bool client_wants_modules(void);

/* The milliseconds of --grace, or `otherwise`. May ask the analyser. */
long client_grace(long otherwise);

/* Has the check at exit say that an earlier one did not happen. */
void client_note_missed_check(void);

/* Whether even a clean exit must be checked: options may ask for a report, for one. */
bool client_expects_exit(void);

/* The program has named its own tracer with PR_SET_PTRACER, which a check must put back. */
void client_note_tracer(long tracer);

/* Connects now, starting an analyser if there is no launcher, for use by all later messages. */
void client_open_line(void);

/* Call these before descriptors are closed, and before the C library starts a shell whose id we
 * will not learn. If that leaves a process with no way to the launcher, they tell it so while they
 * can. The first is safe in a vfork child. */
void client_note_closing(unsigned first, unsigned last);
void client_note_shell(void);

/* Does nothing without a launcher. Safe in a vfork child. `text` may be NULL. */
void client_notify(enum message_kind kind, uint64_t argument, const char *text);

/* Waits for the answer, starting an analyser if there is no launcher. False if none came. */
bool client_request(enum message_kind kind, uint64_t argument, struct reply *reply);

/* The same, and stores the descriptor that came with the answer, or -1. */
bool client_request_text(enum message_kind kind, uint64_t argument, struct reply *reply, int *text);

/* client_request for a caller that has blocked every signal itself; `blocked` is its mask before
 * that. */
bool client_request_blocked(enum message_kind kind, uint64_t argument, uint64_t blocked,
                            struct reply *reply);
