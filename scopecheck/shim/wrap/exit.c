#include "shim/wrap/exit.h"

#include "shim/client/client.h"
#include "shim/client/lineage.h"
#include "shim/client/stand_in.h"
#include "shim/ledger/ledger.h"
#include "shim/ledger/self.h"
#include "shim/ledger/unrecorded.h"
#include "shim/sys/next.h"
#include "shim/wrap/foreign.h"
#include "shim/wrap/interrupt.h"
#include "shim/wrap/process.h"
#include "shim/wrap/threads.h"
#include "shim_cpu.h"

#include <fcntl.h>

enum {
    STATUS_UNCHECKED = 125,
    /* A thread that calls exit and finds no handler left would end the process mid-check. */
    EXIT_HANDLERS = 8,
};

static atomic_bool checking, left /* with nothing to check */;
static int quick_status;
static bool loaded_late;

/* The C library's own: TSan's would run the handler before its own final checks. */
static __typeof__(on_exit) *libc_on_exit;

void exit_reset(void)
{
    checking = left = false;
}

int exit_status_unchecked(int status, const char *cause)
{
    static const char prefix[] = "scopecheck: not checked: ";
    struct iovec line[] = {
        {(char *)prefix, sizeof prefix - 1}, {(char *)cause, strlen(cause)}, {(char *)"\n", 1}};
    kernel(SYS_writev, STDERR_FILENO, line, 3);
    /* A descendant's status is its parent's business. */
    bool stands = status & 0xff || is_preloaded_descendant();
    return stands ? status : STATUS_UNCHECKED;
}

static int status_when_unreachable(int status)
{
    /* A launcher that hears nothing draws its own conclusion. */
    if (client_has_launcher())
        return status;
    return exit_status_unchecked(status,
                                 "the analyser could not be started, or ended without an answer");
}

static bool threads_may_remain(void)
{
    return records_outstanding() || other_threads_remain() || unrecorded_threads_may_remain();
}

/* Returns only if there is nothing to check, or the ledger is not this process's. */
static void check_at_exit(int status, bool flush)
{
    if (left || !ledger_is_ours())
        return;
    stand_in_await_signals();
    interrupt_yield();
    if (self.record)
        __atomic_fetch_or(&self.record->thread.flags, LEDGER_EXITING, __ATOMIC_RELAXED);
    if (!client_expects_exit() && !threads_may_remain()) {
        client_notify(NOTICE_LEFT, 0, NULL);
        left = true;
        return;
    }

    /* This is exit's own last step. fflush(NULL) would wait for a thread that is reading stdin. It
     * may block, so until it is done another thread's _exit must still go through. */
    if (flush)
        fcloseall();
    uint64_t blocked = block_signals();
    if (atomic_exchange(&checking, true))
        interrupt_park(0);
    interrupt_park_crashes(); /* a stray thread may trip over what destructors have freed */
    if (other_threads_exist())
        other_threads_await(client_grace(0));
    struct reply reply;
    bool answered = client_request_blocked(REQUEST_EXIT, (uint32_t)status, blocked, &reply);
    int ours = answered ? reply.status : status_when_unreachable(status);
    if (!client_has_launcher() && (!answered || reply.unchecked) && threads_may_remain())
        lineage_tell_unchecked();
    /* The program's own failure stands, whatever became of the check. The other threads are still
     * stopped, and may hold any lock. */
    next()->syscall(SYS_exit_group, status & 0xff ? status : ours);
}

static void in_exit(int status, void *unused)
{
    (void)unused;
    if (left)
        return;
    libc_on_exit(in_exit, NULL);
    check_at_exit(status, true);
    if (left)
        return;
    /* A vfork child must leave some handlers for its parent, whose memory this is. */
    fcloseall();
    next()->_exit(status);
}

static void in_quick_exit(void)
{
    check_at_exit(quick_status, false);
}

static void register_handlers(void)
{
    for (int i = 0; i < EXIT_HANDLERS; i++)
        libc_on_exit(in_exit, NULL);
}

/* Handlers run in reverse, so ours follow the program's and every library's destructors, which is
 * where runtimes join their pools. */
void exit_init(void)
{
    libc_on_exit = (__typeof__(libc_on_exit))dlvsym(RTLD_NEXT, "on_exit", CPU_BASE_VERSION);
    if (!libc_on_exit) /* we come after it */
        libc_on_exit = on_exit;
    /* At start-up the shim is initialised before `environ` is set, or is at least ahead of libc. */
    loaded_late = environ && !process_sees_threads();
    if (loaded_late)
        return;
    register_handlers();
    __cxa_at_quick_exit(in_quick_exit, NULL);
}

/* After dlopen the program has older handlers, which ours must not cut off. Destructors run from
 * the oldest of all, and a handler that one of them registers comes next. */
__attribute__((destructor)) static void register_late(void)
{
    if (loaded_late)
        register_handlers();
}

int exit_check_now(int status)
{
    check_at_exit(status, false);
    return foreign_exit_status(status);
}

EXPORT void quick_exit(int status)
{
    quick_status = status;
    NEXT_AS_LINKED(quick_exit, "GLIBC_2.24")(foreign_exit_status(status));
    __builtin_unreachable();
}

EXPORT void _exit(int status)
{
    next()->_exit(exit_check_now(status));
    __builtin_unreachable();
}

EXPORT void _Exit(int status)
{
    _exit(status);
}

/* The C library's own leaves through an _exit that no wrapper sees. Another library's may do
 * anything, so it must be called. */
EXPORT int daemon(int keep_directory, int keep_streams)
{
    const struct link_map *libc = module_holding(function_after_shim("gnu_get_libc_version"));
    if (libc_is_foreign() || module_holding((void *)next()->daemon) != libc)
        return next()->daemon(keep_directory, keep_streams);
    pid_t child = fork();
    if (child > 0)
        _exit(EXIT_SUCCESS);
    if (child < 0 || setsid() < 0)
        return -1;
    if (!keep_directory)
        kernel(SYS_chdir, "/");
    if (keep_streams)
        return 0;
    long null = kernel(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
        dup2((int)null, fd);
    if (null > STDERR_FILENO)
        kernel(SYS_close, null);
    return null < 0 ? -1 : 0;
}
