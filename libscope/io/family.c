#include "io/family.h"

#include "core/core.h"
#include "io/shortage.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define EXEC_TIME SCOPE_MS(1)

enum { LOOKS_DURING_EXEC = 2000, MOST_LISTINGS = 16 };

/* The limit that marks a family holds this process's id, the time, and its task's thread's id. */
enum { PID_BITS = 22, TICK_BITS = 18 };
#define LEAST_MARK (UINT64_C(1) << (PID_BITS + TICK_BITS + PID_BITS))

enum kinship { UNKNOWN, MEMBER, OF_ANOTHER_FAMILY };

/* The kernel's flags for a task that has no environment to read. */
enum { EXITING = 0x4, KERNEL_THREAD = 0x200000 };

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STATE = 3,
    PARENT,
    GROUP,
    SESSION,
    FLAGS = 9,
    THREADS = 20,
    STARTED = 22,
    CODE_START = 26, /* 0 until an exec has laid out the environment */
    ENVIRONMENT_START = 50,
    ENVIRONMENT_END,
    FIELDS
};

/* An id can be used again, but not within the same tick. To change session is to leave. */
struct member {
    pid_t pid;
    unsigned long long started, session;
};

struct status {
    pid_t pid;
    unsigned long long field[FIELDS];
};

/*
 * Linux has not enforced this limit since 2.4.25, and every process inherits it. One that somebody
 * has chosen, being neither infinite nor a mark, is left as it is.
 */
static uint64_t choose_limit(uint64_t founded)
{
    struct rlimit64 limit;
    if (getrlimit64(RLIMIT_LOCKS, &limit) || limit.rlim_cur < LEAST_MARK)
        return 0;
    uint64_t owner = 1 << PID_BITS | getpid(), tick = founded % (1 << TICK_BITS);
    return (owner << TICK_BITS | tick) << PID_BITS | (unsigned)gettid();
}

void scope__family_found(struct family *family)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    int64_t tick = SCOPE_SECONDS(1) / sysconf(_SC_CLK_TCK);
    *family = (struct family){.founded = (SCOPE_SECONDS(now.tv_sec) + now.tv_nsec) / tick};
    family->limit = choose_limit(family->founded);
}

char **scope__family_mark_environment(struct family *family)
{
    /* The name is unique, so that a family within a family keeps both marks. */
    static atomic_uint marks;
    snprintf(family->mark, sizeof family->mark, "SCOPE_EXEC_%d_%u=%llu", getpid(),
             atomic_fetch_add(&marks, 1), family->founded);
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **marked = calloc(count + 2, sizeof *marked);
    for (size_t i = 0; marked && i <= count; i++)
        marked[i] = i < count ? environ[i] : family->mark;
    return marked;
}

void scope__family_mark_limit(const struct family *family)
{
    struct rlimit64 limit;
    if (family->limit && getrlimit64(RLIMIT_LOCKS, &limit) == 0)
        setrlimit64(RLIMIT_LOCKS, &(struct rlimit64){family->limit, limit.rlim_max});
}

static enum kinship kinship_by_limit(const struct family *family, pid_t pid)
{
    struct rlimit64 limit;
    if (!family->limit || prlimit64(pid, RLIMIT_LOCKS, NULL, &limit))
        return UNKNOWN;
    bool same_owner = (limit.rlim_cur ^ family->limit) >> (TICK_BITS + PID_BITS) == 0;
    return limit.rlim_cur == family->limit ? MEMBER : same_owner ? OF_ANOTHER_FAMILY : UNKNOWN;
}

static FILE *open_about(pid_t pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return scope__shortage_note(fopen(path, "rce"));
}

/* Returns false if the process has ended. */
static bool read_status(pid_t pid, struct status *status)
{
    FILE *file = open_about(pid, "stat");
    if (!file)
        return false;
    char text[2048];
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    char *next = strrchr(text, ')');
    if (!next || strlen(next) < sizeof ") S")
        return false;
    char state = next[2];
    next += strlen(") S");
    status->pid = pid;
    for (int i = STATE + 1; i < FIELDS; i++)
        status->field[i] = strtoull(next, &next, 10);
    /* A process whose first thread has ended also shows as a zombie. */
    return (state != 'Z' && state != 'X') || status->field[THREADS] > 1;
}

