#include "target/proc/socket_queues.h"

#include "target/proc/procfs.h"

#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/xattr.h>
#include <unistd.h>

/* By the name that the kernel gives a socket's protocol, which begins so. */
static const struct protocol {
    const char *name;
    const char *table; /* in /proc/PID/net; NULL if only sock_diag has the queues */
} protocols[] = {
    {"UNIX", NULL}, {"TCPv6", "tcp6"}, {"TCP", "tcp"}, {"UDPv6", "udp6"}, {"UDP", "udp"},
};

struct socket_queues {
    pid_t pid;
    bool loaded[G_N_ELEMENTS(protocols)];
    GHashTable *drained; /* inodes. A socket that no table lists may hold anything. */
};

struct socket_queues *socket_queues_new(pid_t pid)
{
    struct socket_queues *queues = g_new0(struct socket_queues, 1);
    queues->pid = pid;
    queues->drained = g_hash_table_new(NULL, NULL);
    return queues;
}

void socket_queues_free(struct socket_queues *queues)
{
    g_hash_table_unref(queues->drained);
    g_free(queues);
}

/* `queued` counts a stream's bytes, but a listener's connections, and of datagrams it may count
 * only the first. */
static void add_socket(struct socket_queues *queues, uint64_t inode, uint64_t queued, bool stream)
{
    if (queued < (stream ? sizeof(uint64_t) : 1))
        g_hash_table_add(queues->drained, (void *)inode);
}

/* Below a heading: "SLOT: LOCAL REMOTE STATE SENDING:RECEIVED TIMER RETRIES UID PROBES INODE". */
static void load_table(struct socket_queues *queues, const char *name)
{
    enum { STATE = 3, QUEUES = 4, INODE = 9, COLUMNS };
    g_autofree char *table = procfs_read(queues->pid, "net/%s", name);
    char *rest = table;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *columns[COLUMNS], *position;
        for (int i = 0; i < COLUMNS; i++)
            columns[i] = strtok_r(i ? NULL : line, " ", &position);
        const char *received = columns[INODE] ? strchr(columns[QUEUES], ':') : NULL;
        if (received && !strtoull(columns[QUEUES], NULL, 16))
            add_socket(queues, strtoull(columns[INODE], NULL, 10), strtoull(received + 1, NULL, 16),
                       strtol(columns[STATE], NULL, 16) != TCP_LISTEN);
    }
}

static void add_unix_socket(struct socket_queues *queues, struct nlmsghdr *header)
{
    struct unix_diag_msg *socket = NLMSG_DATA(header);
    int size = (int)NLMSG_PAYLOAD(header, sizeof *socket);
    for (struct rtattr *at = (void *)(socket + 1); RTA_OK(at, size); at = RTA_NEXT(at, size))
        if (at->rta_type == UNIX_DIAG_RQLEN)
            add_socket(queues, socket->udiag_ino,
                       ((struct unix_diag_rqlen *)RTA_DATA(at))->udiag_rqueue,
                       socket->udiag_type != SOCK_DGRAM && socket->udiag_state != TCP_LISTEN);
}

/* Returns whether more is to come. */
static bool receive_unix_sockets(struct socket_queues *queues, int kernel)
{
    _Alignas(struct nlmsghdr) char buffer[32768];
    ssize_t size = recv(kernel, buffer, sizeof buffer, MSG_DONTWAIT);
    if (size <= 0)
        return false;
    for (struct nlmsghdr *at = (void *)buffer; NLMSG_OK(at, size); at = NLMSG_NEXT(at, size)) {
        if (at->nlmsg_type != SOCK_DIAG_BY_FAMILY)
            return false;
        add_unix_socket(queues, at);
    }
    return true;
}

/* These are the sockets of our own network namespace. */
static void load_unix_sockets(struct socket_queues *queues)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {
        {sizeof request, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
        {AF_UNIX, .udiag_states = UINT32_MAX, .udiag_show = UDIAG_SHOW_RQLEN},
    };
    int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0)
        return;
    for (bool more = send(kernel, &request, sizeof request, 0) > 0; more;)
        more = receive_unix_sockets(queues, kernel);
    close(kernel);
}

bool socket_is_drained(struct socket_queues *queues, const char *path, ino_t inode)
{
    char name[64] = "";
    getxattr(path, "system.sockprotoname", name, sizeof name - 1);
    if (strcmp(name, "NETLINK") == 0) /* what it receives is the kernel's own */
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(protocols); i++) {
        if (!g_str_has_prefix(name, protocols[i].name))
            continue;
        if (!queues->loaded[i] && protocols[i].table)
            load_table(queues, protocols[i].table);
        else if (!queues->loaded[i])
            load_unix_sockets(queues);
        queues->loaded[i] = true;
        break;
    }
    return g_hash_table_contains(queues->drained, (void *)inode);
}
