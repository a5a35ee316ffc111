#include "monitor/occasions/unchecked.h"

#include "abi/tree_mark.h"
#include "monitor/program.h"
#include "target/proc/proc_process.h"
#include "target/proc/proc_thread.h"

struct omission {
    const char *why; /* or NULL, if there was nothing to check */
    bool may_have_threads;
};

static const char out_of_reach[] = "its shim could not reach scopecheck from its sandbox";

/* It has not been heard from since it called exec, or never. */
static struct omission find_for_silent(const struct member *member, bool alive)
{
    if (member->obstacle == OBSTACLE_LISTING && !alive)
        return (struct omission){0};
    if (member->obstacle > OBSTACLE_MISSING)
        return (struct omission){program_obstacle_phrase(member->obstacle),
                                 program_may_start_threads(member->program)};
    if (member->confined)
        return (struct omission){out_of_reach, program_may_start_threads(member->program)};
    if (alive || member->lacks_shim)
        return (struct omission){"the shim was not loaded into it",
                                 program_may_start_threads(member->program)};
    return (struct omission){"it ended before the shim was loaded into it", false};
}

/* What it has leaked so far can still be proven. */
static struct omission check_straggler(struct session *session, struct member *member)
{
    const char *why = "it was still running when the program ended";
    if (proc_thread_stat(member->pid, member->pid).threads == 1)
        return (struct omission){why, process_may_start_threads(member->pid)};
    struct check check = {.question.occasion = OCCASION_REQUEST};
    struct process_report *found = check_or_fail(session, member, &check);
    if (found)
        session_add_if_faulty(session, member, found);
    return (struct omission){why, !found};
}

static struct omission find_omission(struct session *session, struct member *member, bool exited)
{
    bool alive = member->known_since && proc_process_alive_since(member->pid, member->known_since);
    if (member->foreign)
        return (struct omission){member->foreign, member->threaded};
    if (member->state == MEMBER_CHECKED)
        return (struct omission){0};
    if (member->state == MEMBER_EXECUTING || member->lacks_shim)
        return find_for_silent(member, alive);
    if (alive)
        return check_straggler(session, member);
    if (member->cut_off)
        return (struct omission){out_of_reach, true};
    if (exited)
        return (struct omission){"it left without telling the shim, as through a raw exit_group",
                                 true};
    session_note_killed(session, member);
    if (!member->threaded || member->looked_at)
        return (struct omission){0};
    return (struct omission){member->pid == session->root ? "a signal ended it"
                                                          : "a signal or a raw exit_group ended it",
                             true};
}

static void record(struct session *session, struct member *member, struct omission omission)
{
    session_mark_unchecked(session, member, omission.why);
    session->missed_threads |= omission.may_have_threads;
    session->failed |= session->settings->fail_on_unchecked;
}

void unchecked_account_for(struct session *session, struct member *member, bool exited)
{
    struct omission omission = find_omission(session, member, exited);
    if (!omission.why)
        return;
    record(session, member, omission);
    session->failed |= member->pid == session->root;
}

void unchecked_account_for_shell(struct session *session, struct member *parent)
{
    if (parent->lost_shell || !session->settings->trace_children)
        return;
    parent->lost_shell = true;
    g_autofree char *name = g_strconcat("a shell of ", parent->program ?: "?", NULL);
    record(session, &(struct member){.pid = parent->pid, .program = name},
           (struct omission){out_of_reach, true});
}

void unchecked_read_mark(struct session *session)
{
    struct rlimit limit;
    if (getrlimit(TREE_MARK_LIMIT, &limit) != 0)
        return;
    pid_t sender = (pid_t)limit.rlim_cur;
    if (limit.rlim_cur == cut_off_mark(sender) && session_covers(session, sender))
        session_member(session, sender)->cut_off = true;
}
