/* How the shim calls the analyser: one connection to an abstract socket for each message.
 *
 * The program may close what it likes: nothing stays open but the line of a sandboxed program, and
 * that is checked before use. Anyone can see the socket's name, but the secret is only in the
 * environment, and a check is always of the process that connected. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Set by the launcher to a struct channel. */
#define CHANNEL_VARIABLE "SCOPECHECK_CHANNEL"

/* Set by the launcher if it must see every module, as it does to find --scope's functions. */
#define CHANNEL_MODULES_VARIABLE "SCOPECHECK_MODULES"

/* ASan refuses to start behind another library. The shim says this in __asan_default_options too,
 * but the program may have its own. */
#define CHANNEL_ASAN_OPTIONS "verify_asan_link_order=0"

/* A variable named with this and NAME tells the shim to hide both itself and NAME from the program,
 * whose parent did not mean it to have them. */
#define CHANNEL_ADDED_PREFIX "SCOPECHECK_ADDED_"

/* An int64_t that the shim exports, because /proc does not show the timer of alarm and setitimer:
 * when that expires, in monotonic microseconds; 0 if it is not set, and INT64_MAX if it repeats. */
#define CHANNEL_ALARM_SYMBOL "scopecheck_alarm"

/* A long that the shim exports, because a socket's options show only through its descriptor, which
 * a container may not let the analyser borrow. It has these bits. */
#define CHANNEL_SOCKETS_SYMBOL "scopecheck_sockets"
enum {
    SOCKETS_WATCHED = 1, /* the shim sees the program's calls */
    SOCKETS_TIMED = 2,   /* one has had a timeout or a low-water mark for receiving */
};

/* Set by the shim for an analyser that it starts, which finds the listening socket at this
 * descriptor. */
#define CHANNEL_SERVE_VARIABLE "SCOPECHECK_SERVE"
enum { CHANNEL_SERVE_FD = 3 };

/* Set beside it if the program is not the first of its tree to have the shim; and for such a
 * program itself, where it could not find that out. */
#define CHANNEL_DESCENDANT_VARIABLE "SCOPECHECK_DESCENDANT"

enum { CHANNEL_VERSION = 1, CHANNEL_TEXT = 256 };

/* Random hexadecimal digits, without terminators. A launcher's name begins with its process id and
 * a dash. */
struct channel {
    char name[32];
    char secret[32];
};

enum message_kind {
    /* Notices, sent to a launcher only. They get no reply. */
    NOTICE_STARTED,  /* after exec or fork */
    NOTICE_THREADED, /* is starting its first thread */
    NOTICE_EXEC,     /* argument: spawn_argument; text: the program */
    NOTICE_SPAWNED,  /* the same, for a child; the text is empty after a fork */
    NOTICE_LEFT,     /* is ending, with nothing to check; argument: the fatal signal, or 0 */
    NOTICE_FOREIGN,  /* after exec, in place of NOTICE_STARTED; text: why the shim cannot work */
    NOTICE_CUT_OFF,  /* is closing its line, and cannot connect again; text: its name */
    NOTICE_SHELL,    /* the C library is starting a shell for it, which will be unable to connect */

    /* Requests. */
    REQUEST_EXIT,        /* argument: the status */
    REQUEST_EXEC,        /* its findings stand unless REQUEST_EXEC_FAILED follows */
    REQUEST_EXEC_FAILED, /* also takes back NOTICE_EXEC */
    REQUEST_UNLOADING,   /* argument: an address in the module. Stands unless the next follows */
    REQUEST_UNLOADED,
    REQUEST_MODULES,      /* one is about to be unloaded: remember them all, and stop nobody */
    REQUEST_INTERRUPT,    /* argument: the ucontext of the thread that took a fatal signal */
    REQUEST_BROKEN_PIPE,  /* the same, if that is SIGPIPE */
    REQUEST_KEEP_STDERR,  /* which is about to be closed */
    REQUEST_GRACE,        /* how long may threads take to end? */
    REQUEST_SIGNALS,      /* pass on the launcher's */
    REQUEST_DEATH_SIGNAL, /* argument: what the launcher's child has set with PR_SET_PDEATHSIG */
    REQUEST_SHUTDOWN,     /* an interpreter has begun to shut down, and will run no thread again */
    REQUEST_PROGRAM,      /* which process is the launcher's child? */

