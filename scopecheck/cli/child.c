#include "cli/child.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

static sigset_t original_mask;
static sighandler_t original_child_handler;

int child_take_signals(void)
{
    static const int taken[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                SIGUSR2, SIGALRM, SIGPIPE, SIGXFSZ, SIGWINCH};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
        sigaddset(&signals, taken[i]);
    sigprocmask(SIG_BLOCK, &signals, &original_mask);
    original_child_handler = signal(SIGCHLD, SIG_DFL); /* if ignored, the status would be lost */
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* After the user's own preloads, because ASan insists on being first. */
static GStrv child_environment(const char *shim, const struct channel *channel)
{
    const char *theirs = g_getenv("LD_PRELOAD");
    g_autofree char *preload =
        theirs && *theirs ? g_strconcat(theirs, ":", shim, NULL) : g_strdup(shim);
    g_autofree char *address = g_strndup((const char *)channel, sizeof *channel);
    GStrv environment = g_environ_setenv(g_get_environ(), "LD_PRELOAD", preload, TRUE);
    return g_environ_setenv(environment, CHANNEL_VARIABLE, address, TRUE);
}

/* Not posix_spawn, which can neither restore an ignored signal nor run a script that lacks "#!". */
pid_t child_start(char *const *program, const char *shim, const struct channel *channel)
{
    g_auto(GStrv) environment = child_environment(shim, channel);
    volatile int failure = 0;
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t pid = vfork();
    if (pid == 0) {
        signal(SIGCHLD, original_child_handler);
        sigprocmask(SIG_SETMASK, &original_mask, NULL);
        execvpe(program[0], program, environment);
        failure = errno;
        _exit(EXIT_FAILURE);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    if (!failure)
        return pid;
    waitpid(pid, NULL, 0);
    errno = failure;
    return -1;
}

int child_mirror_end(const siginfo_t *end)
{
    if (end->si_code == CLD_EXITED)
        return end->si_status;
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, end->si_status);
    prctl(PR_SET_DUMPABLE, 0); /* our core would replace the program's */
    signal(end->si_status, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(end->si_status);
    return 128 + end->si_status;
}
