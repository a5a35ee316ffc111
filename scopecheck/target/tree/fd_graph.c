#include "target/tree/fd_graph.h"

#include "base/each.h"
#include "target/proc/fds.h"
#include "target/proc/proc_process.h"
#include "target/proc/proc_thread.h"
#include "target/proc/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

struct fd_graph {
    GPtrArray *processes; /* struct sleepers */
    GHashTable *pids;     /* theirs */
    const struct holdings *inherited;
    struct holdings *holdings;     /* or NULL */
    struct socket_queues *sockets; /* or NULL */

    bool wide;
    bool some_hidden; /* processes on the machine */
    bool all_astray;  /* any descriptor of the tree's may be anywhere */
};

struct fd_graph *fd_graph_new(GPtrArray *processes, const struct holdings *inherited)
{
    struct fd_graph *fd_graph = g_new(struct fd_graph, 1);
    *fd_graph = (struct fd_graph){g_ptr_array_ref(processes), g_hash_table_new(NULL, NULL),
                                  .inherited = inherited};
    FOR_EACH (struct sleepers, process, processes)
        g_hash_table_add(fd_graph->pids, GINT_TO_POINTER(process->pid));
    return fd_graph;
}

void fd_graph_free(struct fd_graph *fd_graph)
{
    if (!fd_graph)
        return;
    g_ptr_array_unref(fd_graph->processes);
    g_hash_table_unref(fd_graph->pids);
    holdings_free(fd_graph->holdings);
    g_clear_pointer(&fd_graph->sockets, socket_queues_free);
    g_free(fd_graph);
}

bool fd_graph_covers(const struct fd_graph *fd_graph, pid_t pid)
{
    return g_hash_table_contains(fd_graph->pids, GINT_TO_POINTER(pid));
}

static struct holdings *read_holdings(struct fd_graph *fd_graph)
{
    if (fd_graph->holdings)
        return fd_graph->holdings;
    fd_graph->holdings = holdings_new();
    FOR_EACH (const struct sleepers, process, fd_graph->processes)
        fd_graph->all_astray |=
            !holdings_add(fd_graph->holdings, process->pid, sleepers_live_tid(process));
    return fd_graph->holdings;
}

const GPtrArray *fd_graph_holdings(struct fd_graph *fd_graph, const char *object)
{
    return holdings_of(read_holdings(fd_graph), object);
}

static struct socket_queues *read_sockets(struct fd_graph *fd_graph, pid_t tid)
{
    return fd_graph->sockets = fd_graph->sockets ?: socket_queues_new(tid);
}

static ino_t inode_of(const char *object)
{
    return strtoull(strchr(object, '[') + 1, NULL, 10);
}

struct socket_peer fd_graph_peer(struct fd_graph *fd_graph, const char *object, pid_t tid, int fd)
{
    if (!g_str_has_prefix(object, "socket:["))
        return (struct socket_peer){0};
    g_autofree char *path = fds_path(tid, fd);
    return socket_peer(read_sockets(fd_graph, tid), path, inode_of(object));
}

static struct socket_peer peer_of(struct fd_graph *fd_graph, const struct holding *holding)
{
    return fd_graph_peer(fd_graph, holding->object, holding->tid, holding->fd);
}

static const GPtrArray *holdings_of_peer(struct fd_graph *fd_graph, struct socket_peer peer)
{
    g_autofree char *object = g_strdup_printf("socket:[%ju]", (uintmax_t)peer.inode);
    return fd_graph_holdings(fd_graph, object);
}

static bool socket_passes(struct fd_graph *fd_graph, const struct holding *holding,
                          bool (*test)(struct socket_queues *, const char *path, ino_t inode))
{
    g_autofree char *path = fds_path(holding->tid, holding->fd);
    return test(read_sockets(fd_graph, holding->tid), path, inode_of(holding->object));
}

