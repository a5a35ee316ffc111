/* What the steps of one analysis share: the process, and its threads as each step adds to them. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/glibc/glibc.h"
#include "analysis/runtimes/libscope/tasks.h"
#include "analysis/threads/ledger_reader.h"
#include "base/each.h"

struct subject;

/* How a thread that sleeps without a timeout, in private memory, could be woken. */
struct wait {
    enum {
        WAIT_PLAIN,
        WAIT_MUTEX,
        WAIT_RWLOCK,
        WAIT_ONCE,
        WAIT_JOIN,
        WAIT_SCOPE,  /* for the tasks of a scope of libscope */
        WAIT_PARKED, /* any other of libscope's own */
    } kind;
    uint64_t address;      /* of the futex word */
    uint64_t object;       /* of the lock, if its start is known; else the same */
    struct subject *owner; /* that must run first: the lock's holder, or the thread to be joined */
    pid_t lost_owner;      /* the holder, if it no longer exists */
    bool ends_by_handle;   /* whoever has its pthread_t can cancel or interrupt it */

    const GPtrArray *tasks; /* struct task, whose threads must all run first; or NULL */
    bool ends_by_interrupt; /* any code can end it, through scope_interrupt */
};

/* What could wake a thread. */
struct waker {
    enum {
        WAKER_NONE,
        WAKER_SAID,   /* `text` is the whole story */
        WAKER_GLOBAL, /* a pointer at `address` */
        WAKER_THREAD, /* a pointer that `thread` holds */
        WAKER_KERNEL, /* a pointer in `text` */
    } kind;
    const char *text;
    uint64_t address;
    const struct subject *thread;
    bool by_handle; /* the pointer leads to its pthread_t rather than to what it waits on */
};

/* A thread that is alive, or has finished and awaits its join. */
struct subject {
    struct thread thread; /* only its ids, if it has finished */
    bool finished, first, deliberate;
    bool caller;                         /* it asked for this check */
    bool interrupted;                    /* and did so from a signal handler */
    const struct record *record;         /* or NULL */
    const struct descriptor *descriptor; /* or NULL */

    struct trace trace, created;
    size_t runtime_frames; /* how many of the innermost are the C library's or the shim's */
    const char *called;    /* the function of theirs that the program called; or NULL */
    uint64_t routine;      /* its start routine, or 0 */
    bool routine_on_stack;

    const char *wait_name;
    bool candidate;     /* for a proof; `wait` applies */
    bool runs_handlers; /* for signals that are not aimed at it, and then goes on waiting */
    struct wait wait;

    struct task_thread libscope;
    /* An idle thread of libscope's. It runs only if something gives it a task, which finds its
     * thread-local variables but nothing in its frames. */
    bool inert;

    bool can_run;
    struct waker waker;
    enum reason reason; /* REASON_NONE unless it is proven leaked */
    unsigned depth;
    struct {
        enum { PLACE_OTHER, PLACE_HEAP, PLACE_STACK, PLACE_TLS } kind;
        size_t size;                  /* of a heap block */
        const struct subject *thread; /* whose stack or TLS it is; or NULL */
    } place;                          /* where it waits */
    const struct record *lost_owner;  /* or NULL */
    struct trace lost_owner_created;
};

struct process {
    /* These two end when the process is released. */
    const struct snapshot *snapshot;
    struct unwinder *unwinder;

    struct modules *modules;
    struct glibc glibc;
    struct records records;
    struct tasks tasks;
    GPtrArray *subjects; /* struct subject; the live ones first */
    GHashTable *by_inner_tid, *by_descriptor;
    struct texts *texts; /* the snapshot's, and all that the analysis writes */
    GPtrArray *notes;    /* sentences for the report */
};

/* Joins the kernel's, glibc's and the ledger's lists of threads, and unwinds the live ones. */
void process_read(struct process *process, const struct snapshot *snapshot, pid_t caller);
void process_clear(struct process *process);

struct subject *subject_by_inner_tid(const struct process *process, pid_t tid);
struct subject *subject_by_descriptor(const struct process *process, uint64_t address);

/* Whether the code at `pc` is the C library's or the shim's. */
bool is_runtime_code(const struct process *process, uint64_t pc);

/* Adds "proofs were limited: CAUSE" to the notes, once. */
void note_limit(struct process *process, const char *cause);
