/* What cancels a scope from outside the program's flow: deadlines and interrupts. */
#pragma once

#include "base/list.h"
#include "scope.h"

struct alarm {
    size_t heap_index; /* 0 when no deadline is pending */
    struct scope_interrupt *interrupt;
    struct link link;
};

/* Under the pool's lock. */
struct alarms {
    struct scope **heap; /* a binary heap by deadline, from index 1 */
    size_t count, capacity;
    struct list interruptible;
};

extern struct alarms scope__alarms;

/* Watches `s->deadline` if `timed`, and `interrupt` unless it is NULL. Sets the last error. */
int scope__alarm_set(struct scope *s, bool timed, struct scope_interrupt *interrupt);
void scope__alarm_clear(struct scope *s);

/* Cancels the scopes that are due. */
void scope__alarms_fire(void);
/* These need the pool's lock. */
int64_t scope__alarms_next(void);
bool scope__alarms_pending(void);
void scope__alarms_forget(void);