static bool leads_to_tree(struct fd_graph *fd_graph, const struct holding *holding)
{
    struct socket_peer peer = peer_of(fd_graph, holding);
    FOR_EACH (const struct holding, other_end, holdings_of_peer(fd_graph, peer))
        if (fd_graph_covers(fd_graph, other_end->pid))
            return true;
    return false;
}

/* A process outside the tree may pass on what it was sent, as a server does to its workers. If it
 * has an address, the tree need no longer be connected to it. */
static bool may_relay_ours(struct fd_graph *fd_graph, pid_t pid)
{
    FOR_EACH (const struct holding, holding, holdings_all(fd_graph->holdings))
        if (holding->pid == pid && g_str_has_prefix(holding->object, "socket:") &&
            (socket_passes(fd_graph, holding, socket_has_unix_address) ||
             leads_to_tree(fd_graph, holding)))
            return true;
    return false;
}

/* Whether descriptors wait in this socket that the tree may have sent. */
static bool has_ours_in_flight(struct fd_graph *fd_graph, struct holding *holding)
{
    if (!g_str_has_prefix(holding->object, "socket:"))
        return false;
    if (!strtol(procfs_field(holding_information(holding), "scm_fds"), NULL, 10))
        /* Linux 5.10 does not count the descriptors in a connection that has yet to be accepted. */
        return fd_graph_covers(fd_graph, holding->pid) &&
               socket_passes(fd_graph, holding, socket_has_unix_caller);
    const GPtrArray *senders = holdings_of_peer(fd_graph, peer_of(fd_graph, holding));
    FOR_EACH (const struct holding, sender, senders)
        if (fd_graph_covers(fd_graph, sender->pid) || may_relay_ours(fd_graph, sender->pid))
            return true;
    return !senders->len || fd_graph_covers(fd_graph, holding->pid);
}

static int64_t oldest_start(const struct fd_graph *fd_graph)
{
    int64_t oldest = INT64_MAX;
    FOR_EACH (const struct sleepers, process, fd_graph->processes)
        oldest = MIN(oldest, proc_thread_stat(process->pid, process->pid).start_ticks);
    return oldest;
}

/* No process can gain a capability that its ancestors had ruled out. */
static uint64_t capability_bound(pid_t pid)
{
    g_autofree char *status = procfs_read(pid, "status");
    return strtoull(procfs_field(status ?: "", "CapBnd"), NULL, 16);
}

/* Whether the process's file of that name in /proc may say the same as that of one of the tree's,
 * other than `unset`. */
static bool may_share(const struct fd_graph *fd_graph, pid_t pid, const char *name,
                      const char *unset)
{
    g_autofree char *its = procfs_read(pid, "%s", name);
    if (!its)
        return errno != ENOENT;
    FOR_EACH (const struct sleepers, process, fd_graph->processes) {
        g_autofree char *ours = procfs_read(process->pid, "%s", name);
        if (g_strcmp0(its, ours) == 0 && !g_str_equal(its, unset))
            return true;
    }
    return false;
}

/* A daemon may have become another user, but is still in the control group or the login session
 * that it was started in. The services that init starts have their own. */
static bool may_have_same_origin(const struct fd_graph *fd_graph, pid_t pid)
{
    return proc_thread_status_id(pid, "Uid") == (pid_t)getuid() ||
           access("/proc/self/cgroup", F_OK) != 0 || may_share(fd_graph, pid, "cgroup", "") ||
           may_share(fd_graph, pid, "sessionid", "4294967295");
}

/* Whether a hidden process may be a daemon that the tree has started, as ssh-agent is. It would be
 * younger than the tree, and the child of a process that adopts orphans: one of the tree's
 * ancestors. Or else it would descend from such a child. */
static bool may_have_left_tree(pid_t pid, int64_t tree_start, GHashTable *ancestors)
{
    struct proc_thread_stat stat = proc_thread_stat(pid, pid);
    if (stat.letter == 'X' || stat.letter == 'Z' || stat.start_ticks < tree_start ||
        capability_bound(pid) & ~capability_bound(getpid()))
        return false;
    for (pid_t parent; (parent = stat.parent);) {
        stat = proc_thread_stat(parent, parent);
        if (stat.start_ticks < tree_start ||
            g_hash_table_contains(ancestors, GINT_TO_POINTER(parent)))
            return g_hash_table_contains(ancestors, GINT_TO_POINTER(parent));
    }
    return false;
}

