/* Builds a scene, points a checker at it, and prints one figure of that check. The checksum counts
 * the waiting threads that the checker's output names. */
#include "../clock.h"
#include "scene.h"

#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_FINDINGS = 23, STATUS_NOT_FOUND = 127, LAST_TICK_MICROSECONDS = 20000 };

static struct scene wanted = {.threads = 1};
static gboolean measure_memory, check_verdict;

static const GOptionEntry entries[] = {
    {"threads", 0, 0, G_OPTION_ARG_INT, &wanted.threads, "how many threads wait", "N"},
    {"heap", 0, 0, G_OPTION_ARG_INT, &wanted.megabytes, "the size of the tree", "MEGABYTES"},
    {"shuffled", 0, 0, G_OPTION_ARG_NONE, &wanted.shuffled, "shuffle the tree's nodes", NULL},
    {"chained", 0, 0, G_OPTION_ARG_NONE, &wanted.chained, "let each thread wake another", NULL},
    {"pause", 0, 0, G_OPTION_ARG_NONE, &wanted.ticking, "print the pause, not the time", NULL},
    {"memory", 0, 0, G_OPTION_ARG_NONE, &measure_memory,
     "print the checker's peak memory, as a percentage of the tree", NULL},
    {"verdict", 0, 0, G_OPTION_ARG_NONE, &check_verdict,
     "require status 23, or 0 if chained, as scopecheck gives for the right verdict", NULL},
    {0},
};

static GStrv expand(char **words, pid_t pid, const char *output)
{
    g_autofree char *number = g_strdup_printf("%d", pid);
    GStrv argv = g_new0(char *, g_strv_length(words) + 1);
    for (size_t i = 0; words[i]; i++) {
        GString *word = g_string_new(words[i]);
        g_string_replace(word, "{pid}", number, 0);
        g_string_replace(word, "{output}", output, 0);
        argv[i] = g_string_free(word, false);
    }
    return argv;
}

/* Counts "TID 12" in eu-stack's output and "tid": 12 in JSON. */
static int count_named(const struct scene *scene, const char *path)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return 0;
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (char *at = text; (at = strcasestr(at, "tid"));) {
        at += strlen("tid");
        at += strspn(at, "\": ");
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
    g_option_context_set_summary(context, "{pid} and {output} are replaced in the arguments.");
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_set_strict_posix(context, true);
    if (!g_option_context_parse(context, &argc, &argv, &error) || argc < 2)
        errx(2, "%s", error ? error->message : "no checker given");
    g_autofree char *checker = g_find_program_in_path(argv[1]);
    if (!checker)
        return STATUS_NOT_FOUND;

    struct scene *scene = scene_start(&wanted);
    g_autofree char *output = NULL;
    int fd = g_file_open_tmp("inspect-XXXXXX", &output, &error);
    if (fd < 0)
        errx(1, "%s", error->message);
    g_auto(GStrv) command = expand(argv + 1, scene->pid, output);

    for (int i = 0; i < TICKERS; i++)
        scene->longest_gap_ns[i] = 0;
    double start = now_ns();
    GPid pid;
    int status = -1;
    struct rusage usage = {0};
    if (g_spawn_async_with_fds(NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                               NULL, NULL, &pid, -1, fd, fd, NULL))
        wait4(pid, &status, 0, &usage);
    double figure = (now_ns() - start) / 1e6;

    if (scene->ticking) {
        usleep(LAST_TICK_MICROSECONDS);
        figure = MAX(scene->longest_gap_ns[0], scene->longest_gap_ns[1]) / 1e6;
    }
    if (measure_memory)
        figure = 100.0 * (double)usage.ru_maxrss / 1024 / scene->megabytes;
    kill(scene->pid, SIGKILL);
    waitpid(scene->pid, NULL, 0);
    int found = count_named(scene, output);
    unlink(output);

    int expected = check_verdict && !scene->chained ? STATUS_FINDINGS : 0;
    if (!WIFEXITED(status) || WEXITSTATUS(status) != expected)
        errx(1, "%s did not exit with status %d", argv[1], expected);
    printf("%f nodes=%zu,found=%d\n", figure, scene->nodes, found);
    return 0;
}
