/* The analyser of one preloaded program. It stays until the program ends, so that every check goes
 * into one report. */
#include "abi/tree_mark.h"
#include "monitor/loop.h"
#include "monitor/modes/modes.h"
#include "monitor/occasions/answers.h"
#include "monitor/occasions/requests.h"
#include "monitor/stream.h"
#include "report/common/groups.h"
#include "target/proc/proc_thread.h"
#include "target/proc/procfs.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How long we keep the program's stderr with nothing to say, in microseconds. */
enum { STDERR_LEASE = G_USEC_PER_SEC };

struct service {
    pid_t pid;
    struct session *session;
    GError *error; /* why there is no session */
    int text_fd;
    service_opener *open;
    GSource *lease; /* on `text_fd` */
    GSource *exits; /* tells of the process's end */
    bool descendant, stderr_closed, executing, finished, done;
};

/* It reads the same options, and the files that they name are for its own report. */
static bool is_scopecheck(pid_t pid)
{
    g_autofree char *theirs = procfs_program(pid), *ours = procfs_program(getpid());
    return theirs && g_strcmp0(theirs, ours) == 0;
}

static void open_session(struct service *service)
{
    struct session *session = service->session =
        service->open(service->pid, service->descendant, &service->error);
    if (!session)
        return;
    /* --scope's functions may well be in another process of the tree. */
    if (service->descendant)
        g_ptr_array_set_size(session->unmatched, 0);
    session->root = service->descendant && !session->settings->trace_children ? 0 : service->pid;
}

static bool has_something_to_say(const struct service *service)
{
    const struct session *session = service->session;
    if (!session || !session->root)
        return false;
    struct summary summary = report_summary(session->report);
    const struct member *member = session_member(service->session, service->pid);
    return session->failed || (member->provisional && process_faults(member->provisional)) ||
           summary.threads[VERDICT_LEAKED] + summary.threads[VERDICT_UNJOINED] +
               summary.threads[VERDICT_OUTLIVED];
}

/* The outermost ancestor that has the shim, or 0. */
static pid_t first_of_tree(pid_t pid)
{
    pid_t first = 0;
    while (pid > 0) {
        pid = proc_thread_status_id(pid, "PPid");
        g_autofree char *mappings = pid > 0 ? procfs_read(pid, "maps") : NULL;
        if (mappings && strstr(mappings, "/libscopecheck.so"))
            first = pid;
    }
    return first;
}

static void mark_first_of_tree(pid_t descendant, bool findings)
{
    pid_t first = first_of_tree(descendant);
    struct rlimit limit;
    if (!first || prlimit(first, TREE_MARK_LIMIT, NULL, &limit) != 0 ||
        limit.rlim_cur == tree_mark(first))
        return;
    limit.rlim_cur = findings ? tree_mark(first) : unchecked_mark(first);
    prlimit(first, TREE_MARK_LIMIT, &limit, NULL);
}

/* What its descendants add to the status of the first process. */
static int status_of_tree(const struct service *service)
{
    struct rlimit limit;
    if (prlimit(service->pid, TREE_MARK_LIMIT, NULL, &limit) != 0)
        return 0;
    if (limit.rlim_cur == unchecked_mark(service->pid) &&
        service->session->settings->trace_children) {
        stream_message(service->text_fd,
                       "a descendant of pid %d was not checked; its standard error says why",
                       service->pid);
        return STATUS_UNCHECKED;
    }
    if (limit.rlim_cur != tree_mark(service->pid))
        return 0;
    stream_message(service->text_fd, "a descendant of pid %d has reported findings", service->pid);
    return service->session->settings->error_exitcode;
}

/* A descendant's status is its parent's business: tar would take xz's 23 for a failure. */
static int decide_status(struct session *session, const struct message *message, void *data)
{
    struct service *service = data;
    int status =
        !service->descendant || has_something_to_say(service) ? session_finish(session) : 0;
    service->finished = true;
    if (service->descendant && status)
        mark_first_of_tree(service->pid, status == session->settings->error_exitcode);
    else if (!service->descendant && !status)
        status = status_of_tree(service);
    bool ours = !service->descendant || session->settings->error_exitcode_set;
    return ours && !(message->argument & 0xff) ? status : (int)message->argument;
}

