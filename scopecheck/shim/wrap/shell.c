/* system, popen and wordexp start the shell from inside the C library, with the program's own
 * environment, which may have lost our variables. */
#include "abi/obstacle.h"
#include "shim/client/client.h"
#include "shim/client/environment.h"
#include "shim/client/lineage.h"
#include "shim/sys/kernel.h"
#include "shim/sys/next.h"
#include "shim/sys/proc.h"
#include "shim/wrap/interrupt.h"

#include <string.h>

/* The kernel's limit on one argument. */
enum { MAX_COMMAND = 128 * 1024 };

struct script {
    char **room; /* mapped: that for an environment, and then the text */
    size_t size;
    char *end, *limit;
};

static void append(struct script *script, const char *text, size_t length)
{
    if (script->end && length < (size_t)(script->limit - script->end))
        script->end = mempcpy(script->end, text, length);
    else
        script->end = NULL;
}

#define APPEND(script, literal) append(script, literal, sizeof(literal) - 1)

static void append_word(struct script *script, const char *word)
{
    APPEND(script, " '");
    for (; *word; word++)
        if (*word == '\'')
            APPEND(script, "'\\''");
        else
            append(script, word, 1);
    APPEND(script, "'");
}

static bool is_inherited(const char *entry)
{
    for (char **at = environ; at && *at; at++)
        if (*at == entry)
            return true;
    return false;
}

/* Returns the command to run in place of `command`: it has the shell set them and start again. */
static const char *with_shim(struct script *script, const char *command)
{
    KEEP_ERRNO;
    bool tell = lineage_must_tell(true);
    if (!command || !environment_lacks_ours(environ, tell))
        return command;
    size_t room = environment_room(environ), size = room * sizeof(char *) + MAX_COMMAND;
    long mapped =
        kernel(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == -1)
        return command;
    char *text = (char *)((char **)mapped + room);
    *script = (struct script){(char **)mapped, size, text, text + MAX_COMMAND};

    APPEND(script, "export");
    for (char *const *entry = environment_with_shim(environ, tell, script->room); *entry; entry++)
        if (!is_inherited(*entry))
            append_word(script, *entry);
    APPEND(script, "; exec /bin/sh -c --");
    append_word(script, command);
    APPEND(script, " sh");
    return script->end ? text : command;
}

static void script_clear(const struct script *script)
{
    KEEP_ERRNO;
    if (script->room)
        kernel(SYS_munmap, script->room, script->size);
}

EXPORT int system(const char *command)
{
    __attribute__((cleanup(script_clear))) struct script script = {0};
    interrupt_yield();
    if (command)
        client_note_shell();
    int status = next()->system(with_shim(&script, command));
    interrupt_yield();
    return status;
}

/* The shell speaks for itself, but may not get to before its parent has ended the run. */
static void announce_shell(void)
{
    KEEP_ERRNO;
    pid_t shell = client_has_launcher() ? proc_youngest_child() : 0;
    if (shell)
        client_notify(NOTICE_SPAWNED, spawn_argument(shell, OBSTACLE_NONE), "/bin/sh");
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    __attribute__((cleanup(script_clear))) struct script script = {0};
    interrupt_yield();
    FILE *stream = next()->popen(with_shim(&script, command), mode);
    if (stream)
        announce_shell();
    return stream;
}

static bool runs_command(const char *words, int flags)
{
    return !(flags & WRDE_NOCMD) && (strstr(words, "$(") || strchr(words, '`'));
}

/* As in ${NAME:=value}. */
static bool may_assign(const char *words)
{
    const char *brace = strstr(words, "${");
    return brace && strchr(brace, '=');
}

/* The commands are buried in the words, so here the environment itself is replaced for a while. No
 * other thread may change it during wordexp, but one may be reading it, so its room is kept. */
EXPORT int wordexp(const char *words, wordexp_t *result, int flags)
{
    enum { ROOM = 8192 };
    static char *room[ROOM];
    char **own = environ;
    interrupt_yield();
    if (runs_command(words, flags))
        client_note_shell();
    bool tell = lineage_must_tell(true);
    if (!runs_command(words, flags) || may_assign(words) || !environment_lacks_ours(own, tell) ||
        environment_room(own) > ROOM)
        return next()->wordexp(words, result, flags);
    environ = (char **)environment_with_shim(own, tell, room);
    int error = next()->wordexp(words, result, flags);
    environ = own;
    return error;
}
