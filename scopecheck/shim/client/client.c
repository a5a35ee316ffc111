#include "shim/client/client.h"

#include "abi/tree_mark.h"
#include "base/digits.h"
#include "shim/client/analyser.h"
#include "shim/client/environment.h"
#include "shim/client/lineage.h"
#include "shim/client/socket.h"
#include "shim/ledger/ledger.h"
#include "shim/sys/lock.h"

#include <fcntl.h>
#include <sys/prctl.h>

static struct channel channel;
static bool has_launcher, is_launchers_child, has_analyser, has_asked, wants_modules, missed_check;
static atomic_int analyser_lock;
static _Atomic long programs_tracer;

/* Regions are checked one at a time, or one caller could take back the permission to trace that
 * another has just given. */
static atomic_int asking;

/* The last descriptor before the kernel must grow its table, and out of most programs' way. */
enum { LINE_FD = 63 };

/* A connection made before the program forbade itself new ones; see sandbox.c. */
static struct {
    int fd;
    _Atomic uint64_t cookie; /* the kernel's number for that socket, or 0 */
} line;

static uint64_t cookie_of(int fd)
{
    uint64_t cookie = 0;
    kernel(SYS_getsockopt, fd, SOL_SOCKET, SO_COOKIE, &cookie, &(socklen_t){sizeof cookie});
    return cookie;
}

/* The program may have closed it, and reused its number. */
static bool has_line(void)
{
    return line.cookie && cookie_of(line.fd) == line.cookie;
}

pid_t client_launcher(void)
{
    return has_launcher ? (pid_t)read_digits(&(const char *){channel.name}, 10) : 0;
}

bool client_is_launchers_child(void)
{
    return is_launchers_child;
}

void client_init(char **environment)
{
    const struct channel *launcher = environment_channel(environment);
    has_launcher = launcher;
    wants_modules = launcher && environment_value(environment, CHANNEL_MODULES_VARIABLE "=");
    if (!launcher)
        lineage_init(environment);
    environment_init(environment);
    if (launcher) {
        memcpy(&channel, launcher, sizeof channel);
        is_launchers_child = kernel(SYS_getppid) == client_launcher();
    } else {
        analyser_init();
        wants_modules = environment_options() && strstr(environment_options(), "scope=");
    }
}

void client_reset(void)
{
    if (!has_launcher && has_line())
        kernel(SYS_close, line.fd);
    is_launchers_child = has_analyser = has_asked = missed_check = false;
    analyser_lock = asking = LOCK_FREE;
    programs_tracer = 0;
}

bool client_has_launcher(void)
{
    return has_launcher;
}

bool client_other_launcher(char *const *environment)
{
    const struct channel *launcher = environment_channel(environment);
    return launcher && memcmp(launcher, &channel, sizeof channel) != 0;
}

bool client_wants_modules(void)
{
    return wants_modules && (has_launcher || !scopecheck_ledger.generation);
}

void client_note_missed_check(void)
{
    missed_check = true;
}

static bool descendant_left_mark(void)
{
    struct rlimit limit;
    return kernel(SYS_prlimit64, 0, TREE_MARK_LIMIT, NULL, &limit) == 0 &&
           (limit.rlim_cur == tree_mark(scopecheck_ledger.pid) ||
            limit.rlim_cur == unchecked_mark(scopecheck_ledger.pid));
}

bool client_expects_exit(void)
{
    if (missed_check || client_wants_modules())
        return true;
    return !has_launcher && (has_asked || (!scopecheck_ledger.generation &&
                                           (environment_options() || descendant_left_mark())));
}

static struct message compose(enum message_kind kind, uint64_t argument, const char *text)
{
    struct message message = {.version = CHANNEL_VERSION,
                              .kind = kind,
                              .pid = own_pid(),
                              .tid = own_tid(),
                              .generation = scopecheck_ledger.generation,
                              .missed = missed_check,
                              .confined = line.cookie != 0,
                              .argument = argument};
    memcpy(message.secret, channel.secret, sizeof message.secret);
    if (text)
        memcpy(message.text, text, strnlen(text, sizeof message.text - 1));
    return message;
}

