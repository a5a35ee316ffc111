#include "sched/settings.h"

#include "sched/client.h"
#include "sched/quota.h"
#include "sched/sigmask.h"
#include "sched/thread.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

/* An audit takes a microsecond or two. A thread earns one this often, and may save some up. */
#define AUDIT_PERIOD MICROSECONDS(200)
/* In case every call that was timed was interrupted. */
#define MAX_SYSCALL_TIME 400
enum { MAX_SAVED_AUDITS = 128, JOBS_PER_CLOCK_READ = 128 };

static struct {
    pid_t main_thread;
    int quota;
    struct spinlock lock;
    /* Odd while the main thread is lent to jobs, whose changes are not the process's. */
    atomic_uint loans;
    struct kernel_settings before_loan;
} process;

atomic_uchar scope__audit_habits[HABITS];

/* 0 is the calling thread. */
static struct kernel_settings read_settings(pid_t thread)
{
    int saved = errno;
    struct kernel_settings settings = {.nice = getpriority(PRIO_PROCESS, (id_t)thread)};
    sched_getaffinity(thread, sizeof settings.cpus, &settings.cpus);
    errno = saved;
    return settings;
}

static struct kernel_settings own_settings(void)
{
    return read_settings(0);
}

static struct kernel_settings process_settings(void)
{
    unsigned loans = atomic_load(&process.loans);
    struct kernel_settings settings = read_settings(process.main_thread);
    if (loans % 2 || loans != atomic_load(&process.loans)) {
        spin_lock(&process.lock);
        settings = process.before_loan;
        spin_unlock(&process.lock);
    }
    return settings;
}

/* Times the two system calls that `read` makes. */
static struct kernel_settings read_timed(struct thread *self, struct kernel_settings (*read)(void))
{
    int64_t start = scope_now();
    struct kernel_settings settings = read();
    int64_t each = (scope_now() - start) / 3; /* and not 2, to err on the short side */
    if (!self->audit.syscall_time || each < self->audit.syscall_time)
        self->audit.syscall_time = MIN(each, MAX_SYSCALL_TIME);
    return settings;
}

static bool are_equal(const struct kernel_settings *a, const struct kernel_settings *b)
{
    return CPU_EQUAL(&a->cpus, &b->cpus) && a->nice == b->nice;
}

/* Returns the nice value that the calling thread, which has `own` now, is left with. */
static int restore(struct thread *self, struct kernel_settings own,
                   const struct kernel_settings *wanted)
{
    self->audit.clean = true;
    int saved = errno;
    bool changed = !CPU_EQUAL(&own.cpus, &wanted->cpus) &&
                   sched_setaffinity(0, sizeof wanted->cpus, &wanted->cpus) == 0;
    if (own.nice != wanted->nice && setpriority(PRIO_PROCESS, 0, wanted->nice) == 0) {
        own.nice = wanted->nice;
        changed = true;
    }
    errno = saved;
    if (changed)
        self->audit.paid_until = 0; /* the next job may well do the same */
    return own.nice;
}

void scope__settings_init(void)
{
    int saved = errno;
    process.main_thread = getpid();
    process.quota = scope__quota_cores("/proc/self/cgroup", "/sys/fs/cgroup");
    errno = saved;
}

void scope__settings_forget_parent(void)
{
    process.main_thread = getpid();
    store_relaxed(&process.lock.held, false);
    store_relaxed(&process.loans, 0);
}

static int cores_of(const struct kernel_settings *settings)
{
    int cpus = CPU_COUNT(&settings->cpus) ?: (int)sysconf(_SC_NPROCESSORS_ONLN);
    return MIN(cpus, process.quota);
}

int scope__settings_cores(void)
{
    struct kernel_settings settings = process_settings();
    return cores_of(&settings);
}

int scope__settings_handicap(void)
{
    int handicap = getpriority(PRIO_PROCESS, 0) - process_settings().nice;
    return MAX(handicap, 0);
}

void scope__settings_take_policy(void)
{
    int policy = sched_getscheduler(process.main_thread);
    struct sched_param priority;
    if (policy != sched_getscheduler(0) && sched_getparam(process.main_thread, &priority) == 0)
        sched_setscheduler(0, policy, &priority);
}

