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
    {"UNIX", NULL}, {"TCP", "tcp6"}, {"TCP", "tcp"}, {"UDP", "udp6"}, {"UDP", "udp"},
};

struct socket_entry {
    ino_t inode, peer; /* the second is that of a Unix socket */
    char *ends;        /* of an established TCP connection: "LOCAL REMOTE"; or NULL */
    bool drained, stream, is_unix_listener, has_unix_address;
    bool has_unsent, held_up; /* by the other end's full buffer */
};

struct socket_queues {
    pid_t pid;
    bool loaded[G_N_ELEMENTS(protocols)];
    GHashTable *by_inode, *by_ends; /* A socket that no table lists may hold anything. */
    GPtrArray *all;
};

static void free_entry(void *entry)
{
    g_free(((struct socket_entry *)entry)->ends);
    g_free(entry);
}

struct socket_queues *socket_queues_new(pid_t pid)
{
    struct socket_queues *queues = g_new(struct socket_queues, 1);
    *queues = (struct socket_queues){pid, .by_inode = g_hash_table_new(NULL, NULL),
                                     .by_ends = g_hash_table_new(g_str_hash, g_str_equal),
                                     .all = g_ptr_array_new_with_free_func(free_entry)};
    return queues;
}

void socket_queues_free(struct socket_queues *queues)
{
    g_hash_table_unref(queues->by_inode);
    g_hash_table_unref(queues->by_ends);
    g_ptr_array_unref(queues->all);
    g_free(queues);
}

static struct socket_entry *add_socket(struct socket_queues *queues, ino_t inode, bool stream)
{
    struct socket_entry *entry = g_new(struct socket_entry, 1);
    *entry = (struct socket_entry){inode, .stream = stream};
    g_ptr_array_add(queues->all, entry);
    g_hash_table_insert(queues->by_inode, (void *)inode, entry);
    return entry;
}

/* `queued` counts a stream's bytes, but a listener's connections, and of datagrams it may count
 * only the first. */
static bool has_no_room_for_pointer(const struct socket_entry *entry, uint64_t queued)
{
    return queued < (entry->stream ? sizeof(uint64_t) : 1);
}

/* An IPv6 socket shows an IPv4 address behind this prefix. */
static const char *plain_address(const char *address)
{
    static const char mapped[] = "0000000000000000FFFF0000";
    return g_str_has_prefix(address, mapped) ? address + strlen(mapped) : address;
}

/* Below a heading: "SLOT: LOCAL REMOTE STATE SENDING:RECEIVED TIMER RETRIES UID PROBES INODE". */
static void load_table(struct socket_queues *queues, const char *name)
{
    enum { LOCAL = 1, REMOTE, STATE, QUEUES, TIMER, INODE = 9, COLUMNS };
    enum { TIMER_ZERO_WINDOW = 4 };
    g_autofree char *table = procfs_read(queues->pid, "net/%s", name);
    char *rest = table;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *columns[COLUMNS], *position;
        for (int i = 0; i < COLUMNS; i++)
            columns[i] = strtok_r(i ? NULL : line, " ", &position);
        const char *received = columns[INODE] ? strchr(columns[QUEUES], ':') : NULL;
        if (!received)
            continue;
        long state = strtol(columns[STATE], NULL, 16);
        struct socket_entry *entry =
            add_socket(queues, strtoull(columns[INODE], NULL, 10), state != TCP_LISTEN);
        entry->has_unsent = strtoull(columns[QUEUES], NULL, 16);
        entry->held_up = strtol(columns[TIMER], NULL, 16) == TIMER_ZERO_WINDOW;
        entry->drained =
            !entry->has_unsent && has_no_room_for_pointer(entry, strtoull(received + 1, NULL, 16));
        if (state != TCP_ESTABLISHED || !g_str_has_prefix(name, "tcp"))
            continue;
        entry->ends =
            g_strjoin(" ", plain_address(columns[LOCAL]), plain_address(columns[REMOTE]), NULL);
        g_hash_table_insert(queues->by_ends, entry->ends, entry);
    }
}

