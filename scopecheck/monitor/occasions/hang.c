#include "monitor/occasions/hang.h"

#include "abi/channel.h"
#include "base/each.h"
#include "report/common/groups.h"
#include "target/futex.h"
#include "target/proc/proc_process.h"
#include "target/proc/proc_thread.h"
#include "target/proc/procfs.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

enum { QUIET_TICKS = 2 };

static bool awaits_child_or_signal(const struct thread *thread)
{
    long call = thread->syscall;
    return call == SYS_wait4 || call == SYS_waitid || cpu_is_pause(call, thread->arguments) ||
           call == SYS_rt_sigsuspend || (call == SYS_rt_sigtimedwait && !thread->arguments[2]);
}

/* Another process may wake a futex in shared memory. */
static bool is_private(struct memory **memory, const struct thread *thread)
{
    *memory = *memory ?: procfs_memory(thread->tid, NULL);
    const struct mapping *mapping =
        *memory ? memory_mapping_at(*memory, futex_address(thread)) : NULL;
    return *memory && !(mapping && mapping->shared);
}

static struct sleep find_sleep(pid_t pid)
{
    g_autoptr(GArray) tids = procfs_list(pid, "task");
    struct memory *memory = NULL;
    struct sleep sleep = {.in_futexes = true};
    for (guint i = 0; tids && i < tids->len; i++) {
        struct thread thread = {.tid = g_array_index(tids, int, i)};
        enum proc_thread_state state = proc_thread_peek(pid, &thread);
        if (state == PROC_THREAD_GONE)
            continue;
        bool in_futex = in_untimed_futex_wait(&thread) && is_private(&memory, &thread);
        /* A process that job control or a debugger has stopped is not hanging. */
        if (state != PROC_THREAD_BLOCKED || !(in_futex || awaits_child_or_signal(&thread)) ||
            (!sleep.waits && proc_thread_letter(pid, thread.tid) != 'S')) {
            sleep.waits = 0;
            break;
        }
        sleep.in_futexes &= in_futex;
        sleep.waits = (sleep.waits * 31 + (guint)(thread.tid + thread.arguments[0])) | 1;
    }
    memory_free(memory);
    sleep.in_futexes &= sleep.waits != 0;
    return sleep;
}

/* Returns whether the process's alarm is set; or `unknown` if it has no shim to tell us. */
static bool alarm_is_set(pid_t pid, bool unknown)
{
    g_autoptr(GArray) tids = procfs_list(pid, "task");
    pid_t live = tids && tids->len ? g_array_index(tids, int, tids->len - 1) : pid;
    struct memory *memory = procfs_memory(live, NULL);
    if (!memory)
        return true;
    struct modules *modules = modules_new(memory, live, NULL);
    uint64_t address = 0;
    for (size_t i = 0; !address && i < modules_count(modules); i++)
        address = module_lookup(modules_nth(modules, i), CHANNEL_ALARM_SYMBOL);
    int64_t expiry;
    bool set = address && memory_peek(memory, address, &expiry, sizeof expiry)
                   ? expiry > g_get_monotonic_time() - HANG_TICK
                   : unknown;
    modules_unref(modules);
    memory_free(memory);
    return set;
}

/* /proc lists POSIX timers without saying whether they are armed, so each is taken to be. */
static enum timer find_timer(const struct session *session, const struct member *member)
{
    uint64_t caught = proc_process_caught_signals(member->pid);
    uint64_t signals = proc_process_timers(member->pid, NULL);
    bool catches_alarm = caught & SIGNAL_BIT(SIGALRM);
    struct itimerval ours = {0}; /* which we forward */
    if (member->pid == session->root)
        getitimer(ITIMER_REAL, &ours);
    if (timerisset(&ours.it_value) || (member->foreign && catches_alarm) ||
        alarm_is_set(member->pid, catches_alarm))
        signals |= SIGNAL_BIT(SIGALRM);
    return signals & caught ? TIMER_HANDLED : signals ? TIMER_SET : TIMER_NONE;
}

static void update_sleep(const struct session *session, struct member *member)
{
    int64_t cpu_time = proc_process_cpu_time(member->pid);
    member->hang.quiet_ticks = cpu_time == member->hang.cpu_time ? member->hang.quiet_ticks + 1 : 0;
    member->hang.cpu_time = cpu_time;
    if (member->hang.quiet_ticks > QUIET_TICKS)
        return;
    struct sleep *sleep = &member->hang.sleep;
    *sleep = member->hang.quiet_ticks == QUIET_TICKS ? find_sleep(member->pid) : (struct sleep){0};
    if (sleep->in_futexes)
        sleep->timer = find_timer(session, member);
}

static bool is_news(struct sleep now, struct sleep examined)
{
    return now.in_futexes && (now.waits != examined.waits || now.timer < examined.timer ||
                              now.with_tree > examined.with_tree);
}