/* `attached` is a descriptor to pass along, or -1. */
static bool send_message(int fd, struct message *message, int attached)
{
    struct packet packet;
    packet_init(&packet, message, sizeof *message, true, attached == fd ? -1 : attached);
    return TEMP_FAILURE_RETRY(kernel(SYS_sendmsg, fd, &packet.header, MSG_NOSIGNAL)) > 0;
}

/* A pair of sockets stands in for a new connection: the kernel vouches for who made either. */
static int deliver_by_line(struct message *message, int attached)
{
    int pair[2];
    if (!has_line() || kernel(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
        return -1;
    struct message carrier = compose(MESSAGE_LINE, 0, NULL);
    bool sent =
        send_message(pair[0], message, attached) && send_message(line.fd, &carrier, pair[1]);
    kernel(SYS_close, pair[1]);
    if (sent)
        return pair[0];
    kernel(SYS_close, pair[0]);
    return -1;
}

/* Returns a new connection, or -1. */
static int connect_anew(bool exiting)
{
    int fd = socket_open(exiting);
    struct sockaddr_un address;
    socklen_t length = channel_address(&channel, &address);
    if (fd < 0 || TEMP_FAILURE_RETRY(kernel(SYS_connect, fd, &address, length)) == 0)
        return fd;
    kernel(SYS_close, fd);
    return -1;
}

/* Returns the connection, or -1. */
static int deliver(struct message *message, int attached)
{
    int fd = deliver_by_line(message, attached);
    if (fd >= 0)
        return fd;
    fd = connect_anew(message->kind == NOTICE_LEFT || message->kind == REQUEST_EXIT);
    if (fd < 0 || send_message(fd, message, attached))
        return fd;
    kernel(SYS_close, fd);
    return -1;
}

/* Or the launcher would take our silence for that of a process without threads. */
static void leave_mark_on_launcher(void)
{
    struct rlimit limit;
    if (kernel(SYS_prlimit64, client_launcher(), TREE_MARK_LIMIT, NULL, &limit) != 0)
        return;
    limit.rlim_cur = cut_off_mark(own_pid());
    kernel(SYS_prlimit64, client_launcher(), TREE_MARK_LIMIT, &limit, NULL);
}

void client_notify(enum message_kind kind, uint64_t argument, const char *text)
{
    if (!has_launcher)
        return;
    KEEP_ERRNO;
    /* A handler that jumped out, or a cancellation, would leave our socket in the program. */
    uint64_t blocked = block_signals();
    struct message message = compose(kind, argument, text);
    int fd = deliver(&message, -1);
    if (fd >= 0)
        kernel(SYS_close, fd);
    else if (kind == NOTICE_THREADED && errno != ECONNREFUSED /* as when it has gone */)
        leave_mark_on_launcher();
    restore_signals(blocked);
}

static bool exchange(struct message *message, struct reply *reply, int *text)
{
    bool pass_stderr = !has_launcher && kernel(SYS_fcntl, STDERR_FILENO, F_GETFD) >= 0;
    int fd = deliver(message, pass_stderr ? STDERR_FILENO : -1);
    if (fd < 0)
        return false;
    struct packet packet;
    packet_init(&packet, reply, sizeof *reply, false, -1);
    long size = TEMP_FAILURE_RETRY(kernel(SYS_recvmsg, fd, &packet.header, MSG_CMSG_CLOEXEC));
    kernel(SYS_close, fd);
    if (text && size > 0)
        *text = packet_attached(&packet);
    return size == sizeof *reply;
}

void client_note_tracer(long tracer)
{
    programs_tracer = tracer;
}

/* Yama wants the tracer named, and a change of user makes a process undumpable. Both are lifted
 * only when they are in the way, and only for the length of the check. */
static bool exchange_when_traceable(struct message *message, struct reply *reply, int *text)
{
    bool dumpable = kernel(SYS_prctl, PR_GET_DUMPABLE) == 1;
    kernel(SYS_prctl, PR_SET_PTRACER, (long)reply->allow);
    kernel(SYS_prctl, PR_SET_DUMPABLE, 1L);
    message->last_try = true;
    bool answered = exchange(message, reply, text);
    if (!dumpable)
        kernel(SYS_prctl, PR_SET_DUMPABLE, 0L);
    kernel(SYS_prctl, PR_SET_PTRACER, programs_tracer);
    return answered;
}

static bool ensure_analyser(bool exiting)
{
    lock(&analyser_lock);
    if (!has_analyser)
        has_analyser = analyser_start(&channel, exiting);
    unlock(&analyser_lock);
    return has_analyser;
}

static bool request(struct message message, uint64_t blocked, struct reply *reply, int *text)
{
    has_asked = true;
    message.blocked = blocked;
    return exchange(&message, reply, text) &&
           (!reply->allow || exchange_when_traceable(&message, reply, text));
}

static bool has_server(enum message_kind kind)
{
    return has_launcher || ensure_analyser(kind == REQUEST_EXIT);
}

void client_open_line(void)
{
    KEEP_ERRNO;
    uint64_t blocked = block_signals();
    bool wanted = !has_line() && has_server(MESSAGE_LINE);
    struct message message = compose(MESSAGE_LINE, 0, NULL);
    int fd = wanted ? deliver(&message, -1) : -1;
    if (fd >= 0) {
        line.fd = (int)kernel(SYS_fcntl, fd, F_DUPFD_CLOEXEC, LINE_FD);
        line.cookie = cookie_of(line.fd);
        kernel(SYS_close, fd);
    }
    restore_signals(blocked);
}

static bool depends_on_line(void)
{
    if (!has_launcher || !has_line())
        return false;
    uint64_t blocked = block_signals();
    int fd = connect_anew(false);
    if (fd >= 0)
        kernel(SYS_close, fd);
    restore_signals(blocked);
    return fd < 0;
}

void client_note_closing(unsigned first, unsigned last)
{
    if (!line.cookie || (unsigned)line.fd < first || (unsigned)line.fd > last)
        return;
    KEEP_ERRNO;
    if (!depends_on_line())
        return;
    char name[sizeof "fifteen letters"] = "?";
    kernel(SYS_prctl, PR_GET_NAME, name);
    client_notify(NOTICE_CUT_OFF, 0, name);
}

void client_note_shell(void)
{
    KEEP_ERRNO;
    if (depends_on_line())
        client_notify(NOTICE_SHELL, 0, NULL);
}

bool client_request_blocked(enum message_kind kind, uint64_t argument, uint64_t blocked,
                            struct reply *reply)
{
    KEEP_ERRNO;
    return has_server(kind) && request(compose(kind, argument, NULL), blocked, reply, NULL);
}

bool client_request_text(enum message_kind kind, uint64_t argument, struct reply *reply, int *text)
{
    KEEP_ERRNO;
    uint64_t blocked = block_signals();
    if (text)
        lock(&asking);
    bool answered =
        has_server(kind) && request(compose(kind, argument, NULL), blocked, reply, text);
    if (text)
        unlock(&asking);
    restore_signals(blocked);
    return answered;
}

bool client_request(enum message_kind kind, uint64_t argument, struct reply *reply)
{
    return client_request_text(kind, argument, reply, NULL);
}

long client_grace(long otherwise)
{
    struct reply reply;
    bool may_have =
        has_launcher || (environment_options() && strstr(environment_options(), "grace="));
    return may_have && client_request(REQUEST_GRACE, 0, &reply) && reply.has_grace ? reply.grace
                                                                                   : otherwise;
}
