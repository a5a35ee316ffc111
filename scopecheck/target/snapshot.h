/* target/ turns a live process or a core into a snapshot: one moment of its threads, memory and
 * modules. A snapshot's strings last as long as its memory's texts. */
#pragma once

#include "arch/arch.h"
#include "target/elf/modules.h"
#include "target/memory.h"

/* The bit for a signal in the masks below. */
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

struct thread {
    pid_t tid;        /* as we see it */
    pid_t inner_tid;  /* as the program sees it: they differ across PID namespaces */
    const char *name; /* or NULL */

    struct registers registers; /* only some are known for a thread that was not stopped */
    uint64_t thread_pointer;    /* 0 if unknown */
    GBytes *vector_registers;   /* or NULL */

    /* Only in a moving snapshot. */
    GBytes *stack;     /* from its stack pointer up, as it was with those registers; or NULL */
    uint64_t last_sp;  /* its stack pointer when that was last known; or 0 */
    uint64_t activity; /* stays the same while it sleeps on; 0 if it runs, or that is unknown */
    bool spared;       /* its registers were wanted, but a stop would have disturbed it */

    long syscall; /* the call that it is blocked in, or NO_SYSCALL */
    uint64_t arguments[SYSCALL_ARGUMENTS];
    const char *descriptor;  /* what the descriptor of that call is; or NULL */
    bool waits_on_closed_fd; /* one, at least, of those that it waits on */
    /* In a futex wait, and known to sleep on even though the word no longer has the value that
     * it waits on. Without this, such a thread counts as about to wake. */
    bool sleeps_on_changed_word;

    uint64_t blocked_signals;
    uint64_t pending_signals;  /* those that it does not block or ignore */
    bool woken_by_last_signal; /* it was blocked in some call until it took a fatal signal */
    bool may_have_children;    /* of its own; noted only in a futex wait, if SIGCHLD is caught */
};

/* Fills in its registers, thread pointer and system call. */
void thread_load(struct thread *thread, const struct cpu_state *state);

/* A word that the kernel keeps for the program and will hand back, such as epoll's data. */
struct kernel_word {
    uint64_t value;
    const char *holder; /* "epoll descriptor 5" */
};

struct snapshot {
    pid_t pid, inner_pid;
    GStrv command;
    GArray *threads; /* struct thread: the live ones */
    struct memory *memory;
    struct modules *modules;

    bool from_core;   /* so nothing is known of its signal handlers or timers */
    bool forked;      /* has not called exec since it was forked, or that cannot be told */
    uint64_t exec_id; /* changes at each exec; 0 if unknown */
    uint64_t caught_signals;
    uint64_t timer_signals; /* those that an armed POSIX timer may send */

    /* It was made by a glance, so each part is from a moment of its own. That is enough to show
     * that a thread can wake, or to suspect that it cannot, but never for a new proof. */
    bool moving;
    bool may_lack_threads; /* they came and went too quickly for the glance */
    bool unchanged;        /* no thread has run since the last glance saw it */

    /* Why threads may have moved while we looked, or NULL: nothing is proven. */
    const char *unsteady;

    /* Appends each struct kernel_word to `words`. Returns NULL, or why there
     * may be others that it cannot see. A moving snapshot leaves out, without saying so, the
     * contents of pipes, sockets, terminals and files. */
    const char *(*kernel_words)(const struct snapshot *snapshot, GArray *words);
    void *source; /* belongs to whoever made the snapshot */
};

/* An empty snapshot, for a source to fill in. */
struct snapshot *snapshot_new(void);
void snapshot_free(struct snapshot *snapshot);
