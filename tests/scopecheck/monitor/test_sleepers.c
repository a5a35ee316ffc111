/* A process is not ended as hung while a timer, or another process, could still wake it. */
#include "support/findings.h"

#define SLEEPER(mode) ARGS(FIXTURE("sleeper"), mode)
#define BYPASS(mode) ARGS(FIXTURE("bypass"), FIXTURE("bypass.so"), mode)
#define KILL ARGS("--on-hang=kill")

/* The programs of a test sleep side by side. */
START_TEST(healthy_sleepers_are_left_alone)
{
    struct run *runs[] = {
        START(SLEEPER("alarm"), KILL),
        START(SLEEPER("setitimer"), KILL),
        START(SLEEPER("inherited-alarm"), KILL),
        START(SLEEPER("posix-timer"), KILL),
        START(SLEEPER("running-child"), KILL),
        START(SLEEPER("idle-child"), KILL),
        START(SLEEPER("running-child"), ARGS("--on-hang=kill", "--trace-children=no")),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        struct run *run = run_finish(runs[i]);
        expect_clean(run);
    }
}
END_TEST

START_TEST(a_deadlock_that_a_handler_may_end_is_not_leaked)
{
    struct run *run = RUN(SLEEPER("expect-deadlock"), KILL);
    expect_status(run, 0);
    expect_counts(run, 0);
    expect_no_text(run, "(leaked)");
}
END_TEST

START_TEST(a_timer_that_cannot_help_saves_no_deadlock)
{
    struct run *runs[] = {START(SLEEPER("cancelled-alarm")), START(SLEEPER("spent-alarm")),
                          START(SLEEPER("unhandled-alarm"))};
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        struct run *run = run_finish(runs[i]);
        expect_status(run, 23);
        expect_counts(run, .leaked = 1);
    }
}
END_TEST

START_TEST(alarms_that_bypass_the_shim_are_allowed_for)
{
    struct run *runs[] = {START(BYPASS("deep-alarm")), START(BYPASS("alarm-in-namespace"))};
    struct run *hung = RUN(BYPASS("no-alarm"));
    expect_status(hung, 23);
    expect_text(hung, "(leaked)");
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        struct run *run = run_finish(runs[i]);
        expect_status(run, 0);
        expect_no_text(run, "(leaked)");
    }
}
END_TEST

START_TEST(an_idle_child_is_ended_once_the_whole_tree_sleeps)
{
    struct run *run = RUN(SLEEPER("await-idle-child"), KILL);
    expect_status(run, 23);
    expect_text(run, "scopecheck ended the process");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    tcase_add_test(tests, healthy_sleepers_are_left_alone);
    tcase_add_test(tests, a_deadlock_that_a_handler_may_end_is_not_leaked);
    tcase_add_test(tests, a_timer_that_cannot_help_saves_no_deadlock);
    tcase_add_test(tests, alarms_that_bypass_the_shim_are_allowed_for);
    tcase_add_test(tests, an_idle_child_is_ended_once_the_whole_tree_sleeps);
}
