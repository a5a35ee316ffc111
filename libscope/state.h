/*
 * Everything that a thread is doing, as plain structs behind one thread-local pointer, so that a
 * debugger can read it from a stopped process:
 *
 *   this_thread -> task -> outer -> ...       the tasks and bodies on this thread's stack
 *   task -> scope -> body.outer -> scope ...  the scopes above a task, across threads
 *
 * Tasks and scopes live on the stacks of the threads that run them. scopecheck proves leaks from
 * the fields that checker.c lists, by the rules in docs/proof.md: a new kind of wait must fit them.
 */
#pragma once

#include "../scopecheck/ledger.h"
#include "list.h"
#include "ring.h"

#include <setjmp.h>
#include <sys/types.h>

/* A code and its description, which is NULL when it has not been made or memory ran out. */
struct outcome {
    int code;
    const struct scope_error *error;
};

struct cancel_listener {
    struct link link;
    struct cancel_node *node;
    scope_cleanup_fn *callback; /* or NULL */
    void *arg;
    struct thread *thread; /* unparked after the callback, or NULL */
    atomic_int state;
};

/* Something that can be cancelled: a scope, or a task with options. See cancel.h. */
struct cancel_node {
    struct cancel_node *parent, *root;
    _Atomic(const struct scope_error *) cause;
    _Atomic(const struct scope_error *) inherited; /* an ancestor's cause, once it has been found */
    _Atomic uint64_t cancels;  /* of a root: how many nodes under it were ever cancelled */
    _Atomic uint64_t clear_at; /* the root's count when this node was last found not cancelled */
    unsigned depth;
    atomic_uint shallowest; /* of a root: the least depth of those nodes */
    struct spinlock lock;   /* of a root: guards what follows, in the whole tree */
    atomic_bool linked;     /* the fields below are in use, and the parent lists this node */
    struct link sibling;
    struct list children, listeners;
    struct cancel_fd *fd;
    struct cancel_listener sleepers; /* opens `sleep_gate`; unused while its node is NULL */
    struct gate sleep_gate;
};

struct wait_list {
    struct spinlock lock;
    atomic_int count;
    struct list waiters;
};

enum task_kind {
    TASK_SPAWNED,
    TASK_BODY,
    TASK_PROXY /* stands in for a task on a dedicated thread, which it joins */
};

/* A running task or body. */
struct task {
    struct task *outer; /* the next one up this thread's stack */
    struct scope *scope;
    const char *site;          /* see SCOPE_SITE_ */
    struct cancel_node *node;  /* NULL when inherited through fork */
    const char *name;          /* NULL for the name in `site` */
    struct scope_task *detail; /* NULL for a task without options */
    jmp_buf *recover;          /* where a panic lands; NULL in a block */
    struct outcome last;       /* for scope_last_error() */
    struct cleanup *cleanups;
    struct cancel_listener *on_cancel;
    int awaiters; /* how many waits, here or below, have lent out the slot */
    bool holds_slot;
    unsigned char kind; /* enum task_kind */
};

/* What a scope will return. See verdict.h. */
struct verdict {
    struct outcome first;
    struct failures *others;
    size_t dropped;
    _Atomic(const struct scope_error *) cut_short; /* the cancellation that cost some work */
    atomic_bool won;
    bool beats_win; /* there was a panic, or the body failed */
};

struct limit {
    _Alignas(CACHE_LINE) atomic_int free_slots;
    atomic_size_t backlog_count;
    struct spinlock lock;
    struct ring backlog;
    struct wait_list spawners, resumers;
};

struct alarm {
    size_t heap_index; /* 0 when no deadline is pending */
    struct scope_interrupt *interrupt;
    struct link link;
};

