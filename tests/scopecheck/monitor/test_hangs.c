/* Programs that do not end by themselves: hangs, --timeout and Ctrl-C. */
#include "support/running.h"

#include <signal.h>

#define HANGS FIXTURE("hangs")
#define REPORT "threadleak profile"

START_TEST(a_deadlock_is_reported_and_ended)
{
    struct run *run = RUN(ARGS(HANGS, "cycle"));
    expect_status(run, 23);
    expect_counts(run, .leaked = 3);
    expect_text(run, "accounts_lock");
    expect_text(run, "journal_lock");
    const char *cause = strstr(run->err, "lock_both"), *behind = strstr(run->err, "pthread_join");
    expect(run, cause && behind && cause < behind, "the root cause does not come first");
}
END_TEST

START_TEST(a_dead_owner_is_reported_and_ended)
{
    struct run *run = RUN(ARGS(HANGS, "dead-owner"));
    expect_status(run, 23);
    expect_counts(run, .leaked = 1);
    expect_text(run, "journal_lock");
}
END_TEST

START_TEST(on_hang_report_leaves_a_deadlock_alone)
{
    struct run *run = START(ARGS(HANGS, "cycle"), ARGS("--on-hang=report"));
    pid_t program = run_await_pid(run);
    run_await(run, REPORT);
    expect(run, !run_has_ended(run) && kill(program, SIGTERM) == 0, "the program is gone");
    run_finish(run);
    expect_status(run, -SIGTERM);
    expect_counts(run, .leaked = 3);
}
END_TEST

START_TEST(a_parked_program_is_reported_once_and_goes_on)
{
    enum { TIME_FOR_ANOTHER_REPORT = 2500000 };
    struct run *run = START(ARGS(HANGS, "parked"));
    pid_t program = run_await_pid(run);
    run_await(run, REPORT);
    g_usleep(TIME_FOR_ANOTHER_REPORT);
    expect(run, !run_has_ended(run) && kill(program, SIGUSR1) == 0, "the program is gone");
    run_finish(run);
    expect_status(run, 0);
    expect_counts(run, 0);
    expect(run, strstr(run->out, "woke"), "it never woke");
    expect(run, strstr(run->err, REPORT) == g_strrstr(run->err, REPORT), "reported twice");
}
END_TEST

START_TEST(on_hang_kill_ends_a_parked_program)
{
    struct run *run = RUN(ARGS(HANGS, "parked"), ARGS("--on-hang=kill"));
    expect(run, run->status > 0, "status %d", run->status);
    expect_counts(run, 0);
    expect_text(run, REPORT);
}
END_TEST

START_TEST(a_quiet_program_is_left_alone)
{
    struct run *run = RUN(ARGS(HANGS, "healthy"), ARGS("--on-hang=kill"));
    expect_clean(run);
}
END_TEST

/* On a slow machine the limit may pass before the program is ready, and then it is raised. That
 * the program said "ready" is not enough, since it runs on between its check and its end. */
static struct run *run_until_timeout(const char *mode)
{
    for (int seconds = 1;; seconds *= 4) {
        g_autofree char *option = g_strdup_printf("--timeout=%d", seconds);
        gint64 earliest_check = g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;
        struct run *run = RUN(ARGS(HANGS, mode), ARGS(option));
        const char *ready_at = strrchr(run->out, ' ');
        if ((ready_at && g_ascii_strtoll(ready_at, NULL, 10) < earliest_check) || seconds > 10)
            return run;
    }
}

START_TEST(timeout_reports_what_is_proven)
{
    struct run *run = run_until_timeout("idle-with-leak");
    expect_status(run, 23);
    expect_counts(run, .leaked = 1);
    expect_text(run, "wait_in_heap");
}
END_TEST

START_TEST(timeout_without_findings_is_124)
{
    struct run *run = run_until_timeout("idle-without-leak");
    expect_status(run, 124);
    expect_counts(run, 0);
    expect_text(run, "idle");
}
END_TEST

START_TEST(timeout_does_not_delay_a_quick_program)
{
    struct run *run = RUN(ARGS("true"), ARGS("--timeout=3600"));
    expect_clean(run);
}
END_TEST

/* A terminal signals the whole foreground group, so the program gets it when the launcher does. */
static struct run *press_ctrl_c(const char *mode)
{
    struct run *run = START(ARGS(HANGS, mode));
    run_await_pid(run);
    ck_assert_int_eq(kill(-run->pid, SIGINT), 0);
    return run_finish(run);
}

START_TEST(ctrl_c_prints_the_report_first)
{
    struct run *run = press_ctrl_c("idle-with-leak");
    expect_status(run, -SIGINT);
    expect_counts(run, .leaked = 1);
    expect_text(run, "wait_in_heap");
}
END_TEST

START_TEST(ctrl_c_lets_a_program_shut_down)
{
    struct run *run = press_ctrl_c("graceful");
    expect_status(run, 0);
    expect_counts(run, 0);
    expect(run, strstr(run->out, "shut down"), "it did not shut down");
}
END_TEST

START_TEST(a_signal_for_the_launcher_reaches_the_program)
{
    struct run *run = START(ARGS(HANGS, "parked"));
    run_await_pid(run);
    ck_assert_int_eq(kill(run->pid, SIGUSR1), 0);
    run_finish(run);
    expect_status(run, 0);
    expect(run, strstr(run->out, "woke"), "it never woke");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    tcase_add_test(tests, a_deadlock_is_reported_and_ended);
    tcase_add_test(tests, a_dead_owner_is_reported_and_ended);
    tcase_add_test(tests, on_hang_report_leaves_a_deadlock_alone);
    tcase_add_test(tests, a_parked_program_is_reported_once_and_goes_on);
    tcase_add_test(tests, on_hang_kill_ends_a_parked_program);
    tcase_add_test(tests, a_quiet_program_is_left_alone);
    tcase_add_test(tests, timeout_reports_what_is_proven);
    tcase_add_test(tests, timeout_without_findings_is_124);
    tcase_add_test(tests, timeout_does_not_delay_a_quick_program);
    tcase_add_test(tests, ctrl_c_prints_the_report_first);
    tcase_add_test(tests, ctrl_c_lets_a_program_shut_down);
    tcase_add_test(tests, a_signal_for_the_launcher_reaches_the_program);
}
