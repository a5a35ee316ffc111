#include "monitor/occasions/requests.h"

#include "base/each.h"
#include "base/error.h"
#include "monitor/occasions/answers.h"
#include "monitor/occasions/hang.h"
#include "monitor/occasions/unchecked.h"
#include "monitor/occasions/unloading.h"
#include "target/proc/proc_process.h"
#include "target/proc/procfs.h"

#include <unistd.h>

struct request {
    struct session *session;
    struct member *member;
    struct call_in *call;
    exit_policy *policy;
    void *data;
};

static bool has_findings(const struct process_report *process)
{
    FOR_EACH (const struct finding, finding, process->findings)
        if (finding->verdict != VERDICT_LIVE)
            return true;
    return false;
}

static void conclude_exit(struct process_report *found, void *data)
{
    const struct request *request = data;
    const struct message *message = &request->call->message;
    struct member *member = request->member;
    /* A large tree would otherwise fill the report with processes that have nothing to say. */
    if (found && !has_findings(found) && !member->report && member->pid != request->session->root)
        g_clear_pointer(&found, process_report_free);
    session_add(request->session, member, found);
    if (message->missed) {
        g_autoptr(GError) error = g_error_new_literal(
            SCOPECHECK_ERROR, ERROR_FAILED, "the analyser gave no answer at the end of a scope");
        session_fail(request->session, member, error);
    }
    member->state = MEMBER_CHECKED;
    int status = request->policy ? request->policy(request->session, message, request->data)
                                 : (int)message->argument;
    server_reply(request->call, (struct reply){.status = status});
}

/* A harness may end its servers by a signal as a matter of course, as a pipeline does its writers.
 * Their live threads are of interest only if the whole run is being interrupted. */
static void conclude_interrupt(struct process_report *found, void *data)
{
    const struct request *request = data;
    struct session *session = request->session;
    bool launched = !request->policy;
    bool ends_run = request->member->pid == session->root || session->signalled;
    session_note_killed(session, request->member);
    if (launched && ends_run && request->call->message.kind == REQUEST_INTERRUPT) {
        session_add(session, request->member, found);
    } else {
        hang_excuse_parking(found);
        session_add_if_faulty(session, request->member, found);
    }
    request->member->state = MEMBER_CHECKED;
    if (request->policy)
        request->policy(session, &request->call->message, request->data);
    server_reply(request->call, (struct reply){0});
}

static struct check check_for(struct request *request)
{
    const struct message *message = &request->call->message;
    struct check check = {.inspection = {.caller = message->tid,
                                         .caller_blocked = message->blocked,
                                         .fail_if_denied = !message->last_try},
                          .data = request};
    switch (message->kind) {
    case REQUEST_EXIT:
        check.inspection.final = true;
        check.conclude = conclude_exit;
        __attribute__((fallthrough));
    case REQUEST_EXEC:
        check.inspection.settle = true;
        check.question = (struct question){OCCASION_EXIT, .ending = ENDING_PROCESS};
        break;
    case REQUEST_SHUTDOWN:
        check.question = (struct question){OCCASION_EXIT, .ending = ENDING_INTERPRETER};
        break;
    case REQUEST_INTERRUPT:
    case REQUEST_BROKEN_PIPE:
        check.inspection.final = true;
        check.conclude = conclude_interrupt;
        check.inspection.caller_context = message->argument;
        check.question.occasion = OCCASION_INTERRUPT;
        break;
    default:
        check.question =
            (struct question){OCCASION_SCOPE_END, ENDING_LIBRARIES, .library = message->argument};
        break;
    }
    return check;
}

static void keep(struct request *request, struct process_report *found)
{
    struct member *member = request->member;
    uint32_t kind = request->call->message.kind;
    if (kind == REQUEST_UNLOADED)
        g_clear_pointer(&member->provisional, process_report_free);

    if (!has_findings(found)) {
        process_report_free(found);
    } else if (kind == REQUEST_UNLOADING && member->provisional) {
        process_report_merge(member->provisional, found);
    } else if (kind == REQUEST_UNLOADING || kind == REQUEST_EXEC) {
        session_add(request->session, member, NULL);
        member->provisional = found;
    } else {
        session_add(request->session, member, found);
    }
}

static void run_check(struct request *request)
{
    const struct message *message = &request->call->message;
    struct check check = check_for(request);
    struct process_report *found = NULL;
    g_autoptr(GError) error = NULL;
    struct reply reply = {0};
    bool exiting = message->kind == REQUEST_EXIT;

    if (check_member(request->session, request->member, &check, &found, &error)) {
        if (check.conclude)
            return;
        reply.findings = found->findings->len;
        keep(request, found);
    } else if (error->code == ERROR_DENIED && !message->last_try) {
        reply.allow = getpid();
    } else if (error->code != ERROR_GONE || (request->policy && exiting)) {
        /* A launcher learns later whether it was really gone. Without one, this is the last word.
         */
        session_fail(request->session, request->member, error);
        if (exiting) {
            conclude_exit(NULL, request);
            return;
        }
    }
    server_reply(request->call, reply);
}

/* A library is about to go, whose names a later report may need. */
static void remember_modules(struct session *session, struct member *member, struct call_in *call)
{
    g_autoptr(GError) error = NULL;
    /* The first thread may have ended. The sender's id is of use if it numbers threads as we do. */
    pid_t tid = call->message.pid == call->pid ? call->message.tid : call->pid;
    struct memory *memory = procfs_memory(tid, &error);
    if (memory) {
        struct modules *earlier = member->modules;
        member->modules = modules_new(memory, tid, earlier);
        modules_unref(earlier);
        memory_free(memory);
        check_match_functions(session, member->modules);
    }
    server_reply(call, (struct reply){.allow = memory || call->message.last_try ? 0 : getpid()});
}