/* Grouped so that what every task reads shares no cache line with what the owner writes. */
struct scope {
    struct thread *owner;
    int64_t deadline; /* the earliest here or above, or SCOPE_FOREVER */
    uint64_t sigmask;
    uintptr_t stack_bound; /* the owner's stack below this address dies before the join */
    scope_failure_fn *on_failure;
    void *on_failure_arg;
    unsigned generation; /* see fork_generation */
    unsigned char policy;
    bool limited, alarmed;
    struct cancel_node node;

    /* Unfinished tasks number `owned` plus `pending`, less PENDING_BIAS until `joining`. */
    _Alignas(CACHE_LINE) int64_t owned;
    bool joining;
    struct task body;
    struct ledger_scope ledger; /* see checker.h */

    _Alignas(CACHE_LINE) _Atomic int64_t pending;
    struct spinlock lock; /* guards the next four */
    struct verdict verdict;
    struct cleanup *cleanups, *memory;
    struct list handles;

    struct alarm alarm; /* set only if `alarmed` */
    struct limit limit; /* set only if `limited` */
};

enum thread_role { THREAD_USER, THREAD_WORKER, THREAD_DEDICATED, THREAD_WATCHER };

enum thread_wait {
    WAIT_NONE,
    WAIT_IDLE,        /* a worker with nothing to run */
    WAIT_CANCELLABLE, /* ends if task->node is cancelled */
    WAIT_JOIN,        /* for the tasks of task->scope, or a proxy for its thread */
    WAIT_SLOT,        /* for a slot that it lent out */
};

/* The jobs that one thread has spawned or stolen. See queue.h. */
struct queue {
    struct spinlock lock;
    atomic_bool private, owner_inside;
    unsigned undisturbed; /* how often the owner has locked it since a thief did */
    atomic_bool listed;   /* changes under the pool's lock, and never during a push */
    atomic_uint refills;  /* how often it has stopped being empty */
    struct ring ring;
};

/* Recycled and not freed, so a late unpark() is harmless. */
struct thread {
    _Atomic(struct task *) task;
    _Atomic uint64_t progress; /* tasks finished */
    unsigned char role;        /* enum thread_role */
    bool patient;              /* its last wait was short, so spinning is likely to pay */
    uintptr_t stack_bound;     /* of the library's own threads: tasks run below this address */
    uintptr_t roomy_from, roomy_size; /* see has_stack_for_task(); 0 until measured */
    uint64_t sigmask;
    int64_t sigmask_tick;
    unsigned sigmask_reads;
    struct outcome last;            /* outside any task */
    struct scope_error undescribed; /* what scope_last_error() shows for a bare code */

    _Alignas(CACHE_LINE) struct queue queue;

    _Alignas(CACHE_LINE) struct parker parker;
    atomic_int waiting; /* enum thread_wait */

    /* The pool's view of this thread, under the pool's lock. */
    _Alignas(CACHE_LINE) atomic_bool counted;
    bool idle;
    pid_t tid;
    clockid_t cpu_clock;
    unsigned seen_refills;
    int64_t seen_at;
    uint64_t seen_progress;
    struct link registry_link, queue_link, state_link;
};

/* Initial-exec makes each use one load; a single pointer fits the loader's reserve for dlopen. */
extern __thread struct thread *this_thread __attribute__((tls_model("initial-exec")));

/* Grows in the child at each fork. */
extern unsigned fork_generation;

static inline struct task *current_task(void)
{
    return this_thread ? load_relaxed(&this_thread->task) : NULL;
}

static inline bool is_inherited(const struct scope *s)
{
    return unlikely(s->generation != fork_generation);
}

/* The task or body whose end must wait for this one's. */
static inline struct task *task_parent(const struct task *task)
{
    return task->kind == TASK_BODY ? task->outer : &task->scope->body;
}

static inline const char *site_name(const char *site)
{
    const char *name = site + strlen(site) + 1;
    return *name == '[' ? "lambda" : name; /* or it would be the lambda's whole text */
}

static inline const char *task_name(const struct task *task)
{
    return task->name ? task->name : site_name(task->site);
}
