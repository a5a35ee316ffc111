/* xz and the coreutils close stderr on their way out. Without a launcher the report would have
 * nowhere to go, so the analyser gets a copy. It drops that again unless the exit follows soon:
 * whoever reads a daemon's stderr is waiting for its end. */
#include "shim/client/client.h"
#include "shim/ledger/ledger.h"
#include "shim/ledger/records.h"
#include "shim/sys/next.h"
#include "shim/wrap/threads.h"

static void before_closing_stderr(void)
{
    struct reply reply;
    if (!client_has_launcher() && ledger_is_ours() &&
        (records_outstanding() || client_expects_exit() || other_threads_exist()))
        client_request(REQUEST_KEEP_STDERR, 0, &reply);
}

EXPORT int fclose(FILE *stream)
{
    if (stream == stderr)
        before_closing_stderr();
    return next()->fclose(stream);
}

EXPORT int close(int fd)
{
    if (fd == STDERR_FILENO)
        before_closing_stderr();
    return next()->close(fd);
}

EXPORT void closefrom(int first)
{
    if (first <= STDERR_FILENO)
        before_closing_stderr();
    next()->closefrom(first);
}

EXPORT int close_range(unsigned first, unsigned last, int flags)
{
    if (first <= STDERR_FILENO && last >= STDERR_FILENO && !(flags & CLOSE_RANGE_CLOEXEC))
        before_closing_stderr();
    return next()->close_range(first, last, flags);
}
