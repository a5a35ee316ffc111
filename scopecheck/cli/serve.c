/* The analyser of one preloaded program. It stays until the program ends, so that every check goes
 * into one report. */
#include "cli/modes.h"
#include "cli/output.h"
#include "monitor/answers.h"
#include "monitor/requests.h"
#include "target/proc/proc_process.h"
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
    int64_t lease_end; /* or -1 */
    bool descendant, stderr_closed, executing, finished;
};

static bool has_preloaded_ancestor(pid_t pid)
{
    for (;;) {
        pid = proc_thread_status_id(pid, "PPid");
        if (pid <= 0)
            return false;
        g_autofree char *maps = procfs_read(pid, "maps");
        if (maps && strstr(maps, "/libscopecheck.so"))
            return true;
    }
}

static void make_own_name(char **file)
{
    if (!*file || strstr(*file, "%p") || g_str_has_prefix(*file, "/dev/"))
        return;
    char *own = g_strconcat(*file, ".%p", NULL);
    g_free(*file);
    *file = own;
}

static void open_session(struct service *service, const struct message *first)
{
    service->descendant =
        first->generation || (proc_process_ids_agree() && has_preloaded_ancestor(service->pid));
    struct options *options = options_parse(NULL, &service->error);
    if (!options)
        return;
    for (int format = 0; service->descendant && format < FORMATS; format++)
        make_own_name(&options->files[format]);
    if (service->descendant)
        make_own_name(&options->log_file);

    service->session = session_new(options, &service->error);
    /* --scope's functions may well be in another process of the tree. */
    if (service->session && service->descendant)
        g_ptr_array_set_size(service->session->unmatched, 0);
    if (service->session && !output_prepare(options, service->pid, &service->error))
        g_clear_pointer(&service->session, session_free);
    if (service->session)
        service->session->root = service->descendant && !options->trace_children ? 0 : service->pid;
}

static bool has_something_to_say(const struct service *service)
{
    const struct session *session = service->session;
    if (!session || !session->root)
        return false;
    struct summary summary = report_summary(session->report);
    return session->failed || session_member(service->session, service->pid)->provisional ||
           summary.threads[VERDICT_LEAKED] + summary.threads[VERDICT_UNJOINED] +
               summary.threads[VERDICT_OUTLIVED];
}

/* A descendant's status is its parent's business: tar would take xz's 23 for a failure. */
static int decide_status(struct session *session, const struct message *message, void *data)
{
    struct service *service = data;
    int status =
        !service->descendant || has_something_to_say(service) ? session_finish(session) : 0;
    service->finished = true;
    bool ours = !service->descendant || session->options->error_exitcode_set;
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
        output_message(service->text_fd, "not checked: %s", service->error->message);
    server_reply(
        call,
        (struct reply){.status = status & 0xff || service->descendant ? status : STATUS_UNCHECKED});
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
    if (!service->session && !service->error)
        open_session(service, &call->message);

    if (service->session) {
        service->session->text_fd = service->text_fd;
        requests_handle(service->session, call, decide_status, service);
    } else {
        refuse(service, call);
    }
    service->executing = call->message.kind == REQUEST_EXEC;
    service->lease_end = g_get_monotonic_time() + STDERR_LEASE;
}

static void end_lease(struct service *service)
{
    service->lease_end = -1;
    if (service->text_fd < 0 || has_something_to_say(service))
        return;
    close(service->text_fd);
    service->text_fd = -1;
    service->stderr_closed = false;
}

int serve(const char *channel)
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
        output_message(STDERR_FILENO, CHANNEL_SERVE_VARIABLE " is for the shim's own use");
        return STATUS_UNCHECKED;
    }
    int process = (int)syscall(SYS_pidfd_open, peer.pid, 0);
    struct server *server = server_adopt(CHANNEL_SERVE_FD, (const struct channel *)channel);
    struct service service = {.pid = peer.pid, .text_fd = -1, .lease_end = -1};

    /* Where there are no pidfds, as under gVisor, we look now and then. */
    for (;;) {
        int64_t deadline =
            process < 0 ? g_get_monotonic_time() + STDERR_LEASE / 10 : service.lease_end;
        if (server_wait(server, process, deadline, handle_call, &service) ||
            (process < 0 && (service.finished || (kill(peer.pid, 0) != 0 && errno == ESRCH))))
            break;
        if (service.lease_end < 0 || g_get_monotonic_time() < service.lease_end)
            continue;
        if (service.executing) /* it has not come back to say that the exec failed */
            break;
        end_lease(&service);
    }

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