    /* Requests whose reply carries a descriptor: a file with the text of the answer. */
    REQUEST_REGION,  /* argument: the struct ledger_region that is ending */
    REQUEST_SCOPE,   /* the same for a scope of libscope */
    REQUEST_PROFILE, /* argument: an enum scopecheck_format */

    /* Keeps its connection open, as a line. May carry a socket that holds another message. */
    MESSAGE_LINE,
    MESSAGE_KINDS
};

/* `child` is 0 for the sender itself, and `obstacle` is an enum obstacle. */
static inline uint64_t spawn_argument(pid_t child, unsigned obstacle)
{
    return (uint64_t)obstacle << 32 | (uint32_t)child;
}

/* To an analyser that the shim started, each request carries the program's stderr. */
struct message {
    uint32_t version, kind;
    char secret[32];
    int32_t pid, tid;    /* of the sender, as it sees them */
    uint32_t generation; /* the ledger's */
    uint32_t last_try;   /* do not answer with `allow` again */
    uint32_t missed;     /* a scope has ended without an answer from the analyser */
    uint32_t confined;   /* the program has entered a sandbox, which may keep the next from us */
    uint64_t blocked;    /* the signals that the program had blocked in the sender */
    uint64_t argument;
    char text[CHANNEL_TEXT];
};

struct reply {
    int32_t allow;             /* if not 0: let this process trace you, and ask again */
    int32_t status;            /* to exit with */
    uint32_t findings;         /* how many threads this check found */
    uint32_t has_grace, grace; /* whether --grace was given, and then its milliseconds */

    /* With a text: how many findings fail the run. `unchecked` says that there was no check. */
    uint32_t leaked, unjoined, outlived, unchecked;

    int32_t program; /* the launcher's child; 0 if that id means nothing to the sender */
};

/* A message or a reply, with room for one descriptor. */
struct packet {
    struct msghdr header;
    struct iovec body;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

/* `attached` is the descriptor to send, or -1. */
static inline struct msghdr *packet_init(struct packet *packet, void *body, size_t size,
                                         bool sending, int attached)
{
    struct cmsghdr *control = (struct cmsghdr *)(void *)packet->control;
    *control = (struct cmsghdr){CMSG_LEN(sizeof attached), SOL_SOCKET, SCM_RIGHTS};
    __builtin_memcpy(CMSG_DATA(control), &attached, sizeof attached);
    packet->body = (struct iovec){body, size};
    packet->header =
        (struct msghdr){.msg_iov = &packet->body,
                        .msg_iovlen = 1,
                        .msg_control = control,
                        .msg_controllen = sending && attached < 0 ? 0 : control->cmsg_len};
    return &packet->header;
}

/* The descriptor that was received, or -1. */
static inline int packet_attached(const struct packet *packet)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(&packet->header);
    int attached = -1;
    if (control && control->cmsg_type == SCM_RIGHTS)
        __builtin_memcpy(&attached, CMSG_DATA(control), sizeof attached);
    return attached;
}

/* Turns a channel full of random bytes into digits. */
static inline void channel_spell(struct channel *channel)
{
    unsigned char *bytes = (unsigned char *)channel;
    for (size_t i = 0; i < sizeof *channel; i++)
        bytes[i] = "0123456789abcdef"[bytes[i] % 16];
}

static inline socklen_t channel_address(const struct channel *channel, struct sockaddr_un *address)
{
    static const char prefix[] = "\0scopecheck-";
    address->sun_family = AF_UNIX;
    char *end = mempcpy(address->sun_path, prefix, sizeof prefix - 1);
    end = mempcpy(end, channel->name, sizeof channel->name);
    return (socklen_t)(end - (char *)address);
}
