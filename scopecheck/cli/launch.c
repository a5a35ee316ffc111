/* Runs a program under the shim, and answers for its whole process tree in one report. */
#include "cli/child.h"
#include "cli/hang.h"
#include "cli/modes.h"
#include "cli/output.h"
#include "cli/program.h"
#include "cli/requests.h"
#include "cli/watch.h"
#include "target/each.h"
#include "target/error.h"
#include "target/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* After Ctrl-C, how long descendants get to ask for their own check, in microseconds. */
enum { INTERRUPT_GRACE = 100 * 1000 };

struct launcher {
    struct session *session;
    struct server *server;
    struct watch *watch; /* or NULL */
    int signals;
    siginfo_t end;  /* of the child; si_pid is 0 until then */
    bool killed;    /* by us */
    bool postponed; /* the watch's round, until the next tick */
};

static void handle_call(struct call_in *call, void *session)
{
    requests_handle(session, call, NULL, NULL);
}

static bool dies_of(pid_t pid, int number)
{
    g_autofree char *status = procfs_read(pid, "status");
    uint64_t survived = 0;
    for (const char *const *key = (const char *[]){"SigCgt", "SigIgn", "SigBlk", NULL};
         status && *key; key++)
        survived |= strtoull(procfs_field(status, *key), NULL, 16);
    return status && !(survived & SIGNAL_BIT(number));
}

/* The terminal's signals, and those that the program sends to its group, reach it without us. */
static void forward_signal(struct launcher *launcher, const struct signalfd_siginfo *received)
{
    struct session *session = launcher->session;
    int number = (int)received->ssi_signo;
    pid_t sender = (pid_t)received->ssi_pid;
    bool hangup_for_leader = number == SIGHUP && getsid(0) == getpid();
    /* An alarm that was set before our exec was meant for the program. */
    bool ours_alone = hangup_for_leader || number == SIGALRM;
    if ((received->ssi_code > 0 && !ours_alone) || sender == getpid() ||
        g_hash_table_contains(session->members, GINT_TO_POINTER(sender)))
        return;
    struct member *root = session_member(session, session->root);
    if ((number == SIGTERM || number == SIGINT) && root->threaded && dies_of(root->pid, number))
        session_check_running(session, root, OCCASION_INTERRUPT);
    if (number == SIGCONT)
        child_continue(session->root);
    else if (received->ssi_code == SI_QUEUE)
        sigqueue(session->root, number, (union sigval){.sival_ptr = (void *)received->ssi_ptr});
    else
        kill(session->root, number);
}

static void handle_signals(struct launcher *launcher)
{
    struct signalfd_siginfo received;
    while (read(launcher->signals, &received, sizeof received) == sizeof received)
        if (received.ssi_signo != SIGCHLD)
            forward_signal(launcher, &received);

    siginfo_t change = {0};
    waitid(P_PID, launcher->session->root, &change, WEXITED | WSTOPPED | WNOHANG);
    if (change.si_code == CLD_STOPPED)
        child_mirror_stop(change.si_pid, change.si_status);
    else if (change.si_code != CLD_TRAPPED) /* a stop left over from a check */
        launcher->end = change;
}

static void end_tree(struct launcher *launcher, enum occasion occasion)
{
    struct session *session = launcher->session;
    g_autoptr(GPtrArray) members = session_live_members(session);
    FOR_EACH (struct member, member, members)
        session_check_running(session, member, occasion);
    FOR_EACH (struct member, member, members) {
        member->state = MEMBER_CHECKED;
        kill(member->pid, SIGKILL);
    }
    kill(session->root, SIGKILL);
    launcher->killed = true;
}

/* A check costs the process CPU time, so frequent ones would keep a hang from being noticed. */
static void watch_if_due(struct launcher *launcher)
{
    struct session *session = launcher->session;
    int64_t late = g_get_monotonic_time() - watch_due(launcher->watch);
    if (late < 0)
        return;
    launcher->postponed = late < HANG_NOTICED_WITHIN && hang_suspected(session);
    g_autoptr(GError) error = NULL;
    if (!launcher->postponed &&
        !watch_round(launcher->watch, (struct inspection){.periodic = true}, &error) &&
        error->code != ERROR_GONE)
        session_fail(session, session_member(session, session->root), error);
}

static void supervise(struct launcher *launcher)
{
    struct session *session = launcher->session;
    int64_t now = g_get_monotonic_time(), tick = now + HANG_TICK;
    int64_t timeout = session_deadline(session);

    while (!launcher->end.si_pid) {
        int64_t round = launcher->postponed ? tick : watch_due(launcher->watch);
        int64_t deadline = launcher->killed ? -1 : MIN(MIN(tick, timeout), round);
        if (server_wait(launcher->server, launcher->signals, deadline, handle_call, session))
            handle_signals(launcher);
        now = g_get_monotonic_time();
        if (launcher->end.si_pid || launcher->killed)
            continue;
        if (now >= timeout && session_member(session, session->root)->state != MEMBER_CHECKED) {
            end_tree(launcher, OCCASION_TIMEOUT);
        } else if (now >= MIN(tick, timeout)) {
            launcher->killed = hang_watch(session);
            tick = g_get_monotonic_time() + HANG_TICK;
            timeout = now >= timeout ? tick : timeout;
        }
        if (!launcher->killed)
            watch_if_due(launcher);
    }

    bool interrupted = launcher->end.si_code != CLD_EXITED && launcher->end.si_status == SIGINT;
    int64_t deadline =
        interrupted && g_hash_table_size(session->members) > 1 ? now + INTERRUPT_GRACE : 0;
    do
        server_wait(launcher->server, -1, deadline, handle_call, session);
    while (g_get_monotonic_time() < deadline);
}

