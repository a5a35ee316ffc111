#include "monitor/modes/companion.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void companion_begin(int input, int output)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);

    /* Or `pkill scopecheck` would reach us too, and pass for a signal to the group. */
    static const char name[] = "(witness)";
    prctl(PR_SET_NAME, name);
    strncpy(program_invocation_name, name, strlen(program_invocation_name));

    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    close_range(STDOUT_FILENO + 1, UINT_MAX, 0);
}

void companion_end(pid_t pid)
{
    if (pid > 0 && waitpid(pid, NULL, WNOHANG) == 0 && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
}

void stop_relay_set(struct stop_relay *relay, bool stopped)
{
    if (stopped != relay->has_stopped_it)
        kill(relay->target, stopped ? SIGSTOP : SIGCONT);
    relay->has_stopped_it = stopped;
}
