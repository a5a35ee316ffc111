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

#include "fp_mode.h"
#include "list.h"
#include "ring.h"
#include "scope_ledger.h"

#include <sched.h>
#include <sys/types.h>

/* A code and its description, which is NULL when it has not been made or memory ran out. */
struct outcome {
    int code;
    const struct scope_error *error;
};

/* What scope_last_error() shows. The other fields count only while `outcome` is a failure. */
struct last_error {
    struct outcome outcome;
    int errno_after; /* see fail_with() */
    bool handled;    /* a supervisor's handler has had it */
};

struct cancel_listener {
    struct link link;
    struct cancel_node *node;
    scope_cleanup_fn *callback; /* the library's own, which never blocks; or NULL */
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
    TASK_PROXY /* stands in for a task while its dedicated thread is started or joined */
};

/* A running task or body. */
struct task {
    struct task *outer; /* the next one up this thread's stack */
    struct scope *scope;
    const char *site;          /* see SCOPE_SITE_ */
    struct cancel_node *node;  /* NULL when inherited through fork */
    const char *name;          /* NULL for the name in `site` */
    struct scope_task *detail; /* NULL for a task without options */
    void *recover;             /* where a panic lands; NULL in a block */
    struct last_error last;
    struct cleanup *cleanups;
    struct cancel_callback *on_cancel;
    int awaiters; /* how many waits, here or below, have lent out the slot */
    bool holds_slot;
    bool incomplete;    /* a wait was cut short or a failure passed up, so 0 is no win */
    bool in_handler;    /* a supervisor's handler is running */
    unsigned char kind; /* enum task_kind */
};

/* What a scope will return. See verdict.h. */
struct verdict {
    struct outcome first;
    struct failures *others;
    size_t dropped;
    _Atomic(const struct scope_error *) cut_short; /* the cancellation that cost some work */
    atomic_bool won;
    atomic_bool starts_all; /* SCOPE_AGGREGATE was cancelled by a failure */
    bool beats_win;         /* there was a panic, or the body failed */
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
    fp_mode fp_mode;     /* the opener's, which its tasks get */
    unsigned char policy;
    bool limited, alarmed, joining;
    struct cancel_node node;

    /* Unfinished tasks number `owned` plus `pending`, less PENDING_BIAS until `joining`. */
    _Alignas(CACHE_LINE) int64_t owned;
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
    WAIT_STOPPING,    /* for the end of a cancelled task, or of a cancel callback */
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

struct kernel_settings {
    cpu_set_t cpus; /* empty if the kernel's mask does not fit */
    int nice;
};

/* See settings.h. */
struct audit {
    int countdown; /* tasks until the thread next considers one */
    int handicap;  /* of a thread of the pool; see settings_handicap() */
    int64_t paid_until;
    int64_t syscall_time;         /* the least that one has taken, or 0 */
    bool clean;                   /* no task has had the time to change what the kernel keeps */
    struct kernel_settings taken; /* by a thread of the pool, from the process */
};

/* Recycled and not freed, so a late unpark() is harmless. */
struct thread {
    _Atomic(struct task *) task;
    _Atomic uint64_t progress; /* tasks finished */
    unsigned char role;        /* enum thread_role */
    bool patient;              /* its last wait was short, so spinning is likely to pay */
    bool holds_off_cancel;     /* see hold_off_pthread_cancel() */
    fp_mode fp_mode;           /* of a worker: what it last set */
    uintptr_t stack_bound;     /* of the library's own threads: tasks run below this address */
    uintptr_t roomy_from, roomy_size; /* see has_stack_for_task(); 0 until measured */
    uint64_t sigmask;
    int64_t sigmask_tick;
    unsigned sigmask_reads;
    struct last_error last;         /* outside any task */
    struct scope_error undescribed; /* what scope_last_error() shows for a bare code */

    struct audit audit;

    _Alignas(CACHE_LINE) struct queue queue;

    _Alignas(CACHE_LINE) struct parker parker;
    atomic_int waiting; /* enum thread_wait */

    /* The pool's view of this thread, under the pool's lock. */
    _Alignas(CACHE_LINE) atomic_bool counted;
    atomic_bool in_call; /* it runs a job that is no task, which may never end either */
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
