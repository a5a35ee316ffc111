/*
 * scope_exec(). A task starts the process, sleeps in waitid(), and reaps it. Its cancel callback
 * sends the signals. The process is reaped only after that has been removed, so its id cannot have
 * gone to another. The task then waits for whatever the process has left running, or ends it.
 */
#include "core/handle.h"
#include "core/options.h"
#include "io/start.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_GRACE SCOPE_SECONDS(5)
#define FIRST_LOOK_AFTER MICROSECONDS(500)
#define LOOKS_AT_LEAST_EVERY SCOPE_MS(50)

/* The task's argument. Its pointers lead into the caller, which waits until the task is ready. */
struct child {
    const char *const *argv;
    struct scope_exec_options options;
    struct scope_process *process; /* or NULL */
    struct family family;
    int64_t kill_at; /* 0 until it has been asked to end */
    struct gate exited;
};

static int copy_above_streams(int fd, int *copy)
{
    *copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return *copy < 0 ? errno : 0;
}

/*
 * Theirs are above the standard streams, so that putting one in its place overwrites no other. So
 * are ours, which the caller may pass to the next program as an option, where 0 means "inherit".
 */
static int open_stream(struct streams *streams, int stream, int wanted)
{
    if (!wanted)
        return 0;
    int ends[2] = {-1, -1};
    if (wanted == SCOPE_PIPE) {
        if (pipe2(ends, O_CLOEXEC))
            return errno;
        wanted = ends[stream != STDIN_FILENO];
    }
    int code = copy_above_streams(wanted, &streams->theirs[stream]);
    scope_close(&ends[stream != STDIN_FILENO]);
    int *ours = &ends[stream == STDIN_FILENO];
    if (!code && *ours >= 0)
        code = copy_above_streams(*ours, &streams->ours[stream]);
    scope_close(ours);
    return code;
}

/* Outside the terminal's foreground group, it would miss Ctrl-C and be stopped at any prompt. */
static bool has_terminal(void)
{
    int fd = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool found = fd >= 0;
    scope_close(&fd);
    return found;
}

static int spawn(struct child *child, struct streams *streams)
{
    const struct scope_exec_options *options = &child->options;
    struct program program = {.argv = (char *const *)child->argv,
                              .environment = (char *const *)options->environment,
                              .directory = options->directory,
                              .own_group = options->group || !has_terminal()};
    char **marked = NULL;
    if (!program.environment &&
        !(program.environment = marked = scope__family_mark_environment(&child->family)))
        return ENOMEM;
    int code = scope__start_leader(&child->family, &program, streams);
    free(marked);
    return code;
}

static int start(struct child *child)
{
    const struct scope_exec_options *options = &child->options;
    const int wanted[STREAMS] = {options->in, options->out, options->err, SCOPE_PIPE};
    struct streams streams = {{-1, -1, -1, -1}, {-1, -1, -1, -1}};
    scope__family_found(&child->family);
    int code = 0;
    for (int i = 0; i < STREAMS && !code; i++)
        code = open_stream(&streams, i, wanted[i]);
    code = code ? code : spawn(child, &streams);
    for (int i = 0; i < STREAMS; i++) {
        scope_close(&streams.theirs[i]);
        if (code || i == FAILURE_STREAM)
            scope_close(&streams.ours[i]);
    }
    if (code)
        return scope_fail(code, "cannot run %s%s%s: %s", child->argv[0],
                          options->directory ? " in " : "", options->directory ?: "",
                          strerror(code));
    if (child->process) {
        child->process->pid = child->family.leader;
        child->process->in = streams.ours[STDIN_FILENO];
        child->process->out = streams.ours[STDOUT_FILENO];
        child->process->err = streams.ours[STDERR_FILENO];
    }
    return 0;
}

static int64_t end_of_grace(const struct child *child)
{
    return scope__time_after(child->options.grace ? MAX(child->options.grace, 0) : DEFAULT_GRACE);
}

static void ask_to_end(struct child *child)
{
    if (child->kill_at)
        return;
    child->kill_at = end_of_grace(child);
    if (child->options.grace < 0)
        return;
    scope__family_signal(&child->family, SIGTERM);
    scope__family_signal(&child->family, SIGCONT);
}

/* The task leaves `family` alone until it has removed this callback, which waits for its end. */
static void terminate(void *arg)
{
    struct child *child = arg;
    if (!atomic_load(&child->exited.open))
        ask_to_end(child);
    while (!atomic_load(&child->exited.open) && scope_now() < child->kill_at)
        scope__gate_wait(&child->exited, child->kill_at);
    if (!atomic_load(&child->exited.open))
        scope__family_signal(&child->family, SIGKILL);
}

/*
 * Leaves them in peace until the given time, or a cancellation. Returns whether any had to be
 * ended. They are not our children, so nothing tells when they end.
 */