static bool has_hidden_offspring(const struct fd_graph *fd_graph, const GArray *hidden)
{
    g_autoptr(GHashTable) ancestors = g_hash_table_new(NULL, NULL);
    FOR_EACH (const struct sleepers, process, fd_graph->processes)
        for (pid_t pid = process->pid; pid && g_hash_table_add(ancestors, GINT_TO_POINTER(pid));)
            pid = proc_thread_stat(pid, pid).parent;
    int64_t tree_start = oldest_start(fd_graph);
    FOR_EACH_ELEMENT (const pid_t, pid, hidden)
        if (may_have_left_tree(*pid, tree_start, ancestors) && may_have_same_origin(fd_graph, *pid))
            return true;
    return false;
}

void fd_graph_widen(struct fd_graph *fd_graph)
{
    fd_graph->wide = true;
    g_autoptr(GArray) hidden = holdings_add_all(read_holdings(fd_graph));
    fd_graph->some_hidden = !hidden || hidden->len;
    fd_graph->all_astray |= !hidden || (hidden->len && has_hidden_offspring(fd_graph, hidden));
    FOR_EACH (struct holding, holding, holdings_all(fd_graph->holdings))
        fd_graph->all_astray |= has_ours_in_flight(fd_graph, holding);
}

static bool is_inherited(const struct fd_graph *fd_graph, const char *object)
{
    return fd_graph->inherited && holdings_of(fd_graph->inherited, object)->len;
}

/* A pipe or socket belongs to the user who made it, whose other processes may be hidden from us. */
static bool is_made_by_stranger(const struct fd_graph *fd_graph, pid_t tid, int fd)
{
    g_autofree char *path = fds_path(tid, fd);
    struct stat status;
    return (geteuid() != 0 || fd_graph->some_hidden) &&
           (stat(path, &status) != 0 || status.st_uid != geteuid());
}

/* A pipe that is older than a process's first visible ancestor was made outside our PID namespace,
 * where it may still be held. A socket does not show its age. */
static bool is_from_outer_namespace(pid_t tid, int fd)
{
    g_autofree char *path = fds_path(tid, fd);
    struct stat status;
    /* Some kernels move one of these on at each read, and the other at each write. */
    return stat(path, &status) != 0 || !proc_process_line_began_by(tid, status.st_atim) ||
           !proc_process_line_began_by(tid, status.st_ctim);
}

/* Epolls and timers have no names that tell them apart, so only kcmp can. Where that is refused, a
 * tree that we did not start may have inherited one from any process that has its like. */
static bool is_shared_with_outsider(struct fd_graph *fd_graph, const char *object, pid_t tid,
                                    int fd)
{
    if (!g_str_has_prefix(object, "epoll:") && !g_str_has_prefix(object, "timerfd:"))
        return false;
    FOR_EACH (const struct holding, holding, fd_graph_holdings(fd_graph, object)) {
        if (fd_graph_covers(fd_graph, holding->pid) || holding->pid == getpid())
            continue;
        long order = syscall(SYS_kcmp, tid, holding->tid, KCMP_FILE, (long)fd, (long)holding->fd);
        if (!order || (order < 0 && errno != ESRCH && errno != EBADF && !fd_graph->inherited))
            return true;
    }
    return false;
}

bool fd_graph_may_miss_holders(struct fd_graph *fd_graph, const char *object, pid_t tid, int fd)
{
    read_holdings(fd_graph);
    bool is_pipe = g_str_has_prefix(object, "pipe:");
    bool has_maker = is_pipe || g_str_has_prefix(object, "socket:");
    return fd_graph->all_astray || is_inherited(fd_graph, object) ||
           is_shared_with_outsider(fd_graph, object, tid, fd) ||
           (has_maker && is_made_by_stranger(fd_graph, tid, fd)) ||
           (is_pipe && fd_graph->wide && !fd_graph->inherited && is_from_outer_namespace(tid, fd));
}

