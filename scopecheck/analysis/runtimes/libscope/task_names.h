/* Puts libscope's tasks into words. `tasks` is an array of struct task. */
#pragma once

#include "analysis/runtimes/libscope/tasks.h"

/* "task fetch (a.c:3)", or "tasks fetch (a.c:3) x2, parse (a.c:4)". */
const char *task_names_list(struct texts *texts, const GPtrArray *tasks);

/* The same for the first that runs on `thread`; or NULL. */
const char *task_names_find(struct texts *texts, const GPtrArray *tasks,
                            const struct thread_entry *thread);

/* The innermost scope around a task and those above it, as struct site. NULL stays NULL. */
GArray *task_names_of_scopes(const struct task *task);