/* NULL for a process that had no threads, and so had nothing to check. */
static const char *why_unchecked(const struct launcher *launcher, const struct member *member,
                                 bool alive)
{
    bool root = member->pid == launcher->session->root;
    if (member->state == MEMBER_EXECUTING) {
        const char *obstacle = program_obstacle(member->program);
        if (obstacle || !alive)
            return obstacle ? obstacle
                            : "the shim was not loaded, or could not reach scopecheck: was the "
                              "environment cleared, or the network namespace changed?";
    }
    if (alive)
        return "it was still running when the program ended";
    if (root && launcher->end.si_code == CLD_EXITED)
        return "it left without telling the shim, as through a raw exit_group";
    if (!member->threaded || member->looked_at)
        return NULL;
    return root ? "a signal ended it" : "a signal or a raw exit_group ended it";
}

static void list_unchecked(struct launcher *launcher)
{
    struct session *session = launcher->session;
    g_ptr_array_unref(session_live_members(session)); /* which notes those that have died */
    g_autoptr(GList) members = g_hash_table_get_values(session->members);
    for (GList *at = members; at; at = at->next) {
        struct member *member = at->data;
        session_add(session, member, NULL);
        /* It had no threads left to check, so those that the watch last saw are gone. */
        if (launcher->watch && member->state == MEMBER_CHECKED && member->report &&
            member->report->occasion == OCCASION_REQUEST)
            session_add(session, member, process_report_new(member->pid, member->report->command));
        const char *why = member->state == MEMBER_CHECKED
                              ? NULL
                              : why_unchecked(launcher, member, member->known_since);
        if (why)
            session_mark_unchecked(session, member, why);
        session->failed |= why && member->pid == session->root;
    }
    struct member *root = session_member(session, session->root);
    if (!root->report)
        session_add(session, root, process_report_new(root->pid, session->options->program));
}

/* As /dev/stdout or /dev/fd/3 would. */
static bool is_destination(const struct options *options, int fd)
{
    struct stat open_file, named;
    for (int format = 0; format <= FORMATS; format++) {
        const char *name = format < FORMATS ? options->files[format] : options->log_file;
        if (name && stat(name, &named) == 0 && fstat(fd, &open_file) == 0 &&
            named.st_dev == open_file.st_dev && named.st_ino == open_file.st_ino)
            return true;
    }
    return false;
}

/* Whoever reads the program's output, or wants its lock, waits until every copy is closed. Our own
 * descriptors are those that close on exec. */
static void let_go_of_inherited(const struct options *options)
{
    g_autoptr(GArray) descriptors = procfs_list(getpid(), "fd");
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (guint i = 0; descriptors && i < descriptors->len; i++) {
        int fd = g_array_index(descriptors, int, i);
        if (fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0 && !is_destination(options, fd))
            dup2(null, fd);
    }
    close(null);
}

/* Returns 0, or the status for a program that could not be started. */
static int start(struct launcher *launcher, GError **error)
{
    struct session *session = launcher->session;
    const char *name = session->options->program[0], *obstacle = program_obstacle(name);
    struct channel channel;
    g_autofree char *shim = program_find_shim(error);
    if (!shim || !output_prepare(session->options, getpid(), error) ||
        !(launcher->server = server_listen(&channel, error)))
        return STATUS_UNCHECKED;
    if (obstacle) {
        output_message(STDERR_FILENO, "cannot check %s: %s", name, obstacle);
        return STATUS_UNCHECKED;
    }

    if (session->options->scopes->len)
        g_setenv(CHANNEL_MODULES_VARIABLE, "1", TRUE);
    launcher->signals = child_take_signals();
    session->root = child_start(session->options->program, shim, &channel);
    if (session->root < 0) {
        int cause = errno;
        output_message(STDERR_FILENO, "cannot run %s: %s", name, g_strerror(cause));
        return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    }
    struct member *root = session_member(session, session->root);
    root->state = MEMBER_EXECUTING;
    root->program = g_intern_string(name);
    let_go_of_inherited(session->options);
    return 0;
}

static int run(struct launcher *launcher)
{
    launcher->watch = watch_new(launcher->session);
    supervise(launcher);
    g_clear_pointer(&launcher->server, server_free);
    list_unchecked(launcher);
    watch_end(launcher->watch);
    int status = session_finish(launcher->session);
    if (launcher->killed)
        return status ? status : STATUS_TIMEOUT;
    int own = child_mirror_end(&launcher->end);
    return own ? own : status;
}

int launch(struct options *options)
{
    g_autoptr(GError) error = NULL;
    struct launcher launcher = {.session = session_new(options, &error)};
    int status = launcher.session ? start(&launcher, &error) : STATUS_UNCHECKED;
    if (error)
        output_message(STDERR_FILENO, "%s", error->message);
    if (!status)
        status = run(&launcher);
    server_free(launcher.server);
    session_free(launcher.session);
    return status;
}