/* Such as a child of a static program, or any with --trace-children=no. */
static bool has_unknown_child(const struct session *session, pid_t pid)
{
    g_autoptr(GArray) tids = procfs_list(pid, "task");
    for (guint i = 0; tids && i < tids->len; i++) {
        g_autofree char *children =
            procfs_read(pid, "task/%d/children", g_array_index(tids, int, i));
        if (!children)
            return true;
        pid_t child;
        for (char *at = children; (child = (pid_t)strtol(at, &at, 10)) > 0;) {
            const struct member *known =
                g_hash_table_lookup(session->members, GINT_TO_POINTER(child));
            if ((!known || !known->hang.sleep.waits) && proc_process_alive_since(child, INT64_MAX))
                return true;
        }
    }
    return false;
}

static bool all_sleep(const GPtrArray *members)
{
    FOR_EACH (const struct member, member, members)
        if (!member->hang.sleep.waits)
            return false;
    return true;
}

/* For members that all sleep: whether only a signal from outside could wake any. */
static bool tree_is_stuck(const struct session *session, const GPtrArray *members)
{
    FOR_EACH (const struct member, member, members)
        if (has_unknown_child(session, member->pid) || find_timer(session, member) != TIMER_NONE)
            return false;
    return true;
}

/* Other hangs may be a program that has parked itself until a signal ends it. */
static bool is_deadlocked(const struct process_report *process)
{
    bool by_locks = false;
    FOR_EACH (const struct finding, finding, process->findings) {
        if (finding->verdict == VERDICT_LIVE || finding->verdict == VERDICT_BACKGROUND)
            return false;
        by_locks |= !finding->suppressed && reason_is_deadlock(finding->reason);
    }
    return by_locks;
}

void hang_excuse_parking(struct process_report *process)
{
    struct finding *first = NULL;
    FOR_EACH (struct finding, finding, process->findings) {
        if (finding->waits_for == process->pid)
            return;
        first = finding->tid == process->pid ? finding : first;
    }
    if (first && first->reason == REASON_UNREACHABLE)
        finding_unprove(first, "it may be waiting for a signal to end the process");
}

static void show(struct session *session, struct member *member, struct process_report *found)
{
    size_t known = report_summary(session->report).threads[VERDICT_LEAKED];
    session_add(session, member, found);
    if (!member->hang.reported || report_summary(session->report).threads[VERDICT_LEAKED] > known)
        session_show(session);
    member->hang.reported = true;
}

/* A handler may break a deadlock, or end the program as it was meant to end. */
static void leave_to_timer(struct session *session, struct member *member,
                           struct process_report *found)
{
    if (!is_deadlocked(found)) {
        process_report_free(found);
        return;
    }
    FOR_EACH (struct finding, finding, found->findings) {
        if (finding->verdict != VERDICT_LEAKED)
            continue;
        g_autofree char *cause =
            g_strdup_printf("%s, but a timer's handler has yet to run", finding->why);
        finding_unprove(finding, cause);
    }
    show(session, member, found);
    member->hang.reported = false;
}

/* Returns whether it ended the process. */
static bool examine(struct session *session, struct member *member, bool tree_stuck)
{
    struct check check = {.question.occasion = OCCASION_HANG};
    struct process_report *found = check_or_fail(session, member, &check);
    if (!found)
        return false;
    if (member->hang.sleep.timer == TIMER_HANDLED) {
        leave_to_timer(session, member, found);
        return false;
    }

    bool deadlocked = is_deadlocked(found), root = member->pid == session->root;
    enum on_hang policy = session->settings->on_hang;
    if (policy == ON_HANG_KILL ? deadlocked || tree_stuck
                               : policy == ON_HANG_DEFAULT && deadlocked && root) {
        process_report_note(found, "scopecheck ended the process");
        session_add(session, member, found);
        member->state = MEMBER_CHECKED;
        session->ended_hang = true;
        kill(member->pid, SIGKILL);
        return true;
    }
    /* It may be idle until a process that still runs has a use for it. */
    if (!tree_stuck && !root)
        hang_excuse_parking(found);
    if (tree_stuck || process_faults(found))
        show(session, member, found);
    else
        session_add_if_faulty(session, member, found);
    return false;
}

bool hang_suspected(struct session *session)
{
    g_autoptr(GPtrArray) members = session_live_members(session);
    FOR_EACH (const struct member, member, members) {
        struct sleep sleep = find_sleep(member->pid);
        if (sleep.in_futexes && sleep.waits != member->hang.examined.waits)
            return true;
    }
    return false;
}

bool hang_watch(struct session *session)
{
    g_autoptr(GPtrArray) members = session_live_members(session);
    FOR_EACH (struct member, member, members)
        update_sleep(session, member);
    bool tree_sleeps = all_sleep(members);
    FOR_EACH (struct member, member, members) {
        member->hang.sleep.with_tree = tree_sleeps;
        if (!is_news(member->hang.sleep, member->hang.examined))
            continue;
        member->hang.examined = member->hang.sleep;
        if (examine(session, member, tree_sleeps && tree_is_stuck(session, members)) &&
            member->pid == session->root)
            return true;
    }
    return false;
}
