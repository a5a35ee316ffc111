/* Each way of starting and releasing a thread is followed, and each finding is described. */
#include "support/findings.h"

static struct run *run_mode(enum way way, const char *mode)
{
    return RUN(ARGS(FIXTURE("threads"), mode), .way = way);
}

static const struct {
    const char *name;
    struct counts counts;
    const char *creator;
} modes[] = {
    {"c11-leaks", {.leaked = 1, .unjoined = 1, .outlived = 1}, "c11_leaks"},
    {"c11-clean", {0}, NULL},
    {"every-release", {0}, NULL},
    {"failed-joins", {.unjoined = 1}, "failed_joins"},
    {"reused-handles", {.unjoined = 1}, "reused_handles"},
    {"spinner", {.outlived = 1}, "spinner"},
};

START_TEST(verdicts_and_creators)
{
    struct run *run = run_mode(WAY(_i), modes[ROW(_i)].name);
    const char *creator = modes[ROW(_i)].creator;
    expect_counts_at(__FILE__, __LINE__, run, modes[ROW(_i)].counts);
    expect_status(run, creator ? 23 : 0);
    for (size_t i = 0; creator && i < json_array_size(run->findings); i++)
        expect(run, has_function(json_array_get(run->findings, i), "created", creator),
               "a creation stack lacks %s", creator);
}
END_TEST

START_TEST(a_thread_that_bypassed_the_shim_appears)
{
    struct run *run = run_mode(WAY(_i), "bypass");
    expect_counts(run, .outlived = 1);
    expect(run, has_function(finding_with(run, "verdict", "outlived"), "stack", "idle"),
           "its stack lacks idle");
}
END_TEST

START_TEST(each_thread_shows_its_wait)
{
    struct run *run = run_mode(WAY(_i), "waits");
    expect_counts(run, .outlived = 4);
    const char *const waits[][2] = {{"nanosleep", "in_sleep"},
                                    {"read", "in_read"},
                                    {"epoll_wait", "in_epoll"},
                                    {"sem_wait", "await_post"}};
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
        expect(run, has_function(finding_with(run, "wait", waits[i][0]), "stack", waits[i][1]),
               "the thread in %s is not in %s", waits[i][0], waits[i][1]);
    expect_text(run, "\"sleeper\" [nanosleep (outlived process)]:");
    expect_text(run, "pipe");
}
END_TEST

START_TEST(an_unjoined_thread_shows_its_stack_size)
{
    struct run *run = run_mode(LAUNCHER, "failed-joins");
    expect_text(run, "iB of stack");
}
END_TEST

START_TEST(a_name_stays_text)
{
    struct run *run = run_mode(WAY(_i), "awkward-name");
    expect_counts(run, .outlived = 1);
    expect(run, !strchr(run->err, '\033') && g_utf8_validate(run->err, -1, NULL),
           "raw bytes reached the terminal");
}
END_TEST

START_TEST(a_stripped_program_gets_offsets)
{
    struct run *strip = RUN(ARGS("strip", "-o", "bare", FIXTURE("threads")), .way = NATIVE);
    expect_status(strip, 0);
    struct run *run = RUN(ARGS("./bare", "c11-leaks"));
    expect_counts(run, .leaked = 1, .unjoined = 1, .outlived = 1);
    expect_text(run, "bare+0x");
}
END_TEST

START_TEST(debug_gives_the_layouts_of_go)
{
    const char *const *program = ARGS(FIXTURE("threads"), "c11-leaks");
    struct run *run = RUN(program, ARGS("--debug=1"));
    expect_status(run, 23);
    expect_text(run, "threadleak profile: total 3");
    expect_text(run, "\n1 @ 0x");
    expect_text(run, "\n#\t0x");

    run = RUN(program, ARGS("--debug=2"));
    expect_status(run, 23);
    expect_text(run, "(leaked)]:\n");
    expect_text(run, "\ncreated by ");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS_BOTH_WAYS(tests, verdicts_and_creators, modes);
    add_both_ways(tests, a_thread_that_bypassed_the_shim_appears, 0, "");
    add_both_ways(tests, each_thread_shows_its_wait, 0, "");
    tcase_add_test(tests, an_unjoined_thread_shows_its_stack_size);
    add_both_ways(tests, a_name_stays_text, 0, "");
    tcase_add_test(tests, a_stripped_program_gets_offsets);
    tcase_add_test(tests, debug_gives_the_layouts_of_go);
}
