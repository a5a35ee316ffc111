/* Runs the contenders of a row in turn, so that a change in the machine's load falls on all. */
#include "row.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_NOT_FOUND = 127 };

/* Runs `words` with its stdout on `output`. Not g_spawn, whose own cost would blur start-up times.
 */
static enum state execute(char **words, int timeout, int output, double *milliseconds)
{
    g_auto(GStrv) environment = g_get_environ();
    for (; words[1] && strchr(*words, '='); words++) {
        g_auto(GStrv) pair = g_strsplit(*words, "=", 2);
        environment = g_environ_setenv(environment, pair[0], pair[1], true);
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);

    pid_t pid;
    gint64 start = g_get_monotonic_time();
    int error = posix_spawnp(&pid, *words, &actions, NULL, words, environment);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        return error == ENOENT ? STATE_MISSING : STATE_FAILED;

    struct pollfd end = {.fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN};
    bool hung = end.fd >= 0 && poll(&end, 1, timeout * 1000) == 0;
    if (hung)
        kill(pid, SIGKILL);
    int status;
    waitpid(pid, &status, 0);
    *milliseconds = (double)(g_get_monotonic_time() - start) / 1e3;
    close(end.fd);

    if (hung)
        return STATE_HUNG;
    if (WIFEXITED(status) && WEXITSTATUS(status) == STATUS_NOT_FOUND)
        return STATE_MISSING;
    return status ? STATE_FAILED : STATE_MEASURED;
}

static enum state run_once(struct row *row, struct contender *contender)
{
    double figure;
    char output[256] = "";
    int fd = memfd_create("output", MFD_CLOEXEC);
    enum state state = execute(contender->words, row->timeout, fd, &figure);
    if (pread(fd, output, sizeof output - 1, 0) < 0)
        state = STATE_FAILED;
    close(fd);
    if (state != STATE_MEASURED)
        return state;

    char *checksum = output;
    if (!row->wall_clock) {
        figure = g_ascii_strtod(output, &checksum);
        if (checksum == output || !*g_strstrip(checksum)) {
            g_printerr("%s printed '%s', not a figure and a checksum\n", contender->name, output);
            return STATE_FAILED;
        }
    }
    if (!row->checksum)
        row->checksum = g_strdup(checksum);
    if (row->same_work && !g_str_equal(checksum, row->checksum)) {
        g_printerr("%s has the checksum '%s', not '%s'\n", contender->name, checksum,
                   row->checksum);
        return STATE_OTHER_WORK;
    }
    g_array_append_val(contender->figures, figure);
    return STATE_MEASURED;
}

void row_measure(struct row *row)
{
    guint count = row->contenders->len;
    for (int round = 0; round < row->rounds; round++) {
        for (guint i = 0; i < count; i++) {
            struct contender *contender = row->contenders->pdata[(round + i) % count];
            if (contender->state == STATE_MEASURED)
                contender->state = run_once(row, contender);
        }
    }
}
