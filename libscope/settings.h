/*
 * What a thread passes on to the code that it runs, and so what could show a task which thread it
 * is on. A task gets its opener's floating-point mode and the global locale. It gets its opener's
 * affinity and nice value on the opener's thread, and the process's on a worker. The process's are
 * those of its main thread, as taskset(1) and renice(1) have it.
 *
 * Finding out what a task has changed costs far more than a small task does. So only the rounding
 * mode is checked after every task. For the rest, a thread *audits* each task for as long as that
 * takes a small share of its time. It also audits the first task of each function, and every task
 * of a function that has been seen to change something.
 */
#pragma once

#include "cancel.h"
#include "detail.h"

#include <locale.h>

/* Call before the pool is first used, and in the child of a fork. */
void settings_init(void);
void settings_forget_parent(void);

/* How many cores the process's affinity and CPU quota give it. */
int settings_cores(void);
/* How far the calling thread's nice value is above the process's. Only privilege can lower it. */
int settings_handicap(void);
/* Gives a new thread of the pool the process's scheduling policy. */
void settings_take_policy(void);
/* Gives a thread of the pool the process's settings, and sets its `handicap`. Returns the cores. */
int settings_take_process(struct thread *self);

/* What audits have seen of a task function. Functions whose addresses collide share a habit. */
enum { HABIT_UNKNOWN, HABIT_TIDY, HABIT_UNTIDY };
enum { HABITS = 4096 };
extern atomic_uchar audit_habits[HABITS];

static inline atomic_uchar *habit_of(const struct job *job)
{
    uintptr_t function = (uintptr_t)job->fn;
    if (unlikely(job->flags & JOB_DETAILED)) {
        const struct scope_task *detail = job->arg;
        function = detail->options.dedicated ? 0 : (uintptr_t)detail->fn;
    }
    return &audit_habits[function / 4 % HABITS];
}

/* NULL if the job may be skipped or cut short, and so show nothing of its function. */
static inline atomic_uchar *habit_to_learn(const struct job *job)
{
    return job->scope && cancel_cause(&job->scope->node) ? NULL : habit_of(job);
}

bool audit_is_worthwhile(struct thread *self, const struct job *job);

/* Call once for each task. */
static inline bool audit_is_due(struct thread *self, const struct job *job)
{
    return unlikely(--self->audit.countdown <= 0 || load_relaxed(habit_of(job)) != HABIT_TIDY) &&
           audit_is_worthwhile(self, job);
}

/* Call as an audited task ends. One that was too quick for a system call leaves the thread clean.
 */
void audit_note_task(struct thread *self, int64_t started_at);

/* Learns from the audited task that a worker has just run. Its next audit undoes any change. */
void audit_judge_worker(struct thread *self, atomic_uchar *habit);

/* What an opener had before the tasks that it audits. */
struct audit_record {
    struct kernel_settings kernel;
    fp_mode fp_mode;
    bool hides_main;
};

void audit_record_begin(struct thread *self, struct audit_record *record);
/* Learns from the task that has just run. Returns false if its change cannot be undone. */
bool audit_record_restore(struct thread *self, const struct audit_record *record,
                          atomic_uchar *habit);
void audit_record_end(const struct audit_record *record);

/* An opener lends its thread to the scope's tasks, and gets it back as it was. */
struct loan {
    fp_mode own_mode;
    locale_t own_locale;
};

static inline struct loan loan_begin(fp_mode task_mode)
{
    struct loan loan = {task_mode, uselocale(NULL)};
    if (unlikely(!fp_mode_seems(task_mode))) {
        loan.own_mode = fp_mode_get();
        fp_mode_set(task_mode);
    }
    if (unlikely(loan.own_locale != LC_GLOBAL_LOCALE))
        uselocale(LC_GLOBAL_LOCALE);
    return loan;
}

static inline void loan_end(struct loan loan, fp_mode task_mode)
{
    if (unlikely(loan.own_mode != task_mode))
        fp_mode_set(loan.own_mode);
    if (unlikely(loan.own_locale != LC_GLOBAL_LOCALE))
        uselocale(loan.own_locale);
}
