/* modes/ has the three ways to run a session, each on the one event loop: launching a program,
 * attaching to a process, and serving a program that has the shim alone. */
#pragma once

#include "monitor/session.h"

/* Runs `program` under the shim at `shim`, and answers for its whole process tree. Returns the exit
 * status. `needs_fd` says which inherited descriptors a report may yet be written to. */
int launcher_run(struct session *session, char *const *program, const char *shim,
                 bool (*needs_fd)(const struct session *session, int fd));

/* For --abort-on-error: ends by SIGABRT, and dumps no core. */
void launcher_abort(void);

/* Checks processes that we did not start, and their descendants, once or for as long as --every
 * says. `pids` holds at least one pid_t. */
bool attachment_run(struct session *session, const GArray *pids, GError **error);

/* Opens the session of a preloaded program. A descendant is one whose ancestor has the shim too. */
typedef struct session *service_opener(pid_t pid, bool descendant, GError **error);

/* Serves the program that started us, until it ends. `channel` is a struct channel. Returns the
 * exit status. */
int service_run(const char *channel, service_opener *open);
