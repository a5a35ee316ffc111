/* Reads what libscope's threads are doing. */
#pragma once

#include "abi/ledger.h"
#include "analysis/findings/findings.h"
#include "scope_ledger.h"
#include "target/elf/modules.h"

struct process;
struct subject;

/* A running task, or the body of an open scope. */
struct task {
    uint64_t scope;
    int kind; /* LEDGER_TASK_SPAWNED and so on */
    struct site site;
    const struct task *outer;  /* the next one up its thread's stack; or NULL */
    const struct task *parent; /* the task or body whose end must wait for this one's; or NULL */
    struct subject *thread;    /* or NULL */

    bool inherited;     /* through fork, or else past the point where it can be cancelled */
    bool has_deadline;  /* its own scope's or an ancestor's */
    bool interruptible; /* the same for scope_interrupt */
    uint64_t on_cancel; /* the address of its callback's record, or 0 */
};

struct tasks {
    const struct module *library; /* NULL unless libscope is a module of its own */
    struct ledger_libscope layout;
    GHashTable *by_address; /* struct task; NULL without libscope */
    GHashTable *by_scope;   /* a GPtrArray of the spawned tasks that are running */
    GArray *thread_records; /* the address of libscope's record of each thread */

    /* No job is queued and no list is in mid-change, so the pool itself will run nothing. */
    bool at_rest;
};

/* libscope's view of one thread. */
struct task_thread {
    const struct task *task; /* the innermost, or NULL */
    bool pooled;             /* a worker, or the watcher */
    bool parked;             /* asleep in a wait of libscope's own */
    int waiting;             /* LEDGER_WAIT_IDLE and so on */
};

/* Sets each subject's `libscope`. */
void tasks_read(struct process *process);
void tasks_clear(struct tasks *tasks);

/* The innermost spawned task on a thread's stack, or NULL. */
const struct task *tasks_spawned_on(const struct subject *subject);

/* Whether the thread does nothing but libscope's own work. */
bool tasks_is_anonymous(const struct subject *subject);

/* The innermost scope around a thread and those above it, as struct site; or NULL. */
GArray *tasks_scopes_of(const struct subject *subject);
