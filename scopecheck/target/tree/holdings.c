#include "target/tree/holdings.h"

#include "base/each.h"
#include "target/proc/fds.h"
#include "target/proc/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct holdings {
    GPtrArray *all;
    GHashTable *by_object, *by_pid; /* of arrays; NULL for a process that is hidden */
};

static void holding_free(void *pointer)
{
    struct holding *holding = pointer;
    g_free(holding->object);
    g_free(holding->information);
    g_free(holding);
}

static void free_list(void *list)
{
    if (list)
        g_ptr_array_unref(list);
}

struct holdings *holdings_new(void)
{
    struct holdings *holdings = g_new(struct holdings, 1);
    *holdings = (struct holdings){g_ptr_array_new_with_free_func(holding_free),
                                  g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_list),
                                  g_hash_table_new_full(NULL, NULL, NULL, free_list)};
    return holdings;
}

void holdings_free(struct holdings *holdings)
{
    if (!holdings)
        return;
    g_hash_table_unref(holdings->by_object);
    g_hash_table_unref(holdings->by_pid);
    g_ptr_array_unref(holdings->all);
    g_free(holdings);
}

char *holdings_object_of(pid_t tid, int fd)
{
    static const struct {
        const char *link, *name, *field;
    } anonymous[] = {
        {"anon_inode:[eventfd]", "eventfd", "eventfd-id"},
        {"anon_inode:[eventpoll]", "epoll", "tfd"},
        {"anon_inode:[timerfd]", "timerfd", "clockid"},
    };
    char *link = fds_link(tid, fd);
    for (size_t i = 0; link && i < G_N_ELEMENTS(anonymous); i++) {
        if (!g_str_equal(link, anonymous[i].link))
            continue;
        g_free(link);
        g_autofree char *information = procfs_read(tid, "fdinfo/%d", fd);
        if (!information)
            return NULL;
        const char *identity = procfs_field(information, anonymous[i].field);
        return g_strdup_printf("%s:[%.*s]", anonymous[i].name, (int)strcspn(identity, "\n"),
                               identity);
    }
    return link;
}

const char *holding_information(struct holding *holding)
{
    if (!holding->information)
        holding->information = procfs_read(holding->tid, "fdinfo/%d", holding->fd) ?: g_strdup("");
    return holding->information;
}

/* Takes over `object`. */
static struct holding *add_holding(struct holdings *holdings, pid_t pid, pid_t tid, int fd,
                                   char *object)
{
    struct holding *holding = g_new(struct holding, 1);
    *holding = (struct holding){pid, tid, fd, .object = object};
    g_ptr_array_add(holdings->all, holding);
    GPtrArray *others = g_hash_table_lookup(holdings->by_object, object);
    if (!others)
        g_hash_table_insert(holdings->by_object, object, others = g_ptr_array_new());
    g_ptr_array_add(others, holding);
    return holding;
}

/* A descriptor that is gone by the time it is read may have moved to another number. */
static GPtrArray *read_process(struct holdings *holdings, pid_t pid, pid_t tid)
{
    enum { MOST_ROUNDS = 8 };
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    bool some_gone = true;
    for (int round = 0; round < MOST_ROUNDS && some_gone; round++) {
        g_autoptr(GArray) fds = procfs_list(tid, "fd");
        if (!fds)
            return procfs_exists(tid) ? NULL : g_steal_pointer(&held);
        some_gone = false;
        FOR_EACH_ELEMENT (const int, fd, fds) {
            if (g_hash_table_contains(known, GINT_TO_POINTER(*fd)))
                continue;
            char *object = holdings_object_of(tid, *fd);
            if (object) {
                g_ptr_array_add(held, add_holding(holdings, pid, tid, *fd, object));
                g_hash_table_add(known, GINT_TO_POINTER(*fd));
            } else if (errno == ENOENT) {
                some_gone = true;
            } else if (errno != ESRCH && errno != ENAMETOOLONG) {
                return NULL;
            }
        }
    }
    return g_steal_pointer(&held);
}

