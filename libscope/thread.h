/* Each thread's record, and its signal mask. */
#pragma once

#include "state.h"

#include <pthread.h>

extern struct list spare_threads;

/* For die(). */
#define EXITED_IN_BLOCK "a thread exited inside SCOPE_BLOCK, whose tasks cannot be joined now"
#define RETURNED_IN_CHILD "a task returned in a child of fork(); it must exec or _exit"

/* With the pool's lock held. thread_new() returns NULL if memory has run out. */
struct thread *thread_new(enum thread_role role);
void thread_recycle(struct thread *thread);

/* Makes `thread` the calling thread's record. */
void thread_adopt(struct thread *thread);
struct thread *thread_attach(void);
/* Frees what the calling thread and finished ones hold, if no thread is in a scope. */
void threads_unload(void);

/* NULL if memory has run out. */
static inline struct thread *thread_self(void)
{
    return likely(this_thread) ? this_thread : thread_attach();
}

bool has_stack_for_task_slowly(struct thread *self, uintptr_t here);

/* False near the end of the thread's stack, and on any other, such as a coroutine's. */
static inline bool has_stack_for_task(struct thread *self)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return likely(here - self->roomy_from < self->roomy_size) ||
           has_stack_for_task_slowly(self, here);
}

/* Starts a thread with asynchronous signals blocked. A `stack_size` of 0 is the default. */
int thread_start(pthread_t *id, void *(*run)(void *), void *arg, size_t stack_size);

/* Masks are kept as one bit for each of the first 64 signals. */
uint64_t sigmask_quiet(void);
void sigmask_set(struct thread *self, uint64_t mask);
/* The calling thread's mask. Unless `fresh`, a thread that asks very often gets the last answer. */
uint64_t sigmask_read(struct thread *self, bool fresh);
