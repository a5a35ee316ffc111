#include "shim/client/environment.h"

#include "base/prefix.h"
#include "shim/sys/libc.h"

#include <link.h>

#define PRELOAD "LD_PRELOAD="
#define OPTIONS "SCOPECHECK_OPTIONS="
#define DESCENDANT CHANNEL_DESCENDANT_VARIABLE

/* Set if the shim was added to an LD_PRELOAD that the program is meant to see. */
#define EXTENDED "SCOPECHECK_EXTENDED_PRELOAD"

enum { OPTIONS_SIZE = 8192, MAX_OURS = 2 };

#define VARIABLE(entry, name) ((struct variable){entry, name "=", CHANNEL_ADDED_PREFIX name "=1"})

/* Besides LD_PRELOAD and ASAN_OPTIONS. */
static struct variable {
    const char *entry, *prefix, *mark;
} ours[MAX_OURS];
static size_t our_count;
static bool follows; /* not if the program was linked with the shim */

static char channel[sizeof CHANNEL_VARIABLE "=" + sizeof(struct channel)];

/* Apart from the buffer, so that a run without options touches none of its pages. */
static bool has_options;
static char options[OPTIONS_SIZE];

const char *environment_value(char *const *environment, const char *prefix)
{
    for (; environment && *environment; environment++)
        if (after_prefix(*environment, prefix))
            return after_prefix(*environment, prefix);
    return NULL;
}

/* In a value of LD_PRELOAD: the start of the shim's path, with its end in `end`; or NULL. */
static const char *find_shim(const char *list, const char **end)
{
    const char *start = list;
    bool found = false;
    for (; list && *list; list++) {
        bool separator = *list == ':' || *list == ' ';
        if (separator && found)
            break;
        start = separator ? list + 1 : start;
        found |= after_prefix(list, "libscopecheck.so") != NULL;
    }
    *end = list;
    return found ? start : NULL;
}

/* Takes the shim out of a value of LD_PRELOAD, with one separator. */
static void remove_shim(char *list)
{
    const char *rest;
    char *to = (char *)find_shim(list, &rest);
    if (!to)
        return;
    if (to > list)
        to--;
    else if (*rest)
        rest++;
    /* The end is cleared too, since /proc/self/environ shows it. */
    for (; *to; to++)
        *to = (char)(*rest ? *rest++ : '\0');
}

static bool preloads_shim(char *const *environment)
{
    const char *end;
    return find_shim(environment_value(environment, PRELOAD), &end);
}

static void keep_options(const char *value)
{
    bool fits = strlen(value) + sizeof OPTIONS <= sizeof options;
    stpcpy(stpcpy(options, OPTIONS), fits ? value : "longer-than-8-KiB=1");
    has_options = true;
    ours[our_count++] = VARIABLE(options, "SCOPECHECK_OPTIONS");
}

const char *environment_options(void)
{
    return has_options ? options : NULL;
}

const struct channel *environment_channel(char *const *environment)
{
    const char *value = environment_value(environment, CHANNEL_VARIABLE "=");
    return value && strlen(value) == sizeof(struct channel) ? (const struct channel *)value : NULL;
}

static void keep_ours(char *const *environment)
{
    const char *launcher = (const char *)environment_channel(environment);
    const char *given = environment_value(environment, OPTIONS);
    if (launcher) {
        stpcpy(stpcpy(channel, CHANNEL_VARIABLE "="), launcher);
        ours[our_count++] = VARIABLE(channel, CHANNEL_VARIABLE);
    } else if (given && *given) {
        keep_options(given);
    }
    if (environment_value(environment, CHANNEL_MODULES_VARIABLE "="))
        ours[our_count++] = VARIABLE(CHANNEL_MODULES_VARIABLE "=1", CHANNEL_MODULES_VARIABLE);
    follows = preloads_shim(environment);
}

static bool was_added(char *const *environment, const char *entry)
{
    for (; *environment; environment++) {
        const char *name = after_prefix(*environment, CHANNEL_ADDED_PREFIX), *at = entry;
        for (; name && *name && *name != '=' && *name == *at; name++)
            at++;
        if (name && *name == '=' && *at == '=')
            return true;
    }
    return false;
}

/* The auxiliary vector follows the array, and Go finds it by walking to the array's end. So the gap
 * is filled with entries that mean nothing; they are pairs, as are a variable and its mark. */
