/* Has the actor build a scene, points a checker at it, and prints one figure of that check. The
 * checksum counts the scene's threads that the checker's output names. */
#include "../clock.h"
#include "scene.h"

#include <err.h>
#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_FINDINGS = 23, STATUS_NOT_FOUND = 127, LAST_TICK_MICROSECONDS = 20000 };

static struct scene wanted = {.threads = 1, .sites = 1};
static gboolean measure_memory, check_verdict, dump_core;
static int suppressions;
static const char *actor = "tests/bench/scopecheck/actor";

#define NUMBER(name, variable, help)                         \
    {                                                        \
        name, 0, 0, G_OPTION_ARG_INT, &(variable), help, "N" \
    }
#define SWITCH(name, variable, help)                           \
    {                                                          \
        name, 0, 0, G_OPTION_ARG_NONE, &(variable), help, NULL \
    }

static const GOptionEntry entries[] = {
    NUMBER("threads", wanted.threads, "how many threads wait"),
    NUMBER("sites", wanted.sites, "how many creation sites they have"),
    NUMBER("depth", wanted.depth, "frames to add to each stack"),
    NUMBER("heap", wanted.tree.megabytes, "the size of the tree, in MiB"),
    NUMBER("node", wanted.tree.node_bytes, "the size of a node, in bytes"),
    NUMBER("arenas", wanted.tree.arenas, "how many arenas hold the tree"),
    NUMBER("sparse", wanted.sparse_gigabytes, "the size of a nearly unused mapping, in GiB"),
    NUMBER("suppressions", suppressions, "how many rules {rules} has; none matches"),
    SWITCH("shuffled", wanted.tree.shuffled, "shuffle the tree's nodes"),
    SWITCH("list", wanted.tree.list, "make the tree a list, whose end can wake the thread"),
    SWITCH("chained", wanted.chained, "let each thread wake another"),
    SWITCH("unjoined", wanted.unjoined, "let the threads end"),
    SWITCH("exit", wanted.exits, "the command runs the actor; time it from the actor's exit"),
    SWITCH("profile", wanted.profiles, "with --exit, time a call of scopecheck_profile"),
    SWITCH("core", dump_core, "dump {core} with gcore first"),
    SWITCH("pause", wanted.ticking, "print the pause, not the time"),
    SWITCH("memory", measure_memory, "print the peak memory: in % of the tree if any, else MB"),
    SWITCH("verdict", check_verdict, "require the status that scopecheck gives if it is right"),
    {"actor", 0, 0, G_OPTION_ARG_FILENAME, &actor, "another build of the actor", "FILE"},
    {0},
};

/* Each is the file of that name in the current run's folder. */
static const char *const file_names[] = {"scene", "output", "rules", "core"};
static char *folder;
static pid_t actor_pid;

static const char *path_of(const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_intern_string(path);
}

static void clean_up(void)
{
    if (actor_pid) {
        kill(actor_pid, SIGKILL);
        waitpid(actor_pid, NULL, 0);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(file_names); i++)
        unlink(path_of(file_names[i]));
    rmdir(folder);
}

static FILE *create(const char *name)
{
    FILE *file = fopen(path_of(name), "w+e");
    if (!file)
        err(1, "%s", path_of(name));
    return file;
}

static GStrv expand(const char *const *words)
{
    g_autofree char *pid = g_strdup_printf("%d", actor_pid);
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    for (; *words; words++) {
        g_autoptr(GString) word = g_string_new(*words);
        g_string_replace(word, "{pid}", pid, 0);
        g_string_replace(word, "{actor}", actor, 0);
        for (size_t i = 0; i < G_N_ELEMENTS(file_names); i++) {
            g_autofree char *mark = g_strdup_printf("{%s}", file_names[i]);
            g_string_replace(word, mark, path_of(file_names[i]), 0);
        }
        g_strv_builder_add(argv, word->str);
    }
    return g_strv_builder_end(argv);
}

