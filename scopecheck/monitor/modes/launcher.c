/* Runs a program under the shim, and answers for its whole process tree in one report. */
#include "base/each.h"
#include "base/error.h"
#include "monitor/loop.h"
#include "monitor/modes/child.h"
#include "monitor/modes/inbox.h"
#include "monitor/modes/job.h"
#include "monitor/modes/modes.h"
#include "monitor/modes/relay.h"
#include "monitor/modes/variables.h"
#include "monitor/occasions/hang.h"
#include "monitor/occasions/requests.h"
#include "monitor/occasions/stall_report.h"
#include "monitor/occasions/unchecked.h"
#include "monitor/occasions/watch.h"
#include "monitor/program.h"
#include "monitor/stream.h"
#include "target/proc/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

/* How long descendants get to finish once the program has, and how often we look; in microseconds.
 * A daemon never finishes, and must not hold up whoever started it. */
enum { STRAGGLER_GRACE = 500 * 1000, STRAGGLER_POLL = 2 * 1000 };

struct launcher {
    struct session *session;
    struct server *server;
    struct watch *watch; /* or NULL */
    struct relay relay;
    bool killed; /* by us */

    GSource *timer;
    int64_t timeout, grace_end;
    bool stragglers_done;
};

static void handle_signals(void *relay)
{
    relay_signals(relay);
}

static void handle_call(struct call_in *call, void *data)
{
    struct launcher *launcher = data;
    uint32_t kind = call->message.kind;
    bool from_root = call->pid == launcher->session->root;
    /* The signal that is ending the caller may have been for the whole group. */
    if (kind == REQUEST_INTERRUPT || kind == REQUEST_SIGNALS)
        relay_signals(&launcher->relay);
    if (from_root && !launcher->relay.ended)
        relay_follow_group(&launcher->relay);
    if (from_root && kind == REQUEST_DEATH_SIGNAL)
        prctl(PR_SET_PDEATHSIG, (unsigned long)call->message.argument);
    if (from_root && kind == REQUEST_INTERRUPT && !launcher->session->signalled)
        hang_watch_read(launcher->relay.hangs, READING_HASTY);
    requests_handle(launcher->session, call, NULL, NULL);
}

static void end_tree(struct launcher *launcher, enum occasion occasion)
{
    struct session *session = launcher->session;
    hang_watch_read(launcher->relay.hangs, READING_LATEST);
    g_autoptr(GPtrArray) members = session_live_members(session);
    FOR_EACH (struct member, member, members) {
        struct check check = {.question.occasion = occasion};
        session_add(session, member, check_or_fail(session, member, &check));
    }
    hang_watch_explain(launcher->relay.hangs);
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    FOR_EACH (const struct member, member, members)
        g_array_append_val(pids, member->pid);
    stall_end_processes(session, pids);
    kill(session->root, SIGKILL);
    launcher->killed = true;
}

static void watch_if_due(struct launcher *launcher)
{
    struct session *session = launcher->session;
    g_autoptr(GError) error = NULL;
    if (g_get_monotonic_time() >= watch_due(launcher->watch) &&
        !watch_round(launcher->watch, (struct inspection){0}, &error) && error->code != ERROR_GONE)
        session_fail(session, session_member(session, session->root), error);
}

static int64_t next_duty(const struct launcher *launcher)
{
    int64_t due = MIN(hang_watch_due(launcher->relay.hangs), watch_due(launcher->watch));
    return launcher->killed ? LOOP_NEVER : MIN(due, launcher->timeout);
}

/* The time limit, the look for hangs and the rounds of --every, as they fall due. */
static void do_duties(void *data)
{
    struct launcher *launcher = data;
    struct session *session = launcher->session;
    int64_t now = g_get_monotonic_time();
    if (launcher->relay.ended)
        return;
    relay_follow_group(&launcher->relay); /* no signal tells of `fg` on a job that is running */
    if (now >= launcher->timeout &&
        session_member(session, session->root)->state != MEMBER_CHECKED) {
        end_tree(launcher, OCCASION_TIMEOUT);
    } else if (now >= MIN(hang_watch_due(launcher->relay.hangs), launcher->timeout)) {
        launcher->killed = hang_watch_tick(launcher->relay.hangs);
        if (now >= launcher->timeout)
            launcher->timeout = hang_watch_due(launcher->relay.hangs);
    }
    if (!launcher->killed)
        watch_if_due(launcher);
    loop_set_timer(launcher->timer, next_duty(launcher));
}

static void supervise(struct launcher *launcher)
{
    launcher->timeout = session_deadline(launcher->session);
    GSource *signals = loop_add_fd(launcher->relay.inbox, handle_signals, &launcher->relay);
    launcher->timer = loop_add_timer(next_duty(launcher), do_duties, launcher);
    loop_run(&launcher->relay.ended);
    loop_remove(launcher->timer);
    loop_remove(signals);
}

static bool has_stragglers(struct launcher *launcher)
{
    server_serve(launcher->server);
    g_autoptr(GPtrArray) members = session_live_members(launcher->session);
    return members->len;
}

/* A process that has gone may have left a message, which may name another that has not. So it takes
 * two looks in a row to show that none is left. */
