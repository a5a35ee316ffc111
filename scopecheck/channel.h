/* How the shim calls the analyser: one connection to an abstract socket for each message.
 *
 * Nothing stays open, so the program may close what it likes. Anyone can see the socket's name, but
 * the secret is only in the environment, and a check is always of the process that connected. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Set by the launcher to a struct channel. */
#define CHANNEL_VARIABLE "SCOPECHECK_CHANNEL"

/* Set by the shim for an analyser that it starts, which finds the listening socket at this
 * descriptor. */
#define CHANNEL_SERVE_VARIABLE "SCOPECHECK_SERVE"
enum { CHANNEL_SERVE_FD = 3 };

enum { CHANNEL_VERSION = 1, CHANNEL_TEXT = 256 };

/* Random hexadecimal digits, without terminators. */
struct channel {
    char name[32];
    char secret[32];
};

enum message_kind {
    /* Notices, sent to a launcher only. They get no reply. */
    NOTICE_STARTED,  /* after exec or fork */
    NOTICE_THREADED, /* is starting its first thread */
    NOTICE_EXEC,     /* text: the program */
    NOTICE_SPAWNED,  /* subject: the child; text: the program */
    NOTICE_LEFT,     /* is exiting, with nothing to check */

    /* Requests. */
    REQUEST_EXIT,        /* subject: the status */
    REQUEST_EXEC,        /* its findings stand unless REQUEST_EXEC_FAILED follows */
    REQUEST_EXEC_FAILED, /* also takes back NOTICE_EXEC */
    REQUEST_UNLOADING,   /* subject: an address in the module. Stands unless the next follows */
    REQUEST_UNLOADED,
    REQUEST_INTERRUPT,   /* subject: the ucontext of the thread that SIGINT interrupted */
    REQUEST_KEEP_STDERR, /* which is about to be closed */
    MESSAGE_KINDS
};

/* To an analyser that the shim started, each request carries the program's stderr. */
struct message {
    uint32_t version, kind;
    char secret[32];
    int32_t pid, tid;    /* of the sender, as it sees them */
    uint32_t generation; /* the ledger's */
    uint32_t last_try;   /* do not answer with `allow` again */
    uint64_t blocked;    /* the signals that the program had blocked in the sender */
    uint64_t subject;
    char text[CHANNEL_TEXT];
};

struct reply {
    int32_t allow;     /* if not 0: let this process trace you, and ask again */
    int32_t status;    /* to exit with */
    uint32_t findings; /* how many threads this check found */
};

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
