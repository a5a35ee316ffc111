/* Checks a process that we did not start, or its core. */
#include "base/error.h"
#include "base/signal_set.h"
#include "cli/modes.h"
#include "cli/output.h"
#include "monitor/program.h"
#include "monitor/watch.h"
#include "target/proc/proc_thread.h"
#include "target/proc/procfs.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FAIL(error, ...) (g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED, __VA_ARGS__), false)

static const struct inspection strict = {.fail_if_taken = true, .fail_if_denied = true};

static bool find_process(struct session *session, GError **error)
{
    /* The id of any of its threads will do. */
    pid_t pid = session->root = proc_thread_status_id(session->options->pid, "Tgid");
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", pid);
    if (!pid && procfs_exists(session->options->pid)) {
        procfs_set_error(error, session->options->pid, "status", ENOENT);
        return false;
    }
    if (!pid)
        return FAIL(error, "no such process: %d", session->options->pid);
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
    if (!session_check(session, member, &check, &found, error))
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

enum { EXIT_EVENT, SIGNAL_EVENT, EVENTS };

/* Each round after the first, until the process exits, a signal comes or the time is up. */
static void keep_watching(struct session *session, struct watch *watch, struct pollfd *events)
{
    int64_t timeout = session_deadline(session);
    for (bool last = false; !last && !session->failed;) {
        int64_t left = MIN(watch_due(watch), timeout) - g_get_monotonic_time();
        left = MAX(left, 0);
        ppoll(events, EVENTS,
              &(struct timespec){left / G_USEC_PER_SEC, left % G_USEC_PER_SEC * 1000}, NULL);
        if (events[EXIT_EVENT].revents) {
            if (session->options->style.verbosity >= 0)
                output_message(session->text_fd, "process %d has exited; this is its last check",
                               session->root);
            return;
        }
        last = events[SIGNAL_EVENT].revents || g_get_monotonic_time() >= timeout;
        /* A debugger may come and go, which only limits the proofs meanwhile. */
        g_autoptr(GError) error = NULL;
        if (!watch_round(watch, (struct inspection){0}, &error) && error->code != ERROR_GONE)
            session_fail(session, session_member(session, session->root), error);
    }
}

static bool watch_process(struct session *session, GError **error)
{
    int process = (int)syscall(SYS_pidfd_open, session->root, 0);
    if (process < 0)
        return FAIL(error, "cannot watch process %d: %s", session->root, g_strerror(errno));
    struct pollfd events[EVENTS] = {{process, POLLIN, 0}, {take_ending_signals(), POLLIN, 0}};
    struct member *member = session_member(session, session->root);
    struct watch *watch = watch_new(session);
    if (watch_round(watch, strict, error) && !member->report)
        g_set_error(error, SCOPECHECK_ERROR, ERROR_GONE, "process %d has exited", member->pid);
    if (member->report)
        keep_watching(session, watch, events);
    watch_end(watch);
    close(events[SIGNAL_EVENT].fd);
    close(process);
    return member->report;
}

static bool check_target(struct session *session, GError **error)
{
    const struct options *options = session->options;
    if (!output_prepare(options, options->pid, error))
        return false;
    if (options->core)
        return session_check_core(session, error);
    return find_process(session, error) &&
           (options->every > 0 ? watch_process : check_process)(session, error);
}

int attach(struct options *options)
{
    g_autoptr(GError) error = NULL;
    struct session *session = session_new(options, &error);
    bool checked = session && check_target(session, &error);
    if (!checked)
        output_message(STDERR_FILENO, "%s", error->message);
    int status = checked ? session_finish(session) : STATUS_UNCHECKED;
    session_free(session);
    return status;
}
