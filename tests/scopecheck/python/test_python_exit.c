/* Which of Python's threads count at exit, and which of pytest's tests they belong to. */
#include "scopecheck/python/python.h"

#include <signal.h>
#include <stdlib.h>

static const struct {
    const char *name;
    int outlived;
    bool has_frames; /* it is checked while Python still has them */
} endings[] = {
    {"daemons", 7, true},
    {"without_shutdown", 7, true},
    {"traced", 7, true},
    {"traced_later", 7, true},
    {"no_longer_traced", 7, true},
    {"deep", 1, true},
    {"manager", 0, false},
    {"thread_pool", 0, false},
    {"asyncio_child", 0, false},
    {"stopped_by_atexit", 0, false},
    {"joined_by_python", 0, false},
    {"finished_but_not_joined", 0, false},
    {"just_ended", 0, false},
};

START_TEST(the_threads_alive_at_shutdown_count)
{
    const struct run *run = RUN(PYTHON("exits.py", endings[ROW(_i)].name), .way = WAY(_i));
    expect_counts(run, .outlived = endings[ROW(_i)].outlived);
    expect_status(run, endings[ROW(_i)].outlived ? 23 : 0);
    size_t i;
    json_t *finding;
    json_array_foreach(run->findings, i, finding)
    {
        if (g_str_equal(text_of(finding, "verdict"), "background"))
            continue;
        expect(run,
               has_line(finding, "created", "exits.py", marked_line(SCRIPT("exits.py"), "start")),
               "a thread lacks its creating line");
        expect(run,
               !endings[ROW(_i)].has_frames ||
                   has_function(finding, "stack", "Thread._bootstrap") ||
                   has_function(finding, "stack", "_bootstrap"),
               "a thread lacks its Python frames");
    }
}
END_TEST

START_TEST(a_thread_that_the_shutdown_ends_counts)
{
    const struct run *run = RUN(PYTHON("exits.py", "only_in_builtins"), .way = WAY(_i));
    expect_counts(run, .outlived = 1);
    expect_text(run, format("exits.py:%d\n", marked_line(SCRIPT("exits.py"), "builtins")));
}
END_TEST

START_TEST(so_it_does_in_an_unknown_python)
{
    expect_counts(RUN(ARGS(FIXTURE("impostor"), "amid"), .way = WAY(_i)), .outlived = 1);
    expect_clean(RUN(ARGS(FIXTURE("impostor"), "after"), .way = WAY(_i)));
}
END_TEST

static const struct {
    const char *name;
} starts[] = {{"started_by_a_builtin"}, {"not_yet_begun"}, {"not_yet_begun_by_a_builtin"}};

START_TEST(a_thread_counts_however_it_started)
{
    expect_counts(RUN(PYTHON("exits.py", starts[_i].name)), .outlived = 1);
}
END_TEST

START_TEST(a_pools_worker_counts_while_it_has_a_job)
{
    expect_counts(RUN(PYTHON("exits.py", "busy_thread_pool")), .outlived = 1);
}
END_TEST

START_TEST(a_job_that_waits_as_an_idle_worker_does_counts)
{
    const struct run *run = RUN(PYTHON("exits.py", "pools_job_in_a_builtin"));
    expect_text(run, "[SimpleQueue.get in a job (outlived process)]");
    expect_counts(run, .outlived = 4); /* with the three that manage the pool */
}
END_TEST

static const struct {
    const char *ending, *name;
    int status;
} scopes[] = {
    {"joined", "start", 0},   {"joined", "__del__", 0}, /* in a class that is never made */
    {"joined", "strat", 125}, {"joined", "only_in_builtins_", 125},
    {"nothing", "poll", 0},
};

START_TEST(a_misspelt_scope_is_an_error)
{
    const struct run *run = RUN(PYTHON("exits.py", scopes[_i].ending),
                                .options = ARGS(format("--scope=%s", scopes[_i].name)));
    expect_status(run, scopes[_i].status);
    if (scopes[_i].status)
        expect_text(run, "no such function");
}
END_TEST

START_TEST(a_suppressed_thread_counts_once)
{
    write_file("rules", "outlived:created=/exits.py$\n");
    const struct run *run =
        RUN(PYTHON("exits.py", "daemons"), .options = ARGS("-v", "--suppressions=rules"));
    expect_status(run, 0);
    expect_text(run, "suppressed 7 by");
}
END_TEST

#define PYTEST(selection)                                                                        \
    ARGS(INTERPRETER, "-B", "-m", "pytest", "-qp", "no:cacheprovider", SCRIPT("suite.py"), "-k", \
         selection)

static void expect_test(const struct run *run, const char *thread, const char *test)
{
    expect(run, g_str_has_suffix(text_of(thread_named(run, thread).thread, "test"), test),
           "%s is not of %s", thread, test);
    expect_text(run, test);
}

START_TEST(a_leak_names_its_test)
{
    const struct run *run = RUN(PYTEST("not hangs and not lingers"));
    expect_counts(run, .outlived = 2);
    expect_test(run, "from a test", "suite.py::test_leaks[3]");
    expect_test(run, "from a fixture", "suite.py::test_uses");
}
END_TEST

START_TEST(a_hang_names_its_test)
{
    run_await(START(PYTEST("hangs")), "suite.py::test_hangs");
}
END_TEST

#define RUNS_TESTS "-m pytest -qp no:cacheprovider \"$1\"/suite.py -k lingers"
#define SERVES "\"$1\"/exits.py serving"

static const struct {
    const char *name, *variables, *arguments;
    int signal, outlived;
} kills[] = {
    {"tests_killed", "", RUNS_TESTS, SIGKILL, 1},
    {"tests_terminated", "", RUNS_TESTS, SIGTERM, 1},
    {"server", "", SERVES, SIGKILL, 0},
    {"server_of_a_test", "PYTEST_CURRENT_TEST='a.py::test (call)'", SERVES, SIGKILL, 0},
};

/* As a worker of pytest-xdist is, whose parent then passes. */
START_TEST(a_kill_does_not_hide_what_tests_have_left)
{
    const char *script =
        format("(read pid _ </proc/self/stat; echo $pid >pid; exec env %s \"$0\" -B %s); true",
               kills[_i].variables, kills[_i].arguments);
    struct run *run = START(ARGS("sh", "-c", script, INTERPRETER, SCRIPT("")));
    run_await(run, "Thread.join at exit");
    g_autofree char *pid = read_file("pid", NULL);
    kill((pid_t)strtol(pid, NULL, 10), kills[_i].signal);
    run_finish(run);
    expect_counts(run, .outlived = kills[_i].outlived);
    expect_status(run, kills[_i].outlived ? 23 : 0);
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS_BOTH_WAYS(tests, the_threads_alive_at_shutdown_count, endings);
    tcase_add_loop_test(tests, a_thread_that_the_shutdown_ends_counts, 0, 2);
    tcase_add_loop_test(tests, so_it_does_in_an_unknown_python, 0, 2);
    ADD_ROWS(tests, a_thread_counts_however_it_started, starts);
    tcase_add_test(tests, a_pools_worker_counts_while_it_has_a_job);
    tcase_add_test(tests, a_job_that_waits_as_an_idle_worker_does_counts);
    ADD_ROWS(tests, a_misspelt_scope_is_an_error, scopes);
    tcase_add_test(tests, a_suppressed_thread_counts_once);
    tcase_add_test(tests, a_leak_names_its_test);
    tcase_add_test(tests, a_hang_names_its_test);
    ADD_ROWS(tests, a_kill_does_not_hide_what_tests_have_left, kills);
}
