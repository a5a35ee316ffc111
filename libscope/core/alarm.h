/* What cancels a scope from outside the program's flow: deadlines, interrupts and shutdown. */
#pragma once

#include "base/list.h"
#include "scope.h"

struct alarm {
    size_t heap_index; /* 0 when no deadline is pending */
    struct scope_interrupt *interrupt;
    int64_t grace;  /* that the interrupt gives, or 0 */
    int64_t latest; /* the end of a shutdown's grace, past which the deadline cannot be moved */
    struct link link;
};

/* Under the pool's lock. */
struct alarms {
    struct scope **heap; /* a binary heap by deadline, from index 1 */
    size_t count, capacity;
    struct list interruptible;
};

extern struct alarms scope__alarms;

/* Watches the deadline and the interrupt that the options give, if any. Sets the last error. */
int scope__alarm_set(struct scope *s, const struct scope_options *options);
void scope__alarm_clear(struct scope *s);
/* The nearest scope that is shutting down, or NULL. The caller has not thereby noticed that. */
const struct scope *scope__shutdown_around_caller(void);

/* Cancels the scopes that are due. */
void scope__alarms_fire(void);
/* These need the pool's lock. */
int64_t scope__alarms_next(void);
bool scope__alarms_pending(void);
void scope__alarms_forget(void);
