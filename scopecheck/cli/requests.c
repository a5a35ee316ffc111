#include "cli/requests.h"

#include "cli/answers.h"
#include "target/each.h"
#include "target/error.h"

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
                                 : (int)message->subject;
    server_reply(request->call, (struct reply){.status = status});
}

static struct check check_for(struct request *request)
{
    const struct message *message = &request->call->message;
    struct check check = {.inspection = {.caller = message->tid,
                                         .caller_blocked = message->blocked,
                                         .fail_if_denied = !message->last_try}};
    switch (message->kind) {
    case REQUEST_EXIT:
        check.inspection.final = true;
        check.conclude = conclude_exit;
        check.data = request;
        __attribute__((fallthrough));
    case REQUEST_EXEC:
        check.inspection.settle = true;
        check.question = (struct question){OCCASION_EXIT, .ending = ENDING_PROCESS};
        break;
    case REQUEST_INTERRUPT:
        check.inspection.caller_context = message->subject;
        check.question.occasion = OCCASION_INTERRUPT;
        break;
    default:
        check.question =
            (struct question){OCCASION_SCOPE_END, ENDING_LIBRARIES, .library = message->subject};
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

    if (kind != REQUEST_INTERRUPT && !has_findings(found)) {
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

    if (session_check(request->session, request->member, &check, &found, &error)) {
        if (check.conclude)
            return;
        reply.findings = found->findings->len;
        keep(request, found);
    } else if (error->code == ERROR_DENIED && !message->last_try) {
        reply.allow = getpid();
    } else if (error->code != ERROR_GONE) {
        session_fail(request->session, request->member, error);
        if (check.conclude) {
            conclude_exit(NULL, request);
            return;
        }
    }
    server_reply(request->call, reply);
}

static void note_started(struct session *session, struct member *member,
                         const struct message *message)
{
    bool after_exec =
        !message->generation && member->state != MEMBER_CHECKED && member->known_since;
    session_add(session, member, NULL);
    if (!after_exec)
        member = session_replace_member(session, member->pid);
    member->state = MEMBER_RUNNING;
    member->threaded = member->looked_at = false;
    member->hang.reported = false;
    g_clear_pointer(&member->modules, modules_unref);
}

/* The child may have been heard from already, and may even have left. */
static void note_spawned(struct session *session, const struct call_in *call)
{
    pid_t pid = (pid_t)call->message.subject;
    if (call->message.pid != call->pid || !session_covers(session, pid))
        return; /* its id belongs to another namespace */
    bool known = g_hash_table_contains(session->members, GINT_TO_POINTER(pid));
    struct member *child = session_member(session, pid);
    if (!known)
        child->state = MEMBER_EXECUTING;
    if (!child->program)
        child->program = g_intern_string(call->message.text);
}

void requests_handle(struct session *session, struct call_in *call, exit_policy *policy, void *data)
{
    const struct message *message = &call->message;
    if (wants_text(message)) {
        answers_give(session, call);
        return;
    }
    if (!session_covers(session, call->pid)) {
        server_reply(call, (struct reply){.status = (int)message->subject});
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
            member = session_replace_member(session, member->pid);
        member->state = MEMBER_EXECUTING;
        member->program = g_intern_string(message->text);
        break;
    case NOTICE_SPAWNED:
        note_spawned(session, call);
        break;
    case NOTICE_FOREIGN:
        member->state = MEMBER_CHECKED;
        session_mark_unchecked(session, member, message->text);
        break;
    case NOTICE_LEFT:
        session_add(session, member, NULL);
        member->state = MEMBER_CHECKED;
        break;
    case REQUEST_EXEC_FAILED:
        member->state = MEMBER_RUNNING;
        g_clear_pointer(&member->provisional, process_report_free);
        __attribute__((fallthrough));
    case REQUEST_KEEP_STDERR:
        server_reply(call, (struct reply){0});
        break;
    default:
        run_check(&(struct request){session, member, call, policy, data});
        break;
    }
}