static void hide_added(char **environment)
{
    static char hidden[] = CHANNEL_ADDED_PREFIX;
    char **at, **end = environment, **marks = environment;
    /* They were appended, and searching a large environment for each entry would take seconds. */
    while (*marks && !after_prefix(*marks, CHANNEL_ADDED_PREFIX))
        marks++;
    for (at = environment; *at; at++)
        if (was_added(marks, *at))
            *at = hidden;
    for (at = environment; *at; at++)
        if (!after_prefix(*at, CHANNEL_ADDED_PREFIX))
            *end++ = *at;
    *end++ = NULL;
    for (; end < at; end += 2) {
        end[0] = (char *)AT_IGNORE;
        end[1] = NULL;
    }
}

void environment_init(char **environment)
{
    keep_ours(environment);
    if (environment_value(environment, EXTENDED "="))
        remove_shim((char *)environment_value(environment, PRELOAD));
    if (environment_value(environment, CHANNEL_ADDED_PREFIX))
        hide_added(environment);
}

bool environment_is_valgrinds(char *const *environment)
{
    return environment_value(environment, "VALGRIND_LAUNCHER=");
}

bool environment_lacks_ours(char *const *environment, bool tell)
{
    return follows && shim_path()[0] == '/' &&
           (tell || !preloads_shim(environment) ||
            (*channel && !environment_value(environment, CHANNEL_VARIABLE "=")));
}

static size_t count_entries(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

/* Each of ours, DESCENDANT, ASAN_OPTIONS, and LD_PRELOAD or EXTENDED may be added with a mark.
 * Valgrind gets LD_PRELOAD as well as EXTENDED. A NULL ends them. */
static size_t most_entries(char *const *environment)
{
    return count_entries(environment) + 2 * (MAX_OURS + 3) + 2;
}

size_t environment_room(char *const *environment)
{
    size_t preload = sizeof PRELOAD ":" + strlen(environment_value(environment, PRELOAD) ?: "") +
                     strlen(shim_path());
    return most_entries(environment) + preload / sizeof(char *) + 1;
}

/* Copies the entries, with `preload` in place of LD_PRELOAD, or without that if it is NULL. Returns
 * their end. */
static char **copy_entries(char *const *environment, char *preload, char **to)
{
    for (; environment && *environment; environment++)
        if (!after_prefix(*environment, PRELOAD))
            *to++ = *environment;
        else if (preload)
            *to++ = preload;
    return to;
}

static char **add_if_absent(char *const *environment, struct variable variable, char **end)
{
    if (!environment_value(environment, variable.prefix)) {
        *end++ = (char *)variable.entry;
        *end++ = (char *)variable.mark;
    }
    return end;
}

char *const *environment_with_shim(char *const *environment, bool tell, char **room)
{
    const char *theirs = environment_value(environment, PRELOAD);
    char *preload = (char *)(room + most_entries(environment));
    char *text_end = stpcpy(stpcpy(preload, PRELOAD), theirs ?: "");
    char **end = copy_entries(environment, preload, room);
    if (!preloads_shim(environment)) {
        stpcpy(stpcpy(text_end, theirs && *theirs ? ":" : ""), shim_path());
        bool stays = theirs || environment_is_valgrinds(environment);
        if (stays && !theirs)
            *end++ = preload;
        end = add_if_absent(
            environment,
            stays ? VARIABLE(EXTENDED "=1", EXTENDED) : VARIABLE(preload, "LD_PRELOAD"), end);
    }
    end = add_if_absent(environment, VARIABLE("ASAN_OPTIONS=" CHANNEL_ASAN_OPTIONS, "ASAN_OPTIONS"),
                        end);
    for (size_t i = 0; i < our_count; i++)
        end = add_if_absent(environment, ours[i], end);
    if (tell)
        end = add_if_absent(environment, VARIABLE(DESCENDANT "=1", DESCENDANT), end);
    *end = NULL;
    return room;
}

char *const *environment_without_shim(char *const *environment, char **room)
{
    if (!preloads_shim(environment))
        return environment;
    char *preload = (char *)(room + most_entries(environment));
    char *list = stpcpy(preload, PRELOAD);
    stpcpy(list, environment_value(environment, PRELOAD));
    remove_shim(list);
    *copy_entries(environment, *list ? preload : NULL, room) = NULL;
    return room;
}