const GPtrArray *holdings_add(struct holdings *holdings, pid_t pid, pid_t tid)
{
    GPtrArray *held;
    if (!g_hash_table_lookup_extended(holdings->by_pid, GINT_TO_POINTER(pid), NULL, (void **)&held))
        g_hash_table_insert(holdings->by_pid, GINT_TO_POINTER(pid),
                            held = read_process(holdings, pid, tid));
    return held;
}

/* A first thread that has ended shows no descriptors. */
static pid_t live_tid(pid_t pid)
{
    g_autofree char *directory = g_strdup_printf("/proc/%d/cwd", pid);
    if (readlink(directory, &(char){0}, 1) > 0 || errno != ENOENT)
        return pid;
    g_autoptr(GArray) tids = procfs_list(pid, "task");
    return tids && tids->len ? g_array_index(tids, int, tids->len - 1) : pid;
}

/* Containers commonly refuse kcmp. Tables that have parted then show it by their numbers. */
static bool shares_table(pid_t tid, pid_t other, const GArray *others_fds)
{
    long order = syscall(SYS_kcmp, tid, other, KCMP_FILES, 0L, 0L);
    if (order >= 0)
        return !order;
    g_autoptr(GArray) fds = procfs_list(tid, "fd");
    return fds && others_fds && fds->len == others_fds->len &&
           (!fds->len || !memcmp(fds->data, others_fds->data, fds->len * sizeof(int)));
}

/* Returns whether all could be read. */
static bool add_all_tables(struct holdings *holdings, pid_t pid)
{
    pid_t usual = live_tid(pid);
    if (!holdings_add(holdings, pid, usual))
        return false;
    g_autoptr(GArray) tids = procfs_list(pid, "task");
    g_autoptr(GArray) fds = tids && tids->len > 1 ? procfs_list(usual, "fd") : NULL;
    for (guint i = 0; tids && i < tids->len; i++) {
        pid_t tid = g_array_index(tids, int, i);
        if (tid == usual || shares_table(tid, usual, fds))
            continue;
        g_autoptr(GPtrArray) held = read_process(holdings, pid, tid);
        if (!held)
            return false;
    }
    return true;
}

/* A holder may fork and exit while we read the others, so this goes on until it finds no new
 * process. Each round reads only the new ones, so even on a busy machine that is soon. */
GArray *holdings_add_all(struct holdings *holdings)
{
    enum { MOST_ROUNDS = 100 };
    g_autoptr(GArray) hidden = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        guint known = g_hash_table_size(seen);
        g_autoptr(GArray) pids = procfs_list(getpid(), "..");
        if (!pids)
            return NULL;
        FOR_EACH_ELEMENT (const pid_t, pid, pids)
            if (g_hash_table_add(seen, GINT_TO_POINTER(*pid)) && !add_all_tables(holdings, *pid))
                g_array_append_val(hidden, *pid);
        if (known == g_hash_table_size(seen))
            return g_steal_pointer(&hidden);
    }
    return NULL;
}

void holdings_add_inherited(struct holdings *holdings)
{
    pid_t self = getpid();
    g_autoptr(GArray) fds = procfs_list(self, "fd");
    for (guint i = 0; fds && i < fds->len; i++) {
        int fd = g_array_index(fds, int, i);
        char *object = fcntl(fd, F_GETFD) == 0 ? holdings_object_of(self, fd) : NULL;
        if (object)
            holding_information(add_holding(holdings, self, self, fd, object));
    }
}

const GPtrArray *holdings_of(const struct holdings *holdings, const char *object)
{
    static const GPtrArray none;
    return g_hash_table_lookup(holdings->by_object, object) ?: &none;
}

const GPtrArray *holdings_all(const struct holdings *holdings)
{
    return holdings->all;
}
