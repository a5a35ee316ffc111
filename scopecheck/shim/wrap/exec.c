/* Follows the program into the programs that it starts. An exec also ends every other thread. */
#include "shim/wrap/exec.h"

#include "abi/obstacle.h"
#include "base/prefix.h"
#include "shim/client/client.h"
#include "shim/client/environment.h"
#include "shim/client/lineage.h"
#include "shim/client/socket.h"
#include "shim/ledger/ledger.h"
#include "shim/ledger/records.h"
#include "shim/ledger/unrecorded.h"
#include "shim/sys/next.h"
#include "shim/sys/proc.h"
#include "shim/sys/readable.h"
#include "shim/wrap/interrupt.h"
#include "shim/wrap/spawn_folder.h"
#include "shim/wrap/threads.h"

#include <alloca.h>
#include <fcntl.h>
#include <stdarg.h>

/* A program that is about to be started. */
struct start {
    enum obstacle obstacle;
    char *const *environment; /* to start it with */
    const char *name;
    char file[CHANNEL_TEXT]; /* that has the obstacle */
    bool tell;               /* whether it must be told that it is a descendant */
    bool announced;          /* so there is something to take back if the exec fails */
};

/* As after a chroot, or a change to a user who cannot enter the shim's folder. */
static bool shim_is_unreadable(void)
{
    long fd = kernel(SYS_openat, AT_FDCWD, shim_path(), O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        kernel(SYS_close, fd);
    return fd < 0 && (errno == ENOENT || errno == EACCES);
}

static bool is_loader(const char *path)
{
    const char *name = last_component(path);
    return after_prefix(name, "ld-linux") || after_prefix(name, "ld.so");
}

/* Whether these make the loader print or test something, and run no program. */
static bool is_query(char *const *arguments)
{
    if (!strings_are_readable(arguments) || !*arguments)
        return false;
    while (*++arguments && after_prefix(*arguments, "--")) {
        const char *option = *arguments + 2;
        if (after_prefix(option, "list") || after_prefix(option, "ver") ||
            after_prefix(option, "help"))
            return true;
        /* Each of its other options takes a value. */
        if (!after_prefix(option, "inhibit-cache") && !*++arguments)
            break;
    }
    return false;
}

/* Returns how many pointers of room `adapt` needs. */
static size_t inspect(struct start *start, struct executable program, char *const *arguments,
                      char *const *environment, bool in_child)
{
    KEEP_ERRNO;
    start->environment = environment;
    if (!string_is_readable(program.name) || (environment && !strings_are_readable(environment))) {
        *start = (struct start){OBSTACLE_MISSING, environment, .name = ""};
        return 0;
    }
    start->obstacle = obstacle_find(kernel_call, program, start->file, sizeof start->file);
    start->name = *start->file ? start->file : program.name;
    if (!start->obstacle && environment_value(environment, "LD_TRACE_LOADED_OBJECTS="))
        start->obstacle = OBSTACLE_LISTING;
    if (start->obstacle != OBSTACLE_MISSING && is_loader(program.name) && is_query(arguments))
        start->obstacle = OBSTACLE_LISTING;
    /* Without a launcher, the loader's complaint is the only word that the user would get. */
    if (!start->obstacle && client_has_launcher() && shim_is_unreadable())
        start->obstacle = OBSTACLE_SHIM_UNREADABLE;
    /* A filter that seems to forbid the exec too is only one that we cannot evaluate. */
    if (!start->obstacle && client_has_launcher() && !socket_is_allowed() &&
        kernel_allows(SYS_execve))
        start->obstacle = OBSTACLE_FILTER;
    bool takes_shim = start->obstacle <= OBSTACLE_MISSING ||
                      (start->obstacle == OBSTACLE_STATIC && environment_is_valgrinds(environment));
    start->tell = lineage_must_tell(in_child);
    bool changes = takes_shim ? environment_lacks_ours(environment, start->tell)
                              : obstacle_upsets_loader(start->obstacle);
    return changes ? environment_room(environment) : 0;
}

static void adapt(struct start *start, char **room)
{
    start->environment = obstacle_upsets_loader(start->obstacle)
                             ? environment_without_shim(start->environment, room)
                             : environment_with_shim(start->environment, start->tell, room);
}

/* Room for an environment that is too large for a thread's stack. */
struct mapped_room {
    char **start;
    size_t size;
};
enum { MOST_ROOM_ON_STACK = 256 };

/* A vfork child that succeeds leaves its room in its parent, for the thread's next child to free.
 */
static THREAD_LOCAL struct mapped_room vfork_room;

static void unmap_room(struct mapped_room *room)
{
    KEEP_ERRNO;
    if (room->start)
        kernel(SYS_munmap, room->start, room->size);
    room->start = NULL;
}

static char **map_room(struct mapped_room *room, size_t size)
{
    KEEP_ERRNO;
    room = memory_is_ours() ? room : &vfork_room;
    unmap_room(room);
    long start =
        kernel(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *room = (struct mapped_room){start == -1 ? NULL : (char **)start, size};
    return room->start;
}

/* A macro, because the room must last as long as the caller's frame. */
#define PREPARE_IN(in_child, start, arguments, environment, program)                     \
    struct start start;                                                                  \
    __attribute__((cleanup(unmap_room))) struct mapped_room mapped_ = {0};               \
    size_t room_ = inspect(&(start), (program), (arguments), (environment), (in_child)); \
    char **large_ =                                                                      \
        room_ > MOST_ROOM_ON_STACK ? map_room(&mapped_, room_ * sizeof(char *)) : NULL;  \
    if (room_)                                                                           \
    adapt(&(start), large_ ?: alloca(room_ * sizeof(char *)))
#define PREPARE(...) PREPARE_IN(false, __VA_ARGS__)

static struct executable program_at(int directory, const char *name)
{
    return (struct executable){directory, name, .working_directory = AT_FDCWD};
}

static const char *search_path(void)
{
    return environment_value(environ, "PATH=") ?: OBSTACLE_DEFAULT_PATH;
}

static void before_exec(struct start *start)
{
    struct reply reply;
    start->announced = false;
    if (start->obstacle == OBSTACLE_MISSING)
        return;
    interrupt_yield();
    bool checked = ledger_is_ours() &&
                   (records_outstanding() || other_threads_exist() ||
                    unrecorded_threads_may_remain() || client_wants_modules()) &&
                   client_request(REQUEST_EXEC, 0, &reply);
    /* The child of a launcher within ours is that launcher's to check. */
    if (ledger_is_ours() || !client_other_launcher(start->environment))
        client_notify(NOTICE_EXEC, spawn_argument(0, start->obstacle), start->name);
    start->announced = checked || client_has_launcher();
    interrupt_yield(); /* the exec would end the thread that took a signal during the check */
}

static int exec_failed(const struct start *start)
{
    struct reply reply;
    if (start->announced)
        client_request(REQUEST_EXEC_FAILED, 0, &reply);
    return -1;
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    PREPARE(start, arguments, environment, program_at(AT_FDCWD, path));
    before_exec(&start);
    next()->execve(path, arguments, start.environment);
    return exec_failed(&start);
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    struct executable program = {AT_FDCWD, file, search_path(), AT_FDCWD};
    PREPARE(start, arguments, environment, program);
    before_exec(&start);
    next()->execvpe(file, arguments, start.environment);
    return exec_failed(&start);
}

EXPORT int execveat(int directory, const char *path, char *const arguments[],
                    char *const environment[], int flags)
{
    PREPARE(start, arguments, environment, program_at(directory, path));
    before_exec(&start);
    next()->execveat(directory, path, arguments, start.environment, flags);
    return exec_failed(&start);
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
    PREPARE(start, arguments, environment, program_at(fd, ""));
    if (!*start.name && strings_are_readable(arguments))
        start.name = arguments[0];
    before_exec(&start);
    next()->fexecve(fd, arguments, start.environment);
    return exec_failed(&start);
}

/* Not through our wrappers: the caller may be another library's wrapper, which ours would call. */
long exec_by_number(long number, long *arguments)
{
    bool at = number == SYS_execveat;
    long *environment = &arguments[at + 2];
    PREPARE(start, (char **)arguments[at + 1], (char **)*environment,
            program_at(at ? (int)arguments[0] : AT_FDCWD, (char *)arguments[at]));
    before_exec(&start);
    *environment = (long)start.environment;
    next()->syscall(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]);
    return exec_failed(&start);
}

EXPORT int execv(const char *path, char *const arguments[])
{
    return execve(path, arguments, environ);
}

EXPORT int execvp(const char *file, char *const arguments[])
{
    return execvpe(file, arguments, environ);
}

static int exec_list(__typeof__(execve) *exec, const char *program, const char *first, va_list rest,
                     bool has_environment)
{
    size_t count = 1;
    va_list counting;
    va_copy(counting, rest);
    for (const char *argument = first; argument; argument = va_arg(counting, const char *))
        count++;
    va_end(counting);

    char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    return exec(program, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(name, exec, has_environment)                               \
    EXPORT int name(const char *program, const char *first, ...)             \
    {                                                                        \
        va_list rest;                                                        \
        va_start(rest, first);                                               \
        int result = exec_list(exec, program, first, rest, has_environment); \
        va_end(rest);                                                        \
        return result;                                                       \
    }

EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)

struct spawner {
    __typeof__(posix_spawn) *function;
    const char *search;
    bool gives_pidfd;
};

static int spawn(struct spawner spawner, int *child, const char *program,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 char *const arguments[], char *const environment[])
{
    if (!spawner.function)
        return ENOSYS;
    int folder = spawn_folder_open(actions);
    PREPARE_IN(true, start, arguments, environment,
               ((struct executable){folder, program, spawner.search, folder}));
    spawn_folder_close(folder);
    int unwanted;
    child = child ? child : &unwanted;
    interrupt_yield();
    int error = spawner.function(child, program, actions, attributes, arguments, start.environment);
    if (error || client_other_launcher(environment))
        return error;
    pid_t pid = spawner.gives_pidfd ? proc_pid_behind(*child) : *child;
    if (pid > 0)
        client_notify(NOTICE_SPAWNED, spawn_argument(pid, start.obstacle), start.name);
    return 0;
}

#define SPAWN(name, ...)                                                                        \
    EXPORT int name(int *child, const char *program, const posix_spawn_file_actions_t *actions, \
                    const posix_spawnattr_t *attributes, char *const arguments[],               \
                    char *const environment[])                                                  \
    {                                                                                           \
        return spawn((struct spawner){__VA_ARGS__}, child, program, actions, attributes,        \
                     arguments, environment);                                                   \
    }

SPAWN(posix_spawn, .function = NEXT_AS_LINKED(posix_spawn, "GLIBC_2.15"))
SPAWN(posix_spawnp, NEXT_AS_LINKED(posix_spawnp, "GLIBC_2.15"), .search = search_path())

/* These came with glibc 2.39. Their callers expect ENOSYS, which an old kernel gives too. */
__typeof__(posix_spawn) pidfd_spawn, pidfd_spawnp;
SPAWN(pidfd_spawn, function_after_shim("pidfd_spawn"), .gives_pidfd = true)
SPAWN(pidfd_spawnp, function_after_shim("pidfd_spawnp"), search_path(), .gives_pidfd = true)

/* The child speaks for itself, but may not get to before the parent has ended the run. */
EXPORT pid_t fork(void)
{
    interrupt_yield();
    pid_t child = next()->fork();
    if (child > 0)
        client_notify(NOTICE_SPAWNED, spawn_argument(child, OBSTACLE_NONE), NULL);
    return child;
}
