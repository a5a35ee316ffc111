/* monitor/ watches processes and decides when to check them. A session is one run of scopecheck:
 * the processes that it knows, which are its members, and its report. check.h checks one of them,
 * occasions/ has what prompts a check, and modes/ has the three ways to run a session. */
#pragma once

#include "abi/obstacle.h"
#include "analysis/suppressions/suppressions.h"
#include "monitor/settings.h"
#include "report/metrics.h"

struct member {
    pid_t pid;
    int64_t known_since; /* in boot time, to tell it from a later process with its id */
    enum {
        MEMBER_RUNNING,
        MEMBER_EXECUTING, /* has not been heard from since it called exec */
        MEMBER_CHECKED,   /* at its exit, or before we ended it */
    } state;
    enum {
        ORIGIN_SHIM,    /* we started it, or heard of it from a shim */
        ORIGIN_NAMED,   /* by --pid */
        ORIGIN_DESCENT, /* found among the descendants of those */
    } origin;
    unsigned stops; /* how often a check has stopped it */
    bool threaded;
    bool looked_at; /* it has had a check of all its threads, at least while it ran */

    /* Its latest exec. */
    char *program; /* or NULL */
    enum obstacle obstacle;
    bool confined;   /* it was in a sandbox by then */
    bool lacks_shim; /* it has been seen to run without one */
    char *foreign;   /* why the shim cannot work with the new program's C library; or NULL */

    bool cut_off;    /* it has lost its only way to reach us */
    bool lost_shell; /* it has started a shell that had none */

    struct process_report *report;      /* in the session's report; or NULL */
    struct process_report *provisional; /* stands unless the program takes it back; or NULL */
    struct modules *modules;            /* as of the last check; or NULL */
    struct sightings *sightings;        /* likewise */
    struct history *history;            /* likewise */

    /* If it is killed while it waits at exit for the threads that its tests left, they count. */
    struct {
        int64_t since;                    /* when its latest wait began, or 0 */
        struct process_report *leftovers; /* or NULL */
    } exit_wait;

    struct {
        bool has_report; /* the watch gave it its report, and may take that away */
        bool failing;    /* the latest round could not check it */
    } watch;
};

struct session;

/* Where a session's reports go. */
struct outlet {
    bool (*print)(const struct session *session, const struct report *report, GError **error);
    bool (*log)(const struct session *session, const GString *text, GError **error);
    bool (*save)(const struct session *session, GError **error);    /* every format but the text */
    bool (*refresh)(const struct session *session, GError **error); /* those in files, in mid-run */
    GDestroyNotify free;
    void *data;
};

struct session {
    const struct settings *settings;
    struct suppressions *rules;
    struct outlet outlet;
    pid_t root;           /* the process that the user asked about, or the first of them */
    GHashTable *members;  /* struct member, by id */
    GPtrArray *unmatched; /* the names of --scope that no module has had so far */
    /* An interpreter had freed its functions before we looked, as one does that starts no thread.
     */
    bool missed_functions;
    bool missed_creations;   /* a process that the user asked about had threads, but no shim */
    const char *missed_call; /* as in any of its checks' reports */
    struct report *report;
    struct rounds rounds; /* of --every */
    GPtrArray
        *standing; /* struct chain: under --every, of the stalls that have been told and last */
    struct listener *listener; /* for --listen; or NULL */
    int text_fd;               /* where text goes; or -1 */
    bool unshown;              /* the report has changed since text was last written */
    bool ended_hang; /* we killed a process, which is a failure even if nothing was proven */
    bool failed;     /* a check could not be made, or a report could not be written */
    bool signalled;  /* the launcher has had a signal, so the user may want to see every process */

    unsigned programs;      /* more than 1 once a process of the tree has begun another program */
    bool lacks_descendants; /* those of --pid could not all be listed */

    /* A run in which threads may have been missed, and none were checked, is no pass. */
    bool missed_threads, checked_threads;
};

/* Takes over `rules` and `outlet`. `settings` must last until that is freed. */
struct session *session_new(const struct settings *settings, struct suppressions *rules,
                            struct outlet outlet);
void session_free(struct session *session);

/* Frees what checks keep for later ones. */
void member_forget_checks(struct member *member);

/* Adds it if it is new. */
struct member *session_member(struct session *session, pid_t pid);

/* Starts afresh, for a new process with an old id. */
struct member *session_replace_member(struct session *session, pid_t pid);

/* The members that are to be checked and still exist, in order of id. */
GPtrArray *session_live_members(struct session *session);

/* Whether the user asked about it, rather than about one of its ancestors. */
bool session_is_root(const struct session *session, const struct member *member);

bool session_covers(const struct session *session, pid_t pid);

/* The monotonic time at which --timeout, counted from now, runs out; INT64_MAX for none. */
int64_t session_deadline(const struct session *session);

/* Takes over `found`, which may be NULL, and any provisional findings before it. */
void session_add(struct session *session, struct member *member, struct process_report *found);

/* The same, but findings with no fault among them only withdraw earlier ones: a large tree would
 * otherwise fill the report with processes that have nothing to say. */
void session_add_if_faulty(struct session *session, struct member *member,
                           struct process_report *found);

/* The member is ending, or calling exec, with no thread left to check. */
void session_note_no_threads(struct session *session, struct member *member);

/* A signal has ended the member, or is about to. */
void session_note_killed(struct session *session, struct member *member);

void session_mark_unchecked(struct session *session, struct member *member, const char *why);

/* Records that a check that was due could not be made. That fails the run, unless the process only
 * descends from one of --pid's, as it may belong to another user. */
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
