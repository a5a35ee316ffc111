#include "shim/wrap/process.h"

#include "shim/client/client.h"
#include "shim/client/stand_in.h"
#include "shim/ledger/context.h"
#include "shim/ledger/ledger.h"
#include "shim/ledger/records.h"
#include "shim/ledger/wakers.h"
#include "shim/python/lost.h"
#include "shim/sys/next.h"
#include "shim/sys/sanitizers.h"
#include "shim/sys/valgrind.h"
#include "shim/wrap/exit.h"
#include "shim/wrap/foreign.h"
#include "shim/wrap/interrupt.h"
#include "shim/wrap/threads.h"
#include "shim/wrap/timers.h"

static THREAD_LOCAL pid_t forking_tid;

static void before_fork(void)
{
    forking_tid = own_tid();
}

/* Everything starts afresh, so it does not matter which of our locks other threads held. */
static void after_fork(pid_t forker)
{
    struct ledger *ledger = &scopecheck_ledger;
    python_note_lost_threads();
    if (ledger->generation < LEDGER_FORKERS)
        ledger->forkers[ledger->generation] = forker;
    ledger->generation++;
    ledger->pid = own_pid();
    ledger->deliberate_tids = 0;
    if (libc_is_foreign())
        return;
    records_reset();
    context_reset();
    threads_reset();
    exit_reset();
    client_reset();
    timers_reset();
    if (ledger->pid == 1)
        interrupt_suspend();
    client_notify(NOTICE_STARTED, 0, NULL);
}

static void in_fork_child(void)
{
    after_fork(forking_tid);
}

void process_adopt(void)
{
    if (!scopecheck_ledger.pid)
        scopecheck_ledger.pid = own_pid();
    if (memory_is_ours())
        return;
    /* Again, since a signal handler may have forked in the middle of that test. */
    uint64_t blocked = block_signals();
    if (!memory_is_ours())
        after_fork(0);
    restore_signals(blocked);
}

/* Symbols are searched for in the order of the loader's list. Its start never changes, and the walk
 * stays in that. */
bool process_sees_threads(void)
{
    static atomic_int known; /* 1 for yes, -1 for no */
    if (libc_is_foreign())
        return false;
    for (const struct link_map *module = first_module(); !known && module; module = module->l_next)
        if (module->l_addr == (uintptr_t)&__ehdr_start)
            known = 1;
        else if (strstr(module->l_name, "/libc.so."))
            known = -1;
    return known > 0;
}

/* The launcher's child may need the terminal in its new group, and is given it meanwhile. */
static int change_group(pid_t pid, pid_t group)
{
    int result = next()->setpgid(pid, group);
    if (result == 0 && ledger_is_ours() && (!pid || pid == scopecheck_ledger.pid))
        stand_in_await_signals();
    return result;
}

EXPORT int setpgid(pid_t pid, pid_t group)
{
    return change_group(pid, group);
}

EXPORT int setpgrp(void)
{
    return change_group(0, 0);
}

EXPORT pid_t getppid(void)
{
    return stand_in_parent(next()->getppid());
}

/* Linked with -z initfirst, this runs before the C library has set `environ`. */
__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
    (void)argc;
    (void)argv;
    KEEP_ERRNO;
    sanitizers_start_asan();
    /* TSan gives a racy program its status in an exit handler, which must run before ours. */
    if (!libc_is_foreign())
        exit_init();
    sanitizers_start_tsan();
    next();
    process_adopt();
    if (__register_atfork)
        __register_atfork(before_fork, NULL, in_fork_child, NULL);
    else if (pthread_atfork)
        pthread_atfork(before_fork, NULL, in_fork_child);
    if (libc_is_foreign()) {
        foreign_start(environment);
        return;
    }
    valgrind_ignore_our_variables();
    client_init(environment);
    timers_note();
    if (process_sees_threads()) {
        timers_watch_sockets();
        wakers_watch();
    }
    client_notify(NOTICE_STARTED, 0, NULL);
}
