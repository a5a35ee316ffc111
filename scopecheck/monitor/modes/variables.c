#include "monitor/modes/variables.h"

#include <unistd.h>

/* A program that is given an empty environment must see one, so then the shim hides ours. */
static GStrv add_variable(GStrv environment, const char *name, const char *value)
{
    g_autofree char *mark = g_strconcat(CHANNEL_ADDED_PREFIX, name, NULL);
    if (!*environ)
        environment = g_environ_setenv(environment, mark, "1", TRUE);
    return g_environ_setenv(environment, name, value, TRUE);
}

/* Ours comes after the user's own preloads, because ASan insists on being first. */
GStrv variables_for_shim(const char *shim, const struct channel *channel, bool wants_modules)
{
    const char *theirs = g_getenv("LD_PRELOAD");
    g_autofree char *preload =
        theirs && *theirs ? g_strconcat(theirs, ":", shim, NULL) : g_strdup(shim);
    g_autofree char *address = g_strndup((const char *)channel, sizeof *channel);
    g_autofree char *asan = g_strjoin(":", CHANNEL_ASAN_OPTIONS, g_getenv("ASAN_OPTIONS"), NULL);
    GStrv environment = add_variable(g_get_environ(), "LD_PRELOAD", preload);
    environment = add_variable(environment, "ASAN_OPTIONS", asan);
    /* An optional second name for the process of LISTEN_PID, which variables_readdress changes. */
    environment = g_environ_unsetenv(environment, "LISTEN_PIDFDID");
    if (wants_modules)
        environment = add_variable(environment, CHANNEL_MODULES_VARIABLE, "1");
    return add_variable(environment, CHANNEL_VARIABLE, address);
}

void variables_readdress(char **environment)
{
    static const char *const names[] = {"LISTEN_PID", "WATCHDOG_PID", "SYSTEMD_EXEC_PID"};
    static char entries[G_N_ELEMENTS(names)][64];
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_snprintf(entries[i], sizeof entries[i], "%s=%d", names[i], getppid());
        for (char **entry = environment; *entry; entry++)
            if (!strcmp(*entry, entries[i]))
                *entry = entries[i];
        g_snprintf(entries[i], sizeof entries[i], "%s=%d", names[i], getpid());
    }
}
