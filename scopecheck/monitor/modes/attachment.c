/* Checks a process that we did not start. */
#include "base/error.h"
#include "base/signal_set.h"
#include "monitor/loop.h"
#include "monitor/modes/modes.h"
#include "monitor/occasions/watch.h"
#include "monitor/program.h"
#include "monitor/stream.h"
#include "target/proc/proc_thread.h"
#include "target/proc/procfs.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FAIL(error, ...) (g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED, __VA_ARGS__), false)

static const struct inspection strict = {.fail_if_taken = true, .fail_if_denied = true};

static bool find_process(struct session *session, pid_t id, GError **error)
{
    /* The id of any of its threads will do. */
    pid_t pid = session->root = proc_thread_status_id(id, "Tgid");
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", pid);
    if (!pid && procfs_exists(id)) {
        procfs_set_error(error, id, "status", ENOENT);
        return false;
    }
    if (!pid)
        return FAIL(error, "no such process: %d", id);
    if (pid == getpid())
        return FAIL(error, "process %d is scopecheck itself", pid);
    if (proc_thread_flags(pid, pid) & PROC_THREAD_KERNEL)
        return FAIL(error, "process %d is a thread of the kernel", pid);
    if (program_obstacle(program, NULL) == OBSTACLE_32_BIT)
        return FAIL(error, "process %d is a 32-bit program, which is not supported", pid);
    return true;
}

static bool check_process(struct session *session, GError **error)
{
    struct member *member = session_member(session, session->root);
    struct check check = {strict, .question.occasion = OCCASION_REQUEST};
    struct process_report *found;
    if (!check_member(session, member, &check, &found, error))
        return false;
    session_add(session, member, found);
    return true;
}

/* A signal that we were told to ignore, as by nohup, would still arrive if it were blocked. */
static int take_ending_signals(void)
{
    static const int ending[] = {SIGHUP, SIGINT, SIGTERM, 0};
    sigset_t signals = signal_set(ending);
    struct sigaction action;
    for (const int *number = ending; *number; number++)
        if (sigaction(*number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigdelset(&signals, *number);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

struct attachment {
    struct session *session;
    struct watch *watch;
    GSource *timer;
    int64_t timeout;
    bool done;
};

static void on_exit_of_process(void *data)
{
    struct attachment *attachment = data;
    const struct session *session = attachment->session;
    if (session->settings->style.verbosity >= 0)
        stream_message(session->text_fd, "process %d has exited; this is its last check",
                       session->root);
    attachment->done = true;
}

static void on_round(void *data)
{
    struct attachment *attachment = data;
    struct session *session = attachment->session;
    if (attachment->done)
        return;
    bool last = g_get_monotonic_time() >= attachment->timeout;
    /* A debugger may come and go, which only limits the proofs meanwhile. */
    g_autoptr(GError) error = NULL;
    if (!watch_round(attachment->watch, (struct inspection){0}, &error) &&
        error->code != ERROR_GONE)
        session_fail(session, session_member(session, session->root), error);
    attachment->done = last || session->failed;
    loop_set_timer(attachment->timer, MIN(watch_due(attachment->watch), attachment->timeout));
}

static void on_ending_signal(void *data)
{
    struct attachment *attachment = data;
    attachment->timeout = 0;
    on_round(attachment);
}

/* Each round after the first, until the process exits, a signal comes or the time is up. */
static void keep_watching(struct session *session, struct watch *watch, int process, int signals)
{
    struct attachment attachment = {session, watch, .timeout = session_deadline(session),
                                    .done = session->failed};
    GSource *exits = loop_add_fd(process, on_exit_of_process, &attachment);
    GSource *interrupts = loop_add_fd(signals, on_ending_signal, &attachment);
    attachment.timer =
        loop_add_timer(MIN(watch_due(watch), attachment.timeout), on_round, &attachment);
    loop_run(&attachment.done);
    loop_remove(attachment.timer);
    loop_remove(interrupts);
    loop_remove(exits);
}

static bool watch_process(struct session *session, GError **error)
{
    int process = (int)syscall(SYS_pidfd_open, session->root, 0);
    if (process < 0)
        return FAIL(error, "cannot watch process %d: %s", session->root, g_strerror(errno));
    int signals = take_ending_signals();
    struct member *member = session_member(session, session->root);
    struct watch *watch = watch_new(session);
    if (watch_round(watch, strict, error) && !member->report)
        g_set_error(error, SCOPECHECK_ERROR, ERROR_GONE, "process %d has exited", member->pid);
    if (member->report)
        keep_watching(session, watch, process, signals);
    watch_end(watch);
    close(signals);
    close(process);
    return member->report;
}

bool attachment_run(struct session *session, pid_t pid, GError **error)
{
    return find_process(session, pid, error) &&
           (session->settings->every > 0 ? watch_process : check_process)(session, error);
}
