/* One run of scopecheck: the processes that it knows, their checks, and the report. */
#pragma once

#include "abi/obstacle.h"
#include "analysis/analysis.h"
#include "analysis/findings/suppressions.h"
#include "cli/options.h"
#include "target/live/process.h"

struct member {
    pid_t pid;
    int64_t known_since; /* in boot time, to tell it from a later process with its id */
    enum {
        MEMBER_RUNNING,
        MEMBER_EXECUTING, /* has not been heard from since it called exec */
        MEMBER_CHECKED,   /* at its exit, or before we ended it */
    } state;
    bool threaded;
    bool looked_at; /* it has had a check of all its threads, at least while it ran */

    /* Its latest exec. */
    char *program; /* or NULL */
    enum obstacle obstacle;
    bool confined; /* it was in a sandbox by then */
    char *foreign; /* why the shim cannot work with the new program's C library; or NULL */

    struct process_report *report;      /* in the session's report; or NULL */
    struct process_report *provisional; /* stands unless the program takes it back; or NULL */
    struct modules *modules;            /* as of the last check; or NULL */

    struct {
        int64_t cpu_time;
        unsigned quiet_ticks;
        struct sleep {
            guint waits;     /* a hash; 0 unless all its threads sleep with no timeout */
            bool in_futexes; /* and only the process itself, or a signal, could wake one */
            bool with_tree;  /* so do all the other members */
            enum timer { TIMER_NONE, TIMER_SET, TIMER_HANDLED /* by a handler */ } timer;
        } sleep, examined; /* now, and at the last check */
        bool reported;
    } hang;
};

struct session {
    struct options *options;
    struct suppressions *rules;
    pid_t root;           /* the process that the user asked about */
    GHashTable *members;  /* struct member, by id */
    GPtrArray *unmatched; /* the names of --scope that no module has had so far */
    struct report *report;
    int text_fd;     /* where text goes; or -1 */
    bool unshown;    /* the report has changed since text was last written */
    bool ended_hang; /* we killed a process, which is a failure even if nothing was proven */
    bool failed;     /* a check could not be made, or a report could not be written */
    bool signalled;  /* the launcher has had a signal, so the user may want to see every process */

    /* A run in which threads may have been missed, and none were checked, is no pass. */
    bool missed_threads, checked_threads;
};

/* Takes over `options`, and refuses those that mean nothing for their target. */
struct session *session_new(struct options *options, GError **error);
void session_free(struct session *session);

/* Adds it if it is new. */
struct member *session_member(struct session *session, pid_t pid);

/* Starts afresh, for a new process with an old id. */
struct member *session_replace_member(struct session *session, pid_t pid);

/* The members that are to be checked and still exist, in order of id. */
GPtrArray *session_live_members(struct session *session);

bool session_covers(const struct session *session, pid_t pid);

/* The monotonic time at which --timeout, counted from now, runs out; INT64_MAX for none. */
int64_t session_deadline(const struct session *session);

struct check {
    struct inspection inspection;
    struct question question;
    /* For a final inspection: called with the findings while the process is still held. */
    void (*conclude)(struct process_report *found, void *data);
    void *data;
};

/* Returns false if the process could not be inspected. Unless the check concludes by itself, stores
 * the findings in `found`. */
bool session_check(struct session *session, struct member *member, struct check *check,
                   struct process_report **found, GError **error);

/* Looks for the functions of --scope among `modules`. */
void session_match_functions(struct session *session, struct modules *modules);

/* Checks the core that the options name, and adds what it finds. */
bool session_check_core(struct session *session, GError **error);

/* session_check, which records a failure in the session. Returns the findings, or NULL. */
struct process_report *session_try_check(struct session *session, struct member *member,
                                         struct check *check);

/* Takes over `found`, which may be NULL, and any provisional findings before it. */
void session_add(struct session *session, struct member *member, struct process_report *found);

/* The same, but findings with no fault among them only withdraw earlier ones: a large tree would
 * otherwise fill the report with processes that have nothing to say. */
void session_add_if_faulty(struct session *session, struct member *member,
                           struct process_report *found);

/* The member is ending, or calling exec, with no thread left to check. */
void session_note_no_threads(struct session *session, struct member *member);

void session_mark_unchecked(struct session *session, struct member *member, const char *why);

/* Records that a check that was due could not be made. */
void session_fail(struct session *session, struct member *member, const GError *error);

/* How many of these findings fail the run. */
size_t session_count_failing(const struct session *session, const struct process_report *process);

/* These write where the text report goes: any report, and lines that are safe for a terminal. */
void session_print(struct session *session, const struct report *report);
void session_log(struct session *session, const GString *text);

/* Writes the text report, if it has anything new. */
void session_show(struct session *session);

/* Writes every report, and returns the exit status for a program that has itself succeeded. */
int session_finish(struct session *session);
