/* Waiting for a scope's tasks, and running those that no worker has taken. */
#pragma once

#include "state.h"

/* Returns early in the child of a fork. */
void join_tasks(struct thread *self, struct scope *s);