/* Returns 0, ENOENT, or EAGAIN if an exec has come between. */
static int find_mark(const char *mark, const struct status *status)
{
    if (status->field[FLAGS] & (EXITING | KERNEL_THREAD))
        return ENOENT;
    FILE *file = open_about(status->pid, "environ");
    if (!file)
        return ENOENT;
    char *entry = NULL;
    size_t capacity, total = 0;
    bool found = false;
    for (ssize_t length; !found && (length = getdelim(&entry, &capacity, '\0', file)) > 0;
         total += (size_t)length)
        found = strcmp(entry, mark) == 0;
    free(entry);
    fclose(file);
    bool whole = status->field[CODE_START]
                     ? total == status->field[ENVIRONMENT_END] - status->field[ENVIRONMENT_START]
                     : total > 0;
    return found ? 0 : whole ? ENOENT : EAGAIN;
}

static bool is_marked(const struct family *family, struct status *status)
{
    int code = *family->mark ? find_mark(family->mark, status) : ENOENT;
    for (int looks = 0; code == EAGAIN && looks < LOOKS_DURING_EXEC; looks++) {
        scope__nap(EXEC_TIME);
        code = read_status(status->pid, status) ? find_mark(family->mark, status) : ENOENT;
    }
    return !code;
}

static bool is_still(const struct member *member, const struct status *status)
{
    return member->pid == status->pid && member->started == status->field[STARTED] &&
           member->session == status->field[SESSION];
}

static bool is_known(const struct family *family, const struct status *status)
{
    for (size_t i = 0; i < family->known_count; i++)
        if (is_still(&family->known[i], status))
            return true;
    return false;
}

/* A daemon has the marks too, but a session of its own. */
static bool shares_session(const struct family *family, const struct status *status)
{
    pid_t session = (pid_t)status->field[SESSION];
    for (size_t i = 0; i < family->known_count; i++)
        if (family->known[i].session == status->field[SESSION])
            return true;
    return session == getsid(0) || (family->leader && session == family->leader);
}

static bool is_in_group(const struct family *family, const struct status *status)
{
    return family->group && status->field[GROUP] == (unsigned)family->group;
}

static bool belongs(const struct family *family, struct status *status)
{
    pid_t parent = (pid_t)status->field[PARENT];
    struct status above;
    return is_in_group(family, status) || (family->leader && parent == family->leader) ||
           (read_status(parent, &above) && is_known(family, &above)) ||
           (shares_session(family, status) &&
            (kinship_by_limit(family, status->pid) == MEMBER || is_marked(family, status)));
}

/* A member that is known stays one when its parent has ended. */
static bool recognise(struct family *family, struct status *status)
{
    if (is_known(family, status))
        return true;
    if (!belongs(family, status))
        return false;
    struct member *known = realloc(family->known, (family->known_count + 1) * sizeof *known);
    if (known) {
        known[family->known_count++] =
            (struct member){status->pid, status->field[STARTED], status->field[SESSION]};
        family->known = known;
    }
    return true;
}

/* The numbers in another PID namespace's /proc would name strangers. */
static DIR *open_processes(void)
{
    char self[16] = "";
    bool ours =
        readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
    return ours ? scope__shortage_note(opendir("/proc")) : NULL;
}

/* What a listing has shown, as bits. One that has ended may have been a member. */
enum { STRANGER = 0, LIVE_MEMBER = 1, ENDED = 2 };

/*
 * Until the family is being ended, a process in another session may be a daemon whose parent has
 * yet to exit. The limit is the quick way to pass over the rest of the machine.
 */
static bool may_belong(const struct family *family, pid_t pid, bool in_our_session)
{
    if (in_our_session)
        return kinship_by_limit(family, pid) != OF_ANOTHER_FAMILY;
    return family->signalled && (!family->limit || kinship_by_limit(family, pid) == MEMBER);
}