static bool outlast_descendants(struct child *child, int64_t in_peace_until)
{
    bool forced = false;
    child->family.leader = 0;
    scope__wait_begin(scope__this_thread, WAIT_PROCESS);
    for (int64_t pause = FIRST_LOOK_AFTER; scope__family_remains(&child->family);
         pause = MIN(2 * pause, LOOKS_AT_LEAST_EVERY)) {
        forced = scope_now() >= in_peace_until || scope_cancelled();
        if (forced)
            ask_to_end(child);
        if (forced && scope_now() >= child->kill_at)
            scope__family_signal(&child->family, SIGKILL);
        scope__nap(pause);
    }
    scope__wait_end(scope__this_thread);
    scope__family_end(&child->family);
    return forced;
}

static int wait_for_exit(pid_t pid, siginfo_t *status, int flags)
{
    while (waitid(P_PID, (id_t)pid, status, WEXITED | flags))
        if (errno != EINTR)
            return errno;
    return 0;
}

static int result_of(const siginfo_t *status, bool lost_work)
{
    const char *name = task_name(current_task());
    int number = status->si_status;
    if (status->si_code != CLD_EXITED)
        return scope_fail(SCOPE_KILLED(number), "%s was killed by signal %d (%s)", name, number,
                          strsignal(number));
    if (number)
        return scope_fail(SCOPE_EXITED(number), "%s exited with status %d", name, number);
    return lost_work
               ? scope_fail(SCOPE_EFAILED, "%s left processes running, which had to be ended", name)
               : 0;
}

static int run_child(struct scope *s, void *arg)
{
    (void)s;
    struct child *child = arg;
    int code = start(child);
    if (code)
        return code;
    const pid_t pid = child->family.leader;
    scope_ready();
    int refusal = scope_on_cancel(terminate, child);
    if (refusal)
        scope__family_signal(&child->family, SIGKILL);

    siginfo_t status;
    scope__wait_begin(scope__this_thread, WAIT_PROCESS);
    code = wait_for_exit(pid, &status, WNOWAIT);
    scope__wait_end(scope__this_thread);
    bool cancelled = scope_cancelled();
    scope__gate_open(&child->exited);
    scope_on_cancel(NULL, NULL);
    if (!code)
        wait_for_exit(pid, &status, 0);
    /* What it has left may still be passing on its output, as `exec > >(tee log)` does. */
    bool exited = !code && status.si_code == CLD_EXITED;
    bool forced = outlast_descendants(child, exited ? end_of_grace(child) : 0);
    /* A failure that came before the cancellation stands. */
    cancelled |= exited && !status.si_status && forced && scope_cancelled();
    if (code)
        return scope_fail(code,
                          "the status of %s is lost: SIGCHLD is ignored, or other code reaped it",
                          task_name(current_task()));
    if (refusal || cancelled)
        return refusal ? refusal : scope__fail_cancelled();
    return result_of(&status, forced && child->options.grace >= 0);
}

static void close_pipes(void *arg)
{
    struct scope_process *process = arg;
    scope_close(&process->in);
    scope_close(&process->out);
    scope_close(&process->err);
}

static int describe_child(struct child *child, const struct scope_exec_options *options,
                          bool has_process)
{
    if (!child->argv || !child->argv[0])
        return scope_fail(EINVAL, "scope_exec: no program is named");
    struct scope_exec_options *known = &child->options;
    int code = options ? scope__options_convert(known, sizeof *known, options, "SCOPE_EXEC") : 0;
    if (!code && !has_process &&
        (known->in == SCOPE_PIPE || known->out == SCOPE_PIPE || known->err == SCOPE_PIPE))
        return scope_fail(EINVAL, "scope_exec: SCOPE_PIPE needs `process`, to get at the pipe");
    return code;
}

static int launch(const char *site, struct scope *s, struct child *child)
{
    struct scope_task *task;
    int code = scope_spawn_(site, s, run_child, child,
                            SCOPE_TASK(.name = child->argv[0], .copy = sizeof *child,
                                       .handle = &task, .wait_ready = true));
    /* If only the caller was cancelled, the task could still be reading the caller's memory. */
    if (code && scope_task_state(task) <= SCOPE_TASK_RUNNING) {
        scope_task_cancel(task, "scope_exec: its caller was cancelled");
        scope_task_join(task);
    }
    if (child->process)
        child->process->task = task;
    else
        scope_task_release(task);
    return code;
}

int scope_exec_(const char *site, struct scope *s, struct scope_process **process,
                const char *const *argv, const struct scope_exec_options *options)
{
    /* A caller that ignores an error then gets others from the pipes, and does not crash. */
    static const struct scope_process failed = {.in = -1, .out = -1, .err = -1};
    if (process)
        *process = (struct scope_process *)&failed;
    if (!s)
        return scope_fail(EINVAL, "scope_exec: no scope");
    if (is_inherited(s))
        return scope__fail_inherited();
    struct child child = {.argv = argv};
    int code = describe_child(&child, options, process);
    if (code)
        return scope__result_refuse(s, code);
    if (process) {
        child.process = scope_alloc(s, sizeof *child.process);
        if (!child.process)
            return ENOMEM;
        *child.process = failed;
        *process = child.process;
        code = scope_defer(s, close_pipes, child.process);
    }
    return code ? code : launch(site, s, &child);
}

int(scope_exec)(struct scope *s, struct scope_process **process, const char *const *argv,
                const struct scope_exec_options *options)
{
    return scope_exec_(NO_SITE, s, process, argv, options);
}
