/* occasions/ has what prompts a check: a hang, the rounds of --every, the end of the run and, here,
 * the shim's messages. Those are answered the same way under a launcher and without one. */
#pragma once

#include "monitor/check.h"
#include "monitor/occasions/server.h"

/* Called once a process's exit has been checked, or could not be. Returns the status that it is to
 * exit with. */
typedef int exit_policy(struct session *session, const struct message *message, void *data);

/* Handles any notice or request. `policy` may be NULL, to leave the status alone. */
void requests_handle(struct session *session, struct call_in *call, exit_policy *policy,
                     void *data);