int scope__settings_take_process(struct thread *self)
{
    struct audit *audit = &self->audit;
    struct kernel_settings wanted = read_timed(self, process_settings);
    uselocale(LC_GLOBAL_LOCALE);
    self->fp_mode = fp_mode_get();
    if (!audit->clean || !are_equal(&wanted, &audit->taken)) {
        int handicap = restore(self, own_settings(), &wanted) - wanted.nice;
        audit->handicap = MAX(handicap, 0);
        audit->taken = wanted;
        self->sigmask = scope__sigmask_now();
    }
    return cores_of(&wanted);
}

static bool audit_is_affordable(struct audit *audit)
{
    int64_t now = scope_now();
    bool affordable = audit->paid_until < now;
    if (affordable)
        audit->paid_until =
            MAX(audit->paid_until, now - MAX_SAVED_AUDITS * AUDIT_PERIOD) + AUDIT_PERIOD;
    audit->clean &= affordable;
    audit->countdown = affordable ? 1 : JOBS_PER_CLOCK_READ;
    return affordable;
}

atomic_uchar *scope__habit_to_learn(const struct job *job)
{
    return job->group && scope__sched_client.may_skip(job->group) ? NULL : habit_of(job);
}

bool scope__audit_is_worthwhile(struct audit *audit, const struct job *job)
{
    unsigned char habit = load_relaxed(habit_of(job));
    if (habit == HABIT_UNTIDY || (habit == HABIT_UNKNOWN && scope__habit_to_learn(job))) {
        audit->countdown = 1;
        return true;
    }
    return audit->countdown <= 0 && audit_is_affordable(audit);
}

/* `habit` may be NULL. */
static void habit_learn(atomic_uchar *habit, bool changed)
{
    unsigned char unknown = HABIT_UNKNOWN;
    if (habit && changed)
        store_relaxed(habit, HABIT_UNTIDY);
    else if (habit && load_relaxed(habit) == unknown)
        atomic_compare_exchange_strong(habit, &unknown, HABIT_TIDY);
}

void scope__audit_note_job(struct thread *self, int64_t started_at)
{
    self->audit.clean &= scope_now() - started_at < self->audit.syscall_time;
}

/* Returns whether the thread had another. */
static bool take_global_locale(void)
{
    return uselocale(NULL) != LC_GLOBAL_LOCALE && uselocale(LC_GLOBAL_LOCALE);
}

void scope__audit_judge_worker(struct thread *self, atomic_uchar *habit)
{
    struct audit *audit = &self->audit;
    bool changed = take_global_locale();
    if (!audit->clean && habit && load_relaxed(habit) != HABIT_TIDY) {
        struct kernel_settings own = own_settings();
        own.nice -= audit->handicap;
        changed |= !are_equal(&own, &audit->taken);
    }
    habit_learn(habit, changed);
    if (changed)
        audit->paid_until = audit->countdown = 0;
}

void scope__audit_record_begin(struct thread *self, struct audit_record *record)
{
    record->kernel = read_timed(self, own_settings);
    record->fp_mode = fp_mode_get();
    record->hides_main = self->tid == process.main_thread && load_relaxed(&process.loans) % 2 == 0;
    self->audit.clean = true;
    if (!record->hides_main)
        return;
    spin_lock(&process.lock);
    process.before_loan = record->kernel;
    atomic_fetch_add(&process.loans, 1);
    spin_unlock(&process.lock);
}

bool scope__audit_record_restore(struct thread *self, const struct audit_record *record,
                                 atomic_uchar *habit)
{
    bool changed = take_global_locale();
    if (fp_mode_get() != record->fp_mode)
        fp_mode_set(record->fp_mode);
    struct kernel_settings own = self->audit.clean ? record->kernel : own_settings();
    habit_learn(habit, changed || !are_equal(&own, &record->kernel));
    return restore(self, own, &record->kernel) == record->kernel.nice;
}

void scope__audit_record_end(const struct audit_record *record)
{
    /* It is even already in the child of a fork. */
    if (record->hides_main && load_relaxed(&process.loans) % 2)
        atomic_fetch_add(&process.loans, 1);
}
