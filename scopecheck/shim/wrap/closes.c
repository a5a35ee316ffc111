#include "shim/wrap/closes.h"

#include "abi/closes.h"
#include "shim/client/client.h"
#include "shim/ledger/ledger.h"
#include "shim/ledger/self.h"
#include "shim/ledger/unrecorded.h"
#include "shim/sys/next.h"
#include "shim/wrap/interrupt.h"
#include "shim/wrap/threads.h"

#include <string.h>

EXPORT struct close_note scopecheck_closes[CLOSES_SLOTS];

static bool may_have_waiters(void)
{
    return !libc_is_foreign() && !__libc_single_threaded;
}

/* The notes are read only while every thread sleeps, so the order of the stores is of no matter. */
static void note(unsigned first, unsigned last)
{
    if (!may_have_waiters())
        return;
    struct close_note now = {scopecheck_ledger.generation, self_number(), records_newest_number()};
    for (uint64_t fd = first; fd <= last && fd - first < CLOSES_SLOTS; fd++)
        scopecheck_closes[fd % CLOSES_SLOTS] = now;
}

static void note_one(int fd)
{
    if (fd < 0)
        return;
    client_note_closing(fd, fd);
    note(fd, fd);
}

/* A vfork child closes them all before its exec, but only its own copies. */
static void note_range(unsigned first, unsigned last, unsigned flags)
{
    if (flags & CLOSE_RANGE_CLOEXEC)
        return;
    client_note_closing(first, last);
    if (may_have_waiters() && memory_is_ours())
        note(first, last);
}

/* Or -1, as for a stream in memory. glibc's fileno takes no lock. */
static int descriptor_of(FILE *stream)
{
    KEEP_ERRNO;
    return stream && may_have_waiters() ? fileno(stream) : -1;
}

void closes_note_call(long number, const long *arguments)
{
    if (number == SYS_close)
        note_one((int)arguments[0]);
    else if (number == CPU_SYS_DUP2 || number == SYS_dup3)
        note_one((int)arguments[1]);
    else if (number == SYS_close_range)
        note_range(arguments[0], arguments[1], arguments[2]);
}

/* A wait keeps the timeout that it began with, so one that has been removed may yet end it. Any
 * number may name the socket. */
void closes_note_socket_option(int level, int name, const void *value)
{
    if (level != SOL_SOCKET || (name != SO_RCVTIMEO_OLD && name != SO_RCVTIMEO_NEW &&
                                name != SO_SNDTIMEO_OLD && name != SO_SNDTIMEO_NEW))
        return;
    struct timeval limit;
    memcpy(&limit, value, sizeof limit);
    if (limit.tv_sec < 0 || !timerisset(&limit))
        note(0, UINT32_MAX);
}

/* xz and the coreutils close stderr on their way out. Without a launcher the report would have
 * nowhere to go, so the analyser gets a copy. It drops that again unless the exit follows soon:
 * whoever reads a daemon's stderr is waiting for its end. */
static void before_closing_stderr(void)
{
    struct reply reply;
    if (!client_has_launcher() && ledger_is_ours() &&
        (records_outstanding() || client_expects_exit() || other_threads_exist() ||
         unrecorded_threads_may_remain()))
        client_request(REQUEST_KEEP_STDERR, 0, &reply);
}

EXPORT int fclose(FILE *stream)
{
    if (stream == stderr)
        before_closing_stderr();
    int fd = descriptor_of(stream), result = next()->fclose(stream);
    note_one(fd); /* only now, since it first waits for any thread that is reading the stream */
    return result;
}

EXPORT int pclose(FILE *stream)
{
    note_one(descriptor_of(stream));
    int status = next()->pclose(stream);
    interrupt_yield();
    return status;
}

EXPORT int close(int fd)
{
    if (fd == STDERR_FILENO)
        before_closing_stderr();
    note_one(fd);
    return next()->close(fd);
}

EXPORT void closefrom(int first)
{
    if (first <= STDERR_FILENO)
        before_closing_stderr();
    note_range(first < 0 ? 0 : first, UINT32_MAX, 0);
    next()->closefrom(first);
}

EXPORT int close_range(unsigned first, unsigned last, int flags)
{
    if (first <= STDERR_FILENO && last >= STDERR_FILENO && !(flags & CLOSE_RANGE_CLOEXEC))
        before_closing_stderr();
    note_range(first, last, flags);
    return next()->close_range(first, last, flags);
}

EXPORT int dup2(int fd, int replaced)
{
    note_one(replaced);
    return next()->dup2(fd, replaced);
}

EXPORT int dup3(int fd, int replaced, int flags)
{
    note_one(replaced);
    return next()->dup3(fd, replaced, flags);
}
