/* The last stage of an analysis: this folder judges each thread and explains the verdict.
 *
 * Here is what it finds, which is the only input of the writers. A string lasts as long as the
 * finding or report that has it, may be NULL unless noted, and may hold any bytes that the program
 * chose. */
#pragma once

#include "analysis/findings/chain.h"
#include "analysis/proof/reason.h"
#include "analysis/threads/site.h"
#include "base/stack.h"

#include <glib.h>
#include <sys/types.h>

/* In order of precedence. */
enum verdict {
    VERDICT_LEAKED,
    VERDICT_UNJOINED,
    VERDICT_BACKGROUND,
    VERDICT_OUTLIVED,
    VERDICT_LIVE, /* not a finding: its scope is still open, or it is the thread that is exiting */
    VERDICTS
};

enum scope_kind {
    SCOPE_KIND_PROCESS,
    SCOPE_KIND_LIBRARY,
    SCOPE_KIND_SCOPE, /* of libscope */
    SCOPE_KIND_REGION,
    SCOPE_KIND_FUNCTION,
    SCOPE_KINDS
};

/* One thread. */
struct finding {
    enum verdict verdict;
    bool suppressed;

    pid_t tid;
    uint64_t number;  /* 1 for the first thread, then in order of creation; 0 if unknown */
    uint64_t creator; /* the number of the thread that started it; 0 if unknown */
    const char *name;
    const char
        *test; /* of pytest: the one that it is running, or that was running when it started */

    const char *wait;    /* never NULL: "sem_wait", "nanosleep", "read", "running", "finished" */
    const char *wait_on; /* a global lock's name, or what a descriptor is */
    bool blocked;        /* in a wait, rather than running or finished */

    /* Owned. Never NULL, but may be empty. Without the frames of the wait itself, of
     * pthread_create, and of the C library's start-up; `stack` ends in the thread's start routine
     * if that is known. */
    const struct stack *stack, *created;

    /* For rules. Owned, and may be NULL. */
    const struct stack *origin; /* of a singleton: what `created` has, whoever first needs it */
    const struct stack *tail_callers; /* in no order: frames that `created` may have lost */

    enum scope_kind scope_kind; /* with `scope`: what it outlived, or what was checked */
    struct site scope;
    size_t stack_bytes; /* that a finished thread holds until it is joined */

    enum reason reason;
    const char *why;                   /* the reason as a sentence, without a full stop */
    pid_t waits_for;                   /* the thread whose lock or end it waits for; or 0 */
    const struct stack *owner_created; /* owned: of a lock's owner that is gone; or NULL */
    unsigned depth;                    /* 0 for a root cause, else 1 more than what it is behind */
    const char *unproven;              /* for a blocked thread: what could still wake it */

    /* For a blocked thread, whether or not anything is proven. */
    const char *awaits;  /* "joins thread 3", "waits for mutex a, held by thread 2" */
    const char *sharers; /* the threads that wait for the same lock, if there are several */
    pid_t likely_holder; /* of a lock that records none; or 0 */
    pid_t waits_for_pid; /* the process of `waits_for`, if that is another; or 0 */
    double waited;       /* for at least this many seconds; 0 if unknown */

    /* While these stay the same, it has not left its wait. */
    struct {
        uint64_t futex, stack_pointer;
    } position;
    bool settled;    /* found as its process ended, so it can never move on */
    bool deliberate; /* the program has said that it may live on */
    bool untraced;   /* --scope cannot judge it, since it was started past the shim */
    bool announced;  /* by --every */
    bool growing;    /* the threads of its creation site keep growing */

    /* The libscope task that it runs, and the scopes above that, innermost first. */
    bool in_task;
    struct site task;
    GArray *scopes; /* struct site; or NULL */

    GSList *texts; /* from finding_keep */
};

/* What prompted a check. */
enum occasion {
    OCCASION_EXIT,
    OCCASION_SCOPE_END, /* dlclose, or the end of a region or a libscope scope */
    OCCASION_HANG,
    OCCASION_TIMEOUT,
    OCCASION_INTERRUPT,
    OCCASION_REQUEST, /* --pid, --core, --every, or a profile that the program asked for */
    OCCASIONS
};

struct process_report {
    pid_t pid;
    GStrv command;
    enum occasion occasion;  /* of its latest check */
    GPtrArray *findings;     /* struct finding, owned */
    GPtrArray *notes;        /* owned sentences, such as "proofs were limited: ..." */
    GPtrArray *chains;       /* struct chain, owned: of its latest check */
    char *unchecked;         /* why it was not checked, or NULL */
    uint64_t exec_id;        /* as in the snapshot of its latest check */
    bool lists_all_threads;  /* so a thread that is not in it has ended */
    bool all_asleep;         /* at a hang: no thread of it could wake by itself */
    bool limited;            /* proofs were, at its latest check; a note says why */
    const char *missed_call; /* of this check: why a call of --scope may have returned unseen */
    bool growing;            /* one of its sites was, at or just before the latest check */
};

/* How many threads from one creation site were alive at one check. */
struct growth_sample {
    double seconds; /* since the first check */
    pid_t pid;
    const struct stack *site; /* owned: the creation stack, or the start routine if there is none */
    size_t threads;
};

struct report {
    GPtrArray *processes; /* struct process_report, owned */
    GArray *samples;      /* struct growth_sample, in order of time; empty without --every */
    int64_t time;         /* when it was made: real time, in microseconds; or 0 */
    const char *host;     /* where the processes run, borrowed; or NULL */
    bool redacted;        /* see report/redact.h */
};

struct summary {
    size_t threads[VERDICTS]; /* not counting the suppressed */
    size_t suppressed;
};

struct finding *finding_new(void);
void finding_free(struct finding *finding);

/* A copy of `text` that lasts as long as the finding. NULL stays NULL. */
const char *finding_keep(struct finding *finding, const char *text);
struct site finding_keep_site(struct finding *finding, struct site site);

struct process_report *process_report_new(pid_t pid, char *const *command);
void process_report_free(struct process_report *process);

/* Adds a note, unless the report has it already. */
void process_report_note(struct process_report *process, const char *format, ...)
    G_GNUC_PRINTF(2, 3);

/* Copies `why`. The first cause stands. */
void process_report_mark_unchecked(struct process_report *process, const char *why);

/* What it waits in, as the user wrote it: "Mutex::lock" rather than "futex". */
char *finding_wait(const struct finding *finding);

/* Takes the proof from a leaked thread, which is then live unless it has outlived a scope. Copies
 * `unproven`, which says what could still wake it and may be NULL. */
void finding_unprove(struct finding *finding, const char *unproven);

/* Takes back the verdict `leaked` from each thread that a `later` check found ended or elsewhere;
 * NULL stands for a process that has no thread left. One that outlived a scope stays a finding for
 * that. Returns a sentence for each, to be freed. `process` may be NULL. */
GStrv process_report_withdraw(struct process_report *process, const struct process_report *later);

/* Adds a later check of the same process to `process`, and frees it. A thread counts once, under
 * its strongest verdict; the live threads of the earlier check are dropped. */
void process_report_merge(struct process_report *process, struct process_report *later);

struct report *report_new(void);
void report_free(struct report *report);

struct summary report_summary(const struct report *report);

/* The words of the JSON report. */
const char *verdict_name(enum verdict verdict);
const char *reason_name(enum reason reason);
const char *scope_kind_name(enum scope_kind kind);
const char *occasion_name(enum occasion occasion);