/* Drivers and control groups can be given an eventfd to signal. */
static bool acts_by_itself(const char *object)
{
    static const char *const passive[] = {"/dev/null",    "/dev/zero",   "/dev/full",
                                          "/dev/tty",     "/dev/pt",     "/dev/shm/",
                                          "/dev/console", "/dev/random", "/dev/urandom"};
    for (size_t i = 0; i < G_N_ELEMENTS(passive); i++)
        if (g_str_has_prefix(object, passive[i]))
            return false;
    return g_str_has_prefix(object, "/dev/") || g_str_has_prefix(object, "/sys/") ||
           g_str_has_prefix(object, "anon_inode:kvm") || strstr(object, "[io_uring]");
}

/* /proc does not show a request to be told of a folder's changes or of a queue's next message. */
static bool may_notify(const struct holding *holding)
{
    enum { MQUEUE_MAGIC = 0x19800202 };
    if (*holding->object != '/')
        return false;
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", holding->tid, holding->fd);
    struct statx file;
    struct statfs system;
    return statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &file) != 0 ||
           S_ISDIR(file.stx_mode) ||
           (!strchr(holding->object + 1, '/') && statfs(link, &system) == 0 &&
            system.f_type == MQUEUE_MAGIC);
}

static bool sends_signals(struct holding *holding)
{
    const char *information = holding_information(holding);
    return strtol(procfs_field(information, "flags"), NULL, 8) & O_ASYNC ||
           strstr(information, " LEASE ") || may_notify(holding);
}

bool fd_graph_has_lent_descriptors(struct fd_graph *fd_graph, pid_t pid)
{
    if (!fd_graph->wide)
        return false;
    const GPtrArray *held = holdings_add(fd_graph->holdings, pid, pid);
    if (!held)
        return true;
    FOR_EACH (struct holding, holding, held) {
        struct socket_peer peer = peer_of(fd_graph, holding);
        if (acts_by_itself(holding->object) || sends_signals(holding) ||
            (peer.passes_descriptors && !is_inherited(fd_graph, holding->object) &&
             !holdings_of_peer(fd_graph, peer)->len))
            return true;
    }
    return false;
}

bool fd_graph_holds_terminal_master(struct fd_graph *fd_graph, pid_t pid)
{
    const GPtrArray *held = fd_graph->wide ? holdings_add(fd_graph->holdings, pid, pid) : NULL;
    for (guint i = 0; held && i < held->len; i++)
        if (g_str_has_suffix(((const struct holding *)held->pdata[i])->object, "/ptmx"))
            return true;
    return false;
}

/* The tracer that a status file names is a thread. */
bool fd_graph_traces_others(const struct fd_graph *fd_graph, pid_t pid)
{
    g_autoptr(GArray) pids = fd_graph->wide ? procfs_list(getpid(), "..") : NULL;
    for (guint i = 0; pids && i < pids->len; i++) {
        pid_t other = g_array_index(pids, int, i);
        pid_t tracer = proc_thread_status_id(other, "TracerPid");
        if (tracer && proc_thread_status_id(tracer, "Tgid") == pid &&
            proc_thread_stat(other, other).parent != pid)
            return true;
    }
    return false;
}

bool fd_graph_heeds_unwatched_child(const struct fd_graph *fd_graph, pid_t pid)
{
    if (!fd_graph->wide || !(proc_process_caught_signals(pid) & SIGNAL_BIT(SIGCHLD)))
        return false;
    g_autoptr(GArray) children = proc_process_children(pid);
    for (guint i = 0; children && i < children->len; i++) {
        pid_t child = g_array_index(children, pid_t, i);
        if (!fd_graph_covers(fd_graph, child) && proc_process_alive_since(child, INT64_MAX))
            return true;
    }
    return !children;
}