static pid_t spawn(const char *const *words, int output, int errors)
{
    g_auto(GStrv) argv = expand(words);
    GPid pid;
    if (!g_spawn_async_with_fds(NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                                NULL, NULL, &pid, -1, output, errors, NULL))
        exit(STATUS_NOT_FOUND);
    return pid;
}

/* Returns the peak memory in MB. */
static double run(const char *const *words, int expected)
{
    FILE *output = create("output");
    int status = -1;
    struct rusage usage = {0};
    wait4(spawn(words, fileno(output), fileno(output)), &status, 0, &usage);
    (void)fclose(output);
    if (!WIFEXITED(status) || WEXITSTATUS(status) != expected)
        errx(1, "%s did not exit with status %d", words[0], expected);
    return (double)usage.ru_maxrss / 1024;
}

static struct scene *share_scene(void)
{
    FILE *file = create("scene");
    size_t size = sizeof wanted + wanted.threads * sizeof(pid_t);
    struct scene *scene = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    if (scene == MAP_FAILED || ftruncate(fileno(file), (off_t)size) != 0)
        err(1, "cannot share the scene");
    (void)fclose(file);
    return memcpy(scene, &wanted, sizeof wanted);
}

static void start_actor(void)
{
    int ready[2];
    char byte;
    if (pipe(ready) != 0)
        err(1, "pipe");
    actor_pid = spawn((const char *[]){"{actor}", "{scene}", NULL}, ready[1], -1);
    close(ready[1]);
    if (read(ready[0], &byte, 1) != 1)
        errx(1, "%s failed", actor);
}

static void write_rules(void)
{
    FILE *file = create("rules");
    for (int i = 0; i < suppressions; i++)
        (void)fprintf(file, i % 2 ? "thread:^other_%d$\n" : "thread:lib%d*worker\n", i);
    (void)fclose(file);
}

/* Counts "TID 12" from eu-stack, "LWP 12" from gdb, "tid=12" from TSan and "tid": 12 in JSON. */
static int count_named(const struct scene *scene)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path_of("output"), &text, NULL, NULL))
        return 0;
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (const char *const *key = (const char *[]){"tid", "lwp", NULL}; *key; key++)
        for (char *at = text; (at = strcasestr(at, *key));) {
            at += strlen(*key);
            at += strspn(at, "\":= ");
            g_hash_table_add(named, (void *)strtol(at, &at, 10));
        }
    int count = 0;
    for (int i = 0; i < scene->threads; i++)
        count += g_hash_table_contains(named, GINT_TO_POINTER(scene->tids[i]));
    return count;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) context = g_option_context_new("CHECKER [ARG]...");
    g_option_context_set_summary(
        context,
        "{pid}, {actor}, {scene}, {output}, {rules} and {core} are replaced in the command.");
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_set_strict_posix(context, true);
    if (!g_option_context_parse(context, &argc, &argv, &error) || argc < 2 ||
        !(folder = g_dir_make_tmp("inspect-XXXXXX", &error)) || atexit(clean_up))
        errx(2, "%s", error ? error->message : "no checker given");

    struct scene *scene = share_scene();
    write_rules();
    if (!scene->exits)
        start_actor();
    if (dump_core)
        run((const char *[]){"gdb", "-batch", "-readnever", "-p={pid}", "-ex=gcore {core}", NULL},
            0);

    for (int i = 0; i < TICKERS; i++)
        scene->longest_gap_ns[i] = 0;
    scene->start_ns = now_ns();
    bool leaks = check_verdict && !scene->chained && !scene->tree.list;
    double megabytes = run((const char *const *)argv + 1, leaks ? STATUS_FINDINGS : 0);
    double figure = ((scene->end_ns ?: now_ns()) - scene->start_ns) / 1e6;

    if (scene->ticking) {
        usleep(LAST_TICK_MICROSECONDS);
        figure = MAX(scene->longest_gap_ns[0], scene->longest_gap_ns[1]) / 1e6;
    }
    if (measure_memory)
        figure = scene->tree.megabytes ? 100 * megabytes / scene->tree.megabytes : megabytes;
    printf("%f nodes=%zu,found=%d\n", figure, scene->nodes, count_named(scene));
    return 0;
}
