/*
 * What a thread passes on to the code that it runs, and so what could show a job which thread it
 * is on. A job gets its group's floating-point mode and the global locale. It gets its owner's
 * affinity and nice value on the owner's thread, and the process's on a worker. The process's are
 * those of its main thread, as taskset(1) and renice(1) have it.
 *
 * Finding out what a job has changed costs far more than a small job does. So only the rounding
 * mode is checked after every job. For the rest, a thread *audits* each job for as long as that
 * takes a small share of its time. It also audits the first job of each function, and every job
 * of a function that has been seen to change something.
 */
#pragma once

#include "base/atomics.h"
#include "sched/job.h"

#include <locale.h>
#include <sched.h>

struct kernel_settings {
    cpu_set_t cpus; /* empty if the kernel's mask does not fit */
    int nice;
};

/* Each thread has one. */
struct audit {
    int countdown; /* jobs until the thread next considers one */
    int handicap;  /* of a thread of the pool; see scope__settings_handicap() */
    int64_t paid_until;
    int64_t syscall_time;         /* the least that one has taken, or 0 */
    bool clean;                   /* no job has had the time to change what the kernel keeps */
    struct kernel_settings taken; /* by a thread of the pool, from the process */
};

/* Call before the pool is first used, and in the child of a fork. */
void scope__settings_init(void);
void scope__settings_forget_parent(void);

/* How many cores the process's affinity and CPU quota give it. */
int scope__settings_cores(void);
/* How far the calling thread's nice value is above the process's. Only privilege can lower it. */
int scope__settings_handicap(void);
/* Gives a new thread of the pool the process's scheduling policy. */
void scope__settings_take_policy(void);
/* Gives a thread of the pool the process's settings, and sets its `handicap`. Returns the cores. */
int scope__settings_take_process(struct thread *self);

/* What audits have seen of a job's function. Functions whose addresses collide share a habit. */
enum { HABIT_UNKNOWN, HABIT_TIDY, HABIT_UNTIDY };
enum { HABITS = 4096 };
extern atomic_uchar scope__audit_habits[HABITS];

static inline atomic_uchar *habit_of(const struct job *job)
{
    return &scope__audit_habits[(uintptr_t)job->fn / 4 % HABITS];
}

/* NULL if the job may be skipped or cut short, and so show nothing of its function. */
atomic_uchar *scope__habit_to_learn(const struct job *job);

bool scope__audit_is_worthwhile(struct audit *audit, const struct job *job);

/* Call once for each job. */
static inline bool audit_is_due(struct audit *audit, const struct job *job)
{
    return unlikely(--audit->countdown <= 0 || load_relaxed(habit_of(job)) != HABIT_TIDY) &&
           scope__audit_is_worthwhile(audit, job);
}

/* Call as an audited job ends. One too quick for a system call leaves the thread clean. */
void scope__audit_note_job(struct thread *self, int64_t started_at);

/* Learns from the audited job that a worker has just run. Its next audit undoes any change. */
void scope__audit_judge_worker(struct thread *self, atomic_uchar *habit);

/* What an owner had before the jobs that it audits. */
struct audit_record {
    struct kernel_settings kernel;
    fp_mode fp_mode;
    bool hides_main;
};

void scope__audit_record_begin(struct thread *self, struct audit_record *record);
/* Learns from the job that has just run. Returns false if its change cannot be undone. */
bool scope__audit_record_restore(struct thread *self, const struct audit_record *record,
                                 atomic_uchar *habit);
void scope__audit_record_end(const struct audit_record *record);

/* An owner lends its thread to its group's jobs, and gets it back as it was. */
struct loan {
    fp_mode own_mode;
    locale_t own_locale;
};

static inline struct loan loan_begin(fp_mode job_mode)
{
    struct loan loan = {job_mode, uselocale(NULL)};
    if (unlikely(!fp_mode_seems(job_mode))) {
        loan.own_mode = fp_mode_get();
        fp_mode_set(job_mode);
    }
    if (unlikely(loan.own_locale != LC_GLOBAL_LOCALE))
        uselocale(LC_GLOBAL_LOCALE);
    return loan;
}

static inline void loan_end(struct loan loan, fp_mode job_mode)
{
    if (unlikely(loan.own_mode != job_mode))
        fp_mode_set(loan.own_mode);
    if (unlikely(loan.own_locale != LC_GLOBAL_LOCALE))
        uselocale(loan.own_locale);
}
