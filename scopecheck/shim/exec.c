/* Exec ends every other thread, and may start a program that the shim cannot follow into. */
#include "shim/client.h"
#include "shim/threads.h"

#include <alloca.h>
#include <stdarg.h>

/* Returns whether there is anything to take back if the exec fails. */
static bool before_exec(const char *program, char *const *environment)
{
    struct reply reply;
    bool checked = ledger_is_ours() &&
                   (records_outstanding() || other_threads_exist() || client_wants_modules()) &&
                   client_request(REQUEST_EXEC, 0, &reply);
    /* The vfork child of a launcher within ours is that launcher's to check. */
    if (ledger_is_ours() || !client_other_launcher(environment))
        client_notify(NOTICE_EXEC, 0, program);
    return checked || client_has_launcher();
}

static int exec_failed(bool announced)
{
    struct reply reply;
    if (announced)
        client_request(REQUEST_EXEC_FAILED, 0, &reply);
    return -1;
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    bool announced = before_exec(path, environment);
    next()->execve(path, arguments, environment);
    return exec_failed(announced);
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    bool announced = before_exec(file, environment);
    next()->execvpe(file, arguments, environment);
    return exec_failed(announced);
}

EXPORT int execveat(int directory, const char *path, char *const arguments[],
                    char *const environment[], int flags)
{
    bool announced = before_exec(path, environment);
    next()->execveat(directory, path, arguments, environment, flags);
    return exec_failed(announced);
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
    bool announced = before_exec(arguments[0], environment);
    next()->fexecve(fd, arguments, environment);
    return exec_failed(announced);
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

#define SPAWN(name)                                                                             \
    EXPORT int name(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions, \
                    const posix_spawnattr_t *attributes, char *const arguments[],               \
                    char *const environment[])                                                  \
    {                                                                                           \
        pid_t unwanted;                                                                         \
        pid = pid ? pid : &unwanted;                                                            \
        int error = next()->name(pid, program, actions, attributes, arguments, environment);    \
        if (!error && !client_other_launcher(environment))                                      \
            client_notify(NOTICE_SPAWNED, *pid, program);                                       \
        return error;                                                                           \
    }

SPAWN(posix_spawn)
SPAWN(posix_spawnp)
