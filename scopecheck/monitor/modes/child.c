#include "monitor/modes/child.h"

#include "base/signal_set.h"
#include "monitor/modes/heritage.h"
#include "monitor/modes/inbox.h"
#include "monitor/modes/variables.h"

#include <errno.h>
#include <glib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* Waits for the launcher's word, and answers only if the exec fails. */
G_NORETURN static void become(char *const *program, char **environment, int line)
{
    if (recv(line, &(char){0}, 1, 0) == 1) {
        inbox_restore_signals();
        variables_readdress(environment);
        execvpe(program[0], program, environment);
        send(line, &errno, sizeof errno, MSG_NOSIGNAL);
    }
    _exit(EXIT_FAILURE);
}

/* Not posix_spawn, which can neither restore an ignored signal nor run a script that lacks "#!". */
pid_t child_start(char *const *program, char **environment, struct witness **witness)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    pid_t pid = heritage_fork(ends[0]);
    if (pid == 0)
        become(program, environment, ends[1]);
    int failure = pid < 0 ? errno : 0;
    close(ends[1]);
    if (pid > 0) {
        *witness = heritage_release_namespace() ? witness_start(pid) : NULL;
        send(ends[0], "", 1, MSG_NOSIGNAL);
        recv(ends[0], &failure, sizeof failure, 0);
    }
    close(ends[0]);
    if (!failure)
        return pid;
    g_clear_pointer(witness, witness_dismiss);
    if (pid > 0)
        waitpid(pid, NULL, 0);
    errno = failure;
    return -1;
}

int child_mirror_end(const siginfo_t *end)
{
    if (end->si_code == CLD_EXITED)
        return end->si_status;
    prctl(PR_SET_DUMPABLE, 0); /* our core would replace the program's */
    raise_by_default(end->si_status);
    return 128 + end->si_status;
}