static void look_for_stragglers(void *data)
{
    enum { LOOKS = 2 };
    struct launcher *launcher = data;
    int empty_looks = 0;
    while (empty_looks < LOOKS && !has_stragglers(launcher))
        empty_looks++;
    int64_t now = g_get_monotonic_time();
    launcher->stragglers_done = empty_looks == LOOKS || now >= launcher->grace_end;
    loop_set_timer(launcher->timer, now + STRAGGLER_POLL);
}

static void await_stragglers(struct launcher *launcher)
{
    launcher->grace_end = g_get_monotonic_time() + (launcher->killed ? 0 : STRAGGLER_GRACE);
    launcher->timer = loop_add_timer(0, look_for_stragglers, launcher);
    loop_run(&launcher->stragglers_done);
    loop_remove(launcher->timer);
    server_serve(launcher->server);
}

static void list_unchecked(struct launcher *launcher, char *const *program)
{
    struct session *session = launcher->session;
    unchecked_read_mark(session);
    g_autoptr(GList) members = g_hash_table_get_values(session->members);
    for (GList *at = members; at; at = at->next) {
        struct member *member = at->data;
        session_add(session, member, NULL);
        /* It had no threads left to check, so those that the watch last saw are gone. */
        if (launcher->watch && member->state == MEMBER_CHECKED && member->report &&
            member->report->occasion == OCCASION_REQUEST)
            session_add(session, member, process_report_new(member->pid, member->report->command));
        unchecked_account_for(session, member,
                              member->pid == session->root &&
                                  launcher->relay.end.si_code == CLD_EXITED);
    }
    struct member *root = session_member(session, session->root);
    if (!root->report)
        session_add(session, root, process_report_new(root->pid, program));
}

/* Any process of a container may reach its standard streams through /proc/1/fd. */
static bool keeps_stream(int fd)
{
    return fd == STDERR_FILENO || (fd < STDERR_FILENO && getpid() == 1);
}

/* Whoever reads the program's output, or wants its lock, waits until every copy is closed. Our own
 * descriptors are those that close on exec. */
static void let_go_of_inherited(const struct session *session,
                                bool (*needs_fd)(const struct session *session, int fd))
{
    g_autoptr(GArray) descriptors = procfs_list(getpid(), "fd");
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (guint i = 0; descriptors && i < descriptors->len; i++) {
        int fd = g_array_index(descriptors, int, i);
        if (!keeps_stream(fd) && fcntl(fd, F_GETFD) == 0 && !needs_fd(session, fd))
            dup2(null, fd);
    }
    close(null);
}

/* Returns 0, or the status for a program that could not be started. */
static int start(struct launcher *launcher, char *const *program, const char *shim)
{
    struct session *session = launcher->session;
    const char *name = program[0];
    struct channel channel;
    g_autoptr(GError) error = NULL;
    launcher->server = server_listen(&channel, handle_call, launcher, &error);
    if (!launcher->server) {
        stream_message(STDERR_FILENO, "%s", error->message);
        return STATUS_UNCHECKED;
    }

    /* A static program ignores the shim, but passes it on to its descendants. */
    g_autofree char *file = NULL;
    enum obstacle obstacle = program_obstacle(name, &file);
    bool unchanged = obstacle_upsets_loader(obstacle) || (obstacle > OBSTACLE_MISSING && !*environ);
    g_auto(GStrv) environment =
        unchanged ? g_get_environ()
                  : variables_for_shim(shim, &channel, session->settings->scopes->len);
    job_init();
    launcher->relay.inbox = inbox_open();
    session->root = child_start(program, environment, &launcher->relay.witness);
    if (session->root < 0) {
        int cause = errno;
        stream_message(STDERR_FILENO, "cannot run %s: %s", name, g_strerror(cause));
        return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    }
    struct member *root = session_member(session, session->root);
    root->state = MEMBER_EXECUTING;
    root->program = g_steal_pointer(&file);
    root->obstacle = obstacle;
    return 0;
}

void launcher_abort(void)
{
    child_mirror_end(&(siginfo_t){.si_code = CLD_KILLED, .si_status = SIGABRT});
}

static int run(struct launcher *launcher, char *const *program)
{
    launcher->watch = watch_new(launcher->session);
    supervise(launcher);
    job_take_terminal_back(launcher->session->root);
    g_clear_pointer(&launcher->relay.witness, witness_dismiss);
    await_stragglers(launcher);
    g_clear_pointer(&launcher->server, server_free);
    list_unchecked(launcher, program);
    if (!launcher->killed)
        hang_watch_explain(launcher->relay.hangs);
    watch_end(launcher->watch);
    int status = session_finish(launcher->session);
    if ((status || launcher->killed) && launcher->session->settings->abort_on_error)
        launcher_abort();
    if (launcher->killed)
        return status ? status : STATUS_TIMEOUT;
    int own = child_mirror_end(&launcher->relay.end);
    return own ? own : status;
}

int launcher_run(struct session *session, char *const *program, const char *shim,
                 bool (*needs_fd)(const struct session *session, int fd))
{
    struct launcher launcher = {.session = session, .relay.session = session};
    int status = start(&launcher, program, shim);
    if (!status) {
        launcher.relay.hangs = hang_watch_new(session, true);
        let_go_of_inherited(session, needs_fd);
        status = run(&launcher, program);
    } else if (session->settings->abort_on_error) {
        launcher_abort();
    }
    server_free(launcher.server);
    hang_watch_free(launcher.relay.hangs);
    return status;
}
