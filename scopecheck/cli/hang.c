#include "cli/hang.h"

#include "target/each.h"
#include "target/futex.h"
#include "target/procfs.h"
#include "target/task.h"

#include <signal.h>

enum { QUIET_TICKS = 2 };

/* A hash of where the threads sleep, if all are in waits that only the process itself could end;
 * else 0. */
static guint total_hang(pid_t pid)
{
    g_autoptr(GArray) tids = procfs_list(pid, "task");
    struct memory *memory = NULL;
    guint hash = 0;
    for (guint i = 0; tids && i < tids->len; i++) {
        struct thread thread = {.tid = g_array_index(tids, int, i)};
        enum task_state state = task_peek(pid, &thread);
        if (state == TASK_GONE)
            continue;
        /* A process that job control or a debugger has stopped is not hanging. */
        if (state == TASK_BLOCKED && in_untimed_futex_wait(&thread) && !memory &&
            task_letter(pid, thread.tid) == 'S')
            memory = procfs_memory(thread.tid, NULL);
        const struct mapping *mapping =
            memory ? memory_mapping_at(memory, futex_address(&thread)) : NULL;
        if (!memory || !in_untimed_futex_wait(&thread) || (mapping && mapping->shared)) {
            hash = 0;
            break;
        }
        hash = (hash * 31 + (guint)(thread.tid + futex_address(&thread))) | 1;
    }
    memory_free(memory);
    return hash;
}

static bool has_just_hung(struct member *member)
{
    int64_t cpu_time = process_cpu_time(member->pid);
    member->hang.quiet_ticks = cpu_time == member->hang.cpu_time ? member->hang.quiet_ticks + 1 : 0;
    member->hang.cpu_time = cpu_time;
    if (member->hang.quiet_ticks != QUIET_TICKS)
        return false;
    guint hash = total_hang(member->pid);
    if (!hash || hash == member->hang.examined)
        return false;
    member->hang.examined = hash;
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

/* Returns whether it ended the process. */
static bool examine(struct session *session, struct member *member)
{
    size_t known = report_summary(session->report).threads[VERDICT_LEAKED];
    if (!session_check_running(session, member, OCCASION_HANG))
        return false;

    enum on_hang policy = session->options->on_hang;
    if (policy == ON_HANG_KILL || (policy == ON_HANG_DEFAULT && member->pid == session->root &&
                                   is_deadlocked(member->report))) {
        g_ptr_array_add(member->report->notes,
                        (char *)g_intern_static_string("scopecheck ended the process"));
        member->state = MEMBER_CHECKED;
        session->ended_hang = true;
        kill(member->pid, SIGKILL);
        return true;
    }
    if (!member->hang.reported || report_summary(session->report).threads[VERDICT_LEAKED] > known)
        session_show(session);
    member->hang.reported = true;
    return false;
}

bool hang_suspected(struct session *session)
{
    g_autoptr(GPtrArray) members = session_live_members(session);
    FOR_EACH (const struct member, member, members) {
        guint hash = total_hang(member->pid);
        if (hash && hash != member->hang.examined)
            return true;
    }
    return false;
}

bool hang_watch(struct session *session)
{
    g_autoptr(GPtrArray) members = session_live_members(session);
    FOR_EACH (struct member, member, members)
        if (has_just_hung(member) && examine(session, member) && member->pid == session->root)
            return true;
    return false;
}
