#include "shim/client/stand_in.h"

#include "shim/client/client.h"
#include "shim/ledger/ledger.h"
#include "shim/sys/proc.h"

#include <poll.h>
#include <sys/stat.h>

void stand_in_await_signals(void)
{
    if (!client_is_launchers_child() || client_request(REQUEST_SIGNALS, 0, &(struct reply){0}))
        return;
    /* A launcher that is killed loses its memory, then its sockets, and then takes us with it. */
    KEEP_ERRNO;
    char pages[sizeof "0 "];
    if (proc_read(client_launcher(), "statm", pages, sizeof pages) && !strcmp(pages, "0 "))
        kernel(SYS_nanosleep, &(struct timespec){.tv_sec = 1}, NULL);
}

void stand_in_note_parent_death_signal(int number)
{
    if (client_is_launchers_child())
        client_request(REQUEST_DEATH_SIGNAL, (uint64_t)number, &(struct reply){0});
}

pid_t stand_in_parent(pid_t parent)
{
    static _Atomic pid_t caller, adopter;
    if (!client_is_launchers_child() || parent != client_launcher())
        return parent;
    if (parent == 1) /* the first process of a container has none */
        return 0;
    KEEP_ERRNO;
    pid_t current = proc_parent(parent);
    caller = caller ?: current;
    if (current == 1 || (current && current != caller))
        adopter = current;
    return adopter ?: parent;
}

pid_t stand_in_first_process(void)
{
    struct reply reply;
    return client_launcher() == 1 && client_request(REQUEST_PROGRAM, 0, &reply) ? reply.program : 0;
}

pid_t stand_in_real_group(pid_t group)
{
    KEEP_ERRNO;
    pid_t launcher = client_launcher();
    /* To kill, group 1 means every process. */
    bool stands_in = launcher > 1 && group > 1 && kernel(SYS_getpgid, group) == launcher &&
                     proc_parent(group) == launcher;
    return stands_in ? launcher : group;
}

/* A pipe stays hung up, so each is asked about once. */
void stand_in_await_signals_if_hung_up(void)
{
    enum { STREAMS = STDERR_FILENO + 1 };
    static _Atomic ino_t settled[STREAMS];
    if (!client_is_launchers_child())
        return;
    KEEP_ERRNO;
    struct pollfd streams[STREAMS];
    for (int fd = 0; fd < STREAMS; fd++)
        streams[fd] = (struct pollfd){fd, .events = POLLRDHUP};
    kernel(SYS_ppoll, streams, (long)STREAMS, &(struct timespec){0}, NULL, 0L);
    for (int fd = 0; fd < STREAMS; fd++) {
        struct stat file;
        if (streams[fd].revents && kernel(SYS_fstat, fd, &file) == 0 &&
            file.st_ino != settled[fd] && ledger_is_ours()) {
            stand_in_await_signals();
            settled[fd] = file.st_ino;
        }
    }
}
