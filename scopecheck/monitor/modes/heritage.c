#include "monitor/modes/heritage.h"

#include "target/proc/proc_thread.h"
#include "target/proc/procfs.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool holds_record_lock(void)
{
    g_autoptr(GArray) descriptors = procfs_list(getpid(), "fd");
    for (guint i = 0; descriptors && i < descriptors->len; i++) {
        g_autofree char *information =
            procfs_read(getpid(), "fdinfo/%d", g_array_index(descriptors, int, i));
        if (information && strstr(information, ": POSIX "))
            return true;
    }
    return false;
}

/* Closes nothing. Containers refuse unshare itself. */
static bool unshare_descriptors(void)
{
    return close_range(UINT_MAX, UINT_MAX, CLOSE_RANGE_UNSHARE) == 0;
}

static bool adopts_orphans(void)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || getpid() == 1;
}

/* Record locks belong to the table of descriptors, so exec keeps them and fork does not. If our
 * caller has left us any, the child gets the table itself, and we go on with a copy. */
pid_t heritage_fork(int ours)
{
    pid_t launcher = getpid(), pid = -1;
    bool adopts = adopts_orphans();
    /* A preloaded library's thread would keep the table, and in it our line to the child. */
    if (holds_record_lock() && proc_thread_stat(launcher, launcher).threads == 1 &&
        unshare_descriptors())
        pid = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
    bool shares = pid >= 0;
    if (!shares)
        pid = _Fork(); /* a shim that we may be running under need not hear of it */
    if (pid > 0 && shares)
        unshare_descriptors();
    if (pid != 0)
        return pid;

    prctl(PR_SET_CHILD_SUBREAPER, (unsigned long)adopts);
    /* Unlike the witness's, this comes before our caller can learn that we have been killed. */
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
    /* For an earlier death. A shared table must keep `ours`; another PID namespace has parent 0. */
    if (!shares)
        close(ours);
    else if (getppid() && getppid() != launcher)
        _exit(EXIT_FAILURE);
    return 0;
}

/* After `unshare --pid`, the program is the first process of a namespace that we are not in. A
 * witness there would know nobody's id, and the program's exit would wait for us to reap it. */
bool heritage_release_namespace(void)
{
    g_autofree char *ours = g_file_read_link("/proc/self/ns/pid", NULL);
    g_autofree char *theirs = g_file_read_link("/proc/self/ns/pid_for_children", NULL);
    if (!ours || !theirs || g_str_equal(ours, theirs))
        return true;
    int namespace = open("/proc/self/ns/pid", O_RDONLY | O_CLOEXEC);
    bool is_back = setns(namespace, CLONE_NEWPID) == 0;
    close(namespace);
    return is_back;
}
