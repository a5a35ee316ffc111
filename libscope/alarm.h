/* What cancels a scope from outside the program's flow: deadlines and interrupts. */
#pragma once

#include "state.h"

/* Under the pool's lock. */
struct alarms {
    struct scope **heap; /* a binary heap by deadline, from index 1 */
    size_t count, capacity;
    struct list interruptible;
};

extern struct alarms alarms;

/* Watches `s->deadline` if `timed`, and `interrupt` unless it is NULL. Sets the last error. */
int alarm_set(struct scope *s, bool timed, struct scope_interrupt *interrupt);
void alarm_clear(struct scope *s);

/* Cancels the scopes that are due. */
void alarms_fire(void);
/* These need the pool's lock. */
int64_t alarms_next(void);
bool alarms_pending(void);
void alarms_forget(void);
