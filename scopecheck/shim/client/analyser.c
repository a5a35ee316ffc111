#include "shim/client/analyser.h"

#include "shim/client/environment.h"
#include "shim/client/lineage.h"
#include "shim/client/socket.h"
#include "shim/ledger/ledger.h"
#include "shim_cpu.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { CLONE_STACK = 16384 };

static const char *const passed_on[] = {"LD_LIBRARY_PATH=", "NO_COLOR=", "TERM="};
enum { PASSED_ON = sizeof passed_on / sizeof *passed_on };

/* Apart from the buffers, so that a run which needs no analyser touches none of their pages. */
static bool has_directory;

static char directory[PATH_MAX];
static char library[PATH_MAX];

void analyser_init(void)
{
    if (environment_options() || shim_path()[0] != '/')
        has_directory = kernel(SYS_getcwd, directory, sizeof directory) > 0;
}

struct launch {
    int listener;
    bool fostered;       /* the go-between stays as the analyser's parent */
    atomic_int starting; /* cleared when the go-between ends, or begins to foster */
    char *environment[PASSED_ON + 4];
    char serve[sizeof CHANNEL_SERVE_VARIABLE "=" + sizeof(struct channel)];
    _Alignas(16) char stacks[2][CLONE_STACK];
};

static void exec_beside_library(const struct launch *launch, const char *relative)
{
    const char *path = shim_path(), *slash = strrchr(path, '/');
    size_t length = slash ? (size_t)(slash + 1 - path) : 0;
    if (length + strlen(relative) >= sizeof library)
        return;
    stpcpy(mempcpy(library, path, length), relative);
    const char *arguments[] = {"scopecheck", NULL};
    kernel(SYS_execve, library, arguments, launch->environment);
}

/* The limits that the program set were meant for itself. */
static void lift_limits(void)
{
    static const int kinds[] = {RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NOFILE, RLIMIT_NPROC};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        struct rlimit limit;
        if (kernel(SYS_getrlimit, kinds[i], &limit) != 0)
            continue;
        limit.rlim_cur = limit.rlim_max;
        kernel(SYS_setrlimit, kinds[i], &limit);
    }
}

static int become_analyser(void *argument)
{
    const struct launch *launch = argument;
    /* It must hold none of the program's descriptors, nor get its terminal's signals. */
    if (launch->listener != CHANNEL_SERVE_FD)
        kernel(SYS_dup3, launch->listener, CHANNEL_SERVE_FD, 0);
    kernel(SYS_fcntl, CHANNEL_SERVE_FD, F_SETFD, 0);
    kernel(SYS_close_range, 0, CHANNEL_SERVE_FD - 1, 0);
    kernel(SYS_close_range, CHANNEL_SERVE_FD + 1, UINT_MAX, 0);
    for (int fd = 0; fd < CHANNEL_SERVE_FD; fd++)
        kernel(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    kernel(SYS_setsid);
    if (has_directory)
        kernel(SYS_chdir, directory);
    lift_limits();

    exec_beside_library(launch, LIBDIR_TO_BINDIR "/scopecheck");
    exec_beside_library(launch, "../scopecheck"); /* in the build tree */
    return EXIT_FAILURE;
}

/* An orphan would come back to such a program as a child, and its waits would never end. */
static bool adopts_orphans(void)
{
    int subreaper = 0;
    kernel(SYS_prctl, PR_GET_CHILD_SUBREAPER, &subreaper);
    return subreaper || own_pid() == 1;
}

static void foster(struct launch *launch, pid_t analyser)
{
    kernel(SYS_close_range, 0, UINT_MAX, 0);
    kernel(SYS_set_tid_address, NULL);
    launch->starting = false;
    kernel(SYS_futex, &launch->starting, FUTEX_WAKE, 1);
    /* The program's thread has gone on, and errno is its own. */
    cpu_system_call(SYS_wait4, (const long[KERNEL_ARGUMENTS]){analyser});
}

/* Exec turns any exit signal into SIGCHLD, which the program would notice. So the analyser is the
 * orphan of a go-between that has no exit signal, and that plain waits therefore ignore. */
static int go_between(void *argument)
{
    struct launch *launch = argument;
    const int flags = CLONE_VM | CLONE_VFORK | SIGCHLD;
    pid_t analyser = __clone(become_analyser, launch->stacks[1] + CLONE_STACK, flags, launch);
    if (analyser > 0 && launch->fostered)
        foster(launch, analyser);
    return analyser < 0;
}

static bool run_go_between(struct launch *launch)
{
    int status = 0;
    launch->starting = true;
    const int flags = CLONE_VM | (launch->fostered ? CLONE_CHILD_CLEARTID : CLONE_VFORK);
    pid_t pid = __clone(go_between, launch->stacks[0] + CLONE_STACK, flags, launch, NULL, NULL,
                        &launch->starting);
    if (pid < 0)
        return false;
    while (launch->fostered && launch->starting)
        kernel(SYS_futex, &launch->starting, FUTEX_WAIT, true, NULL);
    kernel(SYS_wait4, pid, &status, __WCLONE | (launch->fostered ? WNOHANG : 0), NULL);
    return status == 0;
}

static void prepare_environment(struct launch *launch, const struct channel *channel)
{
    char **entry = launch->environment;
    memcpy(stpcpy(launch->serve, CHANNEL_SERVE_VARIABLE "="), channel, sizeof *channel);
    *entry++ = launch->serve;
    if (is_preloaded_descendant())
        *entry++ = (char *)CHANNEL_DESCENDANT_VARIABLE "=1";
    if (environment_options())
        *entry++ = (char *)environment_options();
    for (size_t i = 0; i < PASSED_ON; i++) {
        const char *value = environment_value(environ, passed_on[i]);
        if (value)
            *entry++ = (char *)value - strlen(passed_on[i]);
    }
    *entry = NULL;
}

bool analyser_start(struct channel *channel, bool exiting)
{
    static struct launch launch;
    if (!kernel_allows(SYS_clone) ||
        kernel(SYS_getrandom, channel, sizeof *channel, 0) != sizeof *channel ||
        (launch.listener = socket_open(exiting)) < 0)
        return false;
    channel_spell(channel);
    prepare_environment(&launch, channel);

    /* We listen on its behalf, so that the first request need not wait for it to start. */
    struct sockaddr_un address;
    socklen_t length = channel_address(channel, &address);
    launch.fostered = !exiting && adopts_orphans();
    bool started = kernel(SYS_bind, launch.listener, &address, length) == 0 &&
                   kernel(SYS_listen, launch.listener, SOMAXCONN) == 0 && run_go_between(&launch);
    kernel(SYS_close, launch.listener);
    return started;
}