static void check_unloading(struct request *request)
{
    struct check check = check_for(request);
    if (unloading_is_harmless(request->member, &check))
        remember_modules(request->session, request->member, request->call);
    else
        run_check(request);
}

/* For a new process with an id that was used before. */
static struct member *start_afresh(struct session *session, struct member *member)
{
    member->known_since = 0;
    unchecked_account_for(session, member, false);
    return session_replace_member(session, member->pid);
}

/* Whether a process that has just started is the one that we know by its id. It may have ended by
 * the time that we read its message. */
static bool is_same_process(const struct member *member, const struct message *started)
{
    if (member->state == MEMBER_CHECKED)
        return false;
    /* Of a fork child, we have at most been told by its parent. */
    if (started->generation)
        return member->state == MEMBER_RUNNING && !member->threaded && !member->foreign;
    return member->known_since ||
           (member->state == MEMBER_EXECUTING && member->obstacle <= OBSTACLE_MISSING);
}

static struct member *note_started(struct session *session, struct member *member,
                                   const struct message *message)
{
    session_add(session, member, NULL);
    if (!is_same_process(member, message))
        member = start_afresh(session, member);
    member->known_since = boot_time_now();
    member->state = MEMBER_RUNNING;
    member->threaded = member->looked_at = member->cut_off = false;
    g_clear_pointer(&member->exit_wait.leftovers, process_report_free);
    if (!message->generation) {
        member->lacks_shim = false;
        session->programs++;
    }
    g_clear_pointer(&member->modules, modules_unref);
    g_clear_pointer(&member->foreign, g_free);
    return member;
}

static void note_exec(struct session *session, struct member *member, const struct message *message)
{
    session->programs++;
    uint64_t obstacle = message->argument >> 32;
    member->state = MEMBER_EXECUTING;
    member->obstacle = obstacle < OBSTACLES ? obstacle : OBSTACLE_NONE;
    member->confined = message->confined;
    g_free(member->program);
    member->program = g_strdup(message->text);
}

/* The child may have been heard from already, and may even have left. */
static void note_spawned(struct session *session, const struct member *parent,
                         const struct call_in *call)
{
    const struct message *message = &call->message;
    pid_t pid = (pid_t)message->argument;
    if (message->pid != call->pid || !session_covers(session, pid))
        return; /* its id belongs to another namespace */
    bool known = g_hash_table_contains(session->members, GINT_TO_POINTER(pid));
    struct member *child = session_member(session, pid);
    if (!known && *message->text)
        note_exec(session, child, message);
    else if (!child->program)
        child->program = g_strdup(*message->text ? message->text : parent->program);
}

/* A signal ends the only thread where it is, which is not to move on. */
static void settle_first_thread(struct process_report *process)
{
    FOR_EACH (struct finding, finding, process->findings)
        finding->settled |= finding->tid == process->pid && finding->verdict == VERDICT_LEAKED;
}

void requests_handle(struct session *session, struct call_in *call, exit_policy *policy, void *data)
{
    const struct message *message = &call->message;
    if (wants_text(message)) {
        answers_give(session, call);
        return;
    }
    if (message->kind == REQUEST_GRACE) {
        double grace = session->settings->grace;
        server_reply(call, (struct reply){.has_grace = grace != GRACE_DEFAULT,
                                          .grace = (uint32_t)CLAMP(grace * 1000, 0, G_MAXINT)});
        return;
    }
    if (message->kind == REQUEST_PROGRAM) {
        bool shares_our_ids = message->pid == call->pid;
        server_reply(call, (struct reply){.program = shares_our_ids ? session->root : 0});
        return;
    }
    if (!session_covers(session, call->pid)) {
        server_reply(call, (struct reply){.status = (int)message->argument});
        return;
    }

    struct member *member = session_member(session, call->pid);
    switch (message->kind) {
    case NOTICE_STARTED:
        note_started(session, member, message);
        break;
    case NOTICE_THREADED:
        member->threaded = true;
        break;
    case NOTICE_EXEC:
        if (member->state == MEMBER_CHECKED) /* a vfork child, with an id that was used before */
            member = start_afresh(session, member);
        if (!member->provisional)
            session_note_no_threads(session, member);
        note_exec(session, member, message);
        break;
    case NOTICE_SPAWNED:
        note_spawned(session, member, call);
        break;
    case NOTICE_FOREIGN:
        note_started(session, member, message)->foreign = g_strdup(message->text);
        break;
    case NOTICE_CUT_OFF:
        if (member->state == MEMBER_CHECKED) /* as for NOTICE_EXEC */
            member = start_afresh(session, member);
        member->cut_off = true;
        member->program = member->program ?: g_strdup(message->text);
        break;
    case NOTICE_SHELL:
        unchecked_account_for_shell(session, member);
        break;
    case NOTICE_LEFT:
        if (message->argument && member->report)
            settle_first_thread(member->report);
        session_note_no_threads(session, member);
        member->state = MEMBER_CHECKED;
        break;
    case REQUEST_MODULES:
        remember_modules(session, member, call);
        break;
    case REQUEST_UNLOADING:
        check_unloading(&(struct request){session, member, call, policy, data});
        break;
    case REQUEST_EXEC_FAILED:
        member->state = MEMBER_RUNNING;
        g_clear_pointer(&member->provisional, process_report_free);
        __attribute__((fallthrough));
    case REQUEST_KEEP_STDERR:
    case REQUEST_SIGNALS:
    case REQUEST_DEATH_SIGNAL:
        server_reply(call, (struct reply){0});
        break;
    default:
        run_check(&(struct request){session, member, call, policy, data});
        break;
    }
}
