/* A scope's concurrency limit. A job takes its slot before it enters a thread's queue. */
#pragma once

#include "state.h"

void limit_open(struct limit *limit, int slots);
bool limit_try_take(struct limit *limit);
/* Returns false if the calling task is cancelled first. */
bool limit_wait(struct thread *self, struct limit *limit);
void limit_release(struct scope *s);
/* Keeps a counted job until there is a slot for it. Returns false if memory has run out. */
bool limit_postpone(struct scope *s, const struct job *job);

/* The task of `s` that the caller is, or is nested in. NULL for the body and for outsiders. */
struct task *limit_member(const struct scope *s);
/* Brackets a wait for another task of the same scope. */
void limit_lend(struct task *member);
void limit_reclaim(struct thread *self, struct task *member);
