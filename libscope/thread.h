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

/* Whether a thread of this process is running or waits only for a core. False without /proc. */
bool thread_is_runnable(pid_t tid);

bool has_stack_for_task_slowly(struct thread *self, uintptr_t here);

/* False with less than SCOPE_TASK_STACK left, and on any other, such as a coroutine's. */
static inline bool has_stack_for_task(struct thread *self)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return likely(here - self->roomy_from < self->roomy_size) ||
           has_stack_for_task_slowly(self, here);
}

/*
 * Brackets work that pthread_cancel() must not leave half done, such as a task that merely happens
 * to run on this thread. A request takes effect at the first cancellation point afterwards. `self`
 * may be NULL. The first returns what the second needs.
 */
enum { ALREADY_HELD_OFF = -1 };

static inline int hold_off_pthread_cancel(struct thread *self)
{
    if (self && self->holds_off_cancel)
        return ALREADY_HELD_OFF;
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    if (self)
        self->holds_off_cancel = true;
    return state;
}

static inline void allow_pthread_cancel(struct thread *self, int state)
{
    if (state == ALREADY_HELD_OFF)
        return;
    if (self)
        self->holds_off_cancel = false;
    pthread_setcancelstate(state, NULL);
}

/* Starts a thread with asynchronous signals blocked. A `stack_size` of 0 is enough for tasks. */
int thread_start(pthread_t *id, void *(*run)(void *), void *arg, size_t stack_size);

/* Masks are kept as one bit for each of the first 64 signals. */
uint64_t sigmask_quiet(void);
void sigmask_set(struct thread *self, uint64_t mask);
uint64_t sigmask_now(void);
/* The same, but unless `fresh`, a thread that asks very often gets the last answer. */
uint64_t sigmask_read(struct thread *self, bool fresh);