static void add_unix_socket(struct socket_queues *queues, struct nlmsghdr *header)
{
    struct unix_diag_msg *socket = NLMSG_DATA(header);
    struct socket_entry *entry =
        add_socket(queues, socket->udiag_ino,
                   socket->udiag_type != SOCK_DGRAM && socket->udiag_state != TCP_LISTEN);
    entry->is_unix_listener = socket->udiag_state == TCP_LISTEN;
    int size = (int)NLMSG_PAYLOAD(header, sizeof *socket);
    for (struct rtattr *at = (void *)(socket + 1); RTA_OK(at, size); at = RTA_NEXT(at, size))
        if (at->rta_type == UNIX_DIAG_RQLEN)
            entry->drained = has_no_room_for_pointer(
                entry, ((struct unix_diag_rqlen *)RTA_DATA(at))->udiag_rqueue);
        else if (at->rta_type == UNIX_DIAG_PEER)
            entry->peer = *(uint32_t *)RTA_DATA(at);
        else if (at->rta_type == UNIX_DIAG_NAME)
            entry->has_unix_address = true;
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
        {AF_UNIX, .udiag_states = UINT32_MAX,
         .udiag_show = UDIAG_SHOW_RQLEN | UDIAG_SHOW_PEER | UDIAG_SHOW_NAME},
    };
    int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0)
        return;
    for (bool more = send(kernel, &request, sizeof request, 0) > 0; more;)
        more = receive_unix_sockets(queues, kernel);
    close(kernel);
}

/* Reads the tables of the socket's protocol, and returns whether that is netlink, which has none.
 * A connection may have one end in IPv4's table and the other in IPv6's. */
static bool load_tables(struct socket_queues *queues, const char *path)
{
    char name[64] = "";
    getxattr(path, "system.sockprotoname", name, sizeof name - 1);
    for (size_t i = 0; i < G_N_ELEMENTS(protocols); i++) {
        if (queues->loaded[i] || !g_str_has_prefix(name, protocols[i].name))
            continue;
        if (protocols[i].table)
            load_table(queues, protocols[i].table);
        else
            load_unix_sockets(queues);
        queues->loaded[i] = true;
    }
    return strcmp(name, "NETLINK") == 0;
}

bool socket_is_drained(struct socket_queues *queues, const char *path, ino_t inode)
{
    if (load_tables(queues, path)) /* what it receives is the kernel's own */
        return true;
    const struct socket_entry *entry = g_hash_table_lookup(queues->by_inode, (void *)inode);
    return entry && entry->drained;
}

bool socket_has_unix_caller(struct socket_queues *queues, const char *path, ino_t inode)
{
    load_tables(queues, path);
    const struct socket_entry *entry = g_hash_table_lookup(queues->by_inode, (void *)inode);
    return entry && entry->is_unix_listener && !entry->drained;
}

bool socket_has_unix_address(struct socket_queues *queues, const char *path, ino_t inode)
{
    load_tables(queues, path);
    const struct socket_entry *entry = g_hash_table_lookup(queues->by_inode, (void *)inode);
    return entry && entry->has_unix_address;
}

static const struct socket_entry *find_peer(const struct socket_queues *queues,
                                            const struct socket_entry *entry)
{
    if (entry->ends) {
        g_auto(GStrv) ends = g_strsplit(entry->ends, " ", 2);
        g_autofree char *reversed = g_strjoin(" ", ends[1], ends[0], NULL);
        return g_hash_table_lookup(queues->by_ends, reversed);
    }
    /* Anyone may send to a datagram socket, unless that is itself connected. */
    const struct socket_entry *peer = g_hash_table_lookup(queues->by_inode, (void *)entry->peer);
    return entry->peer && peer && peer->peer == entry->inode ? peer : NULL;
}

struct socket_peer socket_peer(struct socket_queues *queues, const char *path, ino_t inode)
{
    load_tables(queues, path);
    const struct socket_entry *entry = g_hash_table_lookup(queues->by_inode, (void *)inode);
    const struct socket_entry *peer = entry ? find_peer(queues, entry) : NULL;
    if (!peer)
        return (struct socket_peer){0};
    return (struct socket_peer){peer->inode,
                                entry->stream,
                                entry->peer && entry->stream,
                                peer->has_unsent,
                                entry->has_unsent,
                                (entry->has_unsent && !entry->held_up) ||
                                    (peer->has_unsent && !peer->held_up)};
}