static int examine(struct family *family, pid_t pid, pid_t our_session)
{
    pid_t session = getsid(pid);
    if (session < 0 && errno == ESRCH)
        return ENDED;
    if (!may_belong(family, pid, session == our_session))
        return STRANGER;
    struct status status;
    if (!read_status(pid, &status))
        return ENDED;
    if (status.field[STARTED] < family->founded)
        return STRANGER;
    if (recognise(family, &status))
        return kill(pid, 0) == 0 ? LIVE_MEMBER : errno == ESRCH ? ENDED : STRANGER;
    /* A member that exits while it is being examined loses its marks. */
    return read_status(pid, &status) && !(status.field[FLAGS] & EXITING) ? STRANGER : ENDED;
}

struct pids {
    pid_t *items;
    size_t count, capacity;
};

static int compare_pids(const void *left, const void *right)
{
    return *(const pid_t *)left - *(const pid_t *)right;
}

/* Without memory, the process is merely examined again. */
static void remember(struct pids *pids, pid_t pid)
{
    if (pids->count == pids->capacity) {
        size_t capacity = 2 * pids->capacity + 256;
        pid_t *items = realloc(pids->items, capacity * sizeof *items);
        if (!items)
            return;
        pids->items = items;
        pids->capacity = capacity;
    }
    pids->items[pids->count++] = pid;
}

/* Lists the processes, and examines those that no earlier listing had. */
static int examine_new(struct family *family, DIR *processes, struct pids *examined)
{
    size_t old = examined->count;
    if (old)
        qsort(examined->items, old, sizeof(pid_t), compare_pids);
    int shown = STRANGER;
    pid_t session = getsid(0);
    rewinddir(processes);
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0 || pid == family->leader ||
            (old && bsearch(&pid, examined->items, old, sizeof pid, compare_pids)))
            continue;
        shown |= examine(family, pid, session);
        remember(examined, pid);
    }
    return shown;
}

/*
 * A member may start a child and exit after it was listed, and that child is only in the next
 * listing. So none remains only once a listing has no new process that has ended. The first does
 * not count: once ids have wrapped round, it can miss both the child and the parent.
 */
static bool search_processes(void *arg)
{
    struct family *family = arg;
    DIR *processes = open_processes();
    if (!processes) /* A group also counts zombies, which may never go. */
        return family->group && !family->killed;
    struct pids examined = {0};
    int shown = examine_new(family, processes, &examined) | ENDED;
    for (int listings = 1; shown == ENDED && listings < MOST_LISTINGS; listings++)
        shown = examine_new(family, processes, &examined);
    free(examined.items);
    closedir(processes);
    return shown != STRANGER;
}

/* Gets to know the members. Returns false if none lives that may be signalled. */
static bool find_members(struct family *family)
{
    return scope__shortage_overcome(search_processes, family);
}

struct kin {
    const struct family *family;
    const struct member *member;
};

static bool lives_outside_group(void *arg)
{
    const struct kin *kin = arg;
    struct status status;
    return read_status(kin->member->pid, &status) && is_still(kin->member, &status) &&
           !is_in_group(kin->family, &status);
}

/* Once the leader is reaped, only a member keeps the group's number from going to another. */
static void forget_empty_group(struct family *family)
{
    if (family->group && !family->leader &&
        (kill(-family->group, 0) != 0 || getpgid(family->group) >= 0))
        family->group = 0;
}

/*
 * All are found first, so that what a signal handler starts is spared. Parents go first, so that a
 * shell does not go on to its next command.
 */
void scope__family_signal(struct family *family, int signal)
{
    forget_empty_group(family);
    family->signalled = true;
    family->killed |= signal == SIGKILL;
    size_t known_before = family->known_count;
    /* Once ids have wrapped round, a child is listed before its parent. */
    if (find_members(family) && family->known_count > known_before)
        find_members(family);
    if (family->leader && getpgid(family->leader) != family->group)
        kill(family->leader, signal);
    if (family->group)
        kill(-family->group, signal);
    for (size_t i = 0; i < family->known_count; i++)
        if (scope__shortage_overcome(lives_outside_group, &(struct kin){family, &family->known[i]}))
            kill(family->known[i].pid, signal);
}

bool scope__family_remains(struct family *family)
{
    forget_empty_group(family);
    return find_members(family);
}

void scope__family_end(struct family *family)
{
    if (family->group)
        kill(-family->group, SIGKILL);
    free(family->known);
}