static void refuse(struct service *service, const struct call_in *call)
{
    int status = (int)call->message.argument;
    if (wants_text(&call->message)) {
        answers_refuse(call, service->error->message);
        return;
    }
    if (call->message.kind == REQUEST_EXIT)
        stream_message(service->text_fd, "not checked: %s", service->error->message);
    bool stands = status & 0xff || service->descendant;
    server_reply(call,
                 (struct reply){.status = stands ? status : STATUS_UNCHECKED, .unchecked = true});
}

static void handle_call(struct call_in *call, void *data)
{
    struct service *service = data;
    if (call->pid != service->pid)
        return;
    /* A program that has closed stderr may since have opened a file of its own there. */
    if (call->attached >= 0 && !service->stderr_closed) {
        if (service->text_fd >= 0)
            close(service->text_fd);
        service->text_fd = g_steal_fd(&call->attached);
    }
    service->stderr_closed |= call->message.kind == REQUEST_KEEP_STDERR;
    bool first = !service->session && !service->error;
    if (first)
        open_session(service);

    if (service->session) {
        service->session->text_fd = service->text_fd;
        requests_handle(service->session, call, decide_status, service);
    } else {
        refuse(service, call);
    }
    service->executing = call->message.kind == REQUEST_EXEC;
    /* The report's files are for the program that the process is becoming. */
    if (first && service->executing && !has_something_to_say(service))
        g_clear_pointer(&service->session, session_free);
    loop_set_timer(service->lease, g_get_monotonic_time() + STDERR_LEASE);
}

static void end_lease(void *data)
{
    struct service *service = data;
    /* It has not come back to say that its exec failed. */
    service->done |= service->executing;
    if (service->done || service->text_fd < 0 || has_something_to_say(service))
        return;
    close(service->text_fd);
    service->text_fd = -1;
    service->stderr_closed = false;
}

static void on_exit_of_process(void *data)
{
    ((struct service *)data)->done = true;
}

/* Where there are no pidfds, as under gVisor, we look now and then. */
static void look_for_exit(void *data)
{
    struct service *service = data;
    service->done |= service->finished || (kill(service->pid, 0) != 0 && errno == ESRCH);
    loop_set_timer(service->exits, g_get_monotonic_time() + STDERR_LEASE / 10);
}

int service_run(const char *channel, service_opener *open)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    sigprocmask(SIG_SETMASK, &signals, NULL);

    /* A listening socket remembers who made it listen. */
    struct ucred peer;
    if (strlen(channel) != sizeof(struct channel) ||
        getsockopt(CHANNEL_SERVE_FD, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) !=
            0) {
        stream_message(STDERR_FILENO, CHANNEL_SERVE_VARIABLE " is for the shim's own use");
        return STATUS_UNCHECKED;
    }
    int process = (int)syscall(SYS_pidfd_open, peer.pid, 0);
    struct service service = {.pid = peer.pid,
                              .text_fd = -1,
                              .open = open,
                              .descendant =
                                  g_getenv(CHANNEL_DESCENDANT_VARIABLE) || is_scopecheck(peer.pid)};
    struct server *server =
        server_adopt(CHANNEL_SERVE_FD, (const struct channel *)channel, handle_call, &service);
    service.exits = process < 0 ? loop_add_timer(0, look_for_exit, &service)
                                : loop_add_fd(process, on_exit_of_process, &service);
    service.lease = loop_add_timer(LOOP_NEVER, end_lease, &service);
    loop_run(&service.done);
    loop_remove(service.lease);
    loop_remove(service.exits);

    /* It has crashed or become another program, after a check that found something. */
    if (!service.finished && has_something_to_say(&service)) {
        session_add(service.session, session_member(service.session, service.pid), NULL);
        session_finish(service.session);
    }
    server_free(server);
    session_free(service.session);
    g_clear_error(&service.error);
    return 0;
}
