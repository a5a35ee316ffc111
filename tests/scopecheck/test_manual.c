/* The examples give the reports that the manual shows, down to their line numbers. */
#include "support/run.h"

#include <glob.h>
#include <signal.h>

#define EXAMPLE(name) BUILT("examples/" name)
#define PYTHON(name) "/usr/bin/python3", "-B", TOP_SRCDIR "/examples/python/" name

static const struct {
    const char *name; /* of the source file */
    const char *const *argv;
    const char *option, *sign;
} examples[] = {
    {"handler_leaky.c", ARGS(EXAMPLE("handler_leaky")), NULL, "2 leaked, 0 unjoined, 1 outlived"},
    {"deadlock.c", ARGS(EXAMPLE("deadlock")), NULL, "mutex journal_lock, held by thread 3"},
    {"full_pipe.c", ARGS(EXAMPLE("full_pipe")), NULL, "waits to write to a full pipe"},
    {"stuck_task.c", ARGS(EXAMPLE("stuck_task")), "--on-hang=kill", "[scope_receive (leaked)]"},
    {"server_leaky.c", ARGS(EXAMPLE("server_leaky")), "--every=1", "keep growing"},
    {"client.py", ARGS(PYTHON("client.py")), NULL, "0 leaked, 0 unjoined, 3 outlived"},
    {"deadlock.py", ARGS(PYTHON("deadlock.py")), "--on-hang=kill", "Lock journal, likely held"},
};

static void expect_lines_of_page(const struct run *run, const char *page, const char *source)
{
    g_autofree char *text = read_file(page, NULL);
    g_autofree char *pattern = g_strdup_printf("/\\Q%s\\E:\\d+", source);
    g_autoptr(GRegex) place = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(place, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *shown = g_match_info_fetch(match, 0);
        expect(run, strstr(run->err, shown), "%s shows %s, and the report does not", page, shown);
    }
}

START_TEST(an_example_is_reported_as_the_manual_shows)
{
    struct run *run = START(examples[_i].argv, ARGS(examples[_i].option));
    run_await(run, examples[_i].sign);
    if (g_strcmp0(examples[_i].option, "--every=1") == 0)
        ck_assert_int_eq(kill(run->pid, SIGTERM), 0);
    run_finish(run);

    glob_t pages;
    ck_assert_int_eq(glob(TOP_SRCDIR "/docs/*.md", 0, NULL, &pages), 0);
    for (size_t i = 0; i < pages.gl_pathc; i++)
        expect_lines_of_page(run, pages.gl_pathv[i], examples[_i].name);
    expect_lines_of_page(run, TOP_SRCDIR "/README.md", examples[_i].name);
    globfree(&pages);
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS(tests, an_example_is_reported_as_the_manual_shows, examples);
}
