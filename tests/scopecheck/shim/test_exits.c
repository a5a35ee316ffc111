/* However a program ends, it is checked, and its output and status are its own. */
#include "support/findings.h"

#include <gnu/libc-version.h>
#include <signal.h>

#define EXITS FIXTURE("exits")

static const struct {
    const char *name;
} endings[] = {
    {"return"},        {"exit"},      {"_exit"},          {"_Exit"},   {"quick_exit"},
    {"errx"},          {"atexit"},    {"destructor"},     {"handler"}, {"pthread_exit"},
    {"stderr-closed"}, {"closefrom"}, {"chdir-clearenv"}, {"sandbox"},
};

static struct run *run_beside_native(enum way way, const char *const *argv)
{
    struct run *native = RUN(argv, .way = NATIVE);
    expect_status(native, 0);
    struct run *run = RUN(argv, .way = way);
    expect_output(run, native->out);
    return run;
}

START_TEST(a_clean_program_passes_in_silence)
{
    struct run *run = run_beside_native(WAY(_i), ARGS(EXITS, endings[ROW(_i)].name, "0"));
    expect_clean(run);
}
END_TEST

START_TEST(a_forgotten_thread_fails_the_run)
{
    struct run *run = run_beside_native(WAY(_i), ARGS(EXITS, endings[ROW(_i)].name, "0", "leak"));
    expect_counts(run, .outlived = 1);
    expect_status(run, 23);
    expect_text(run, "forget_thread");
    expect_text(run, "SUMMARY: scopecheck: 0 leaked, 0 unjoined, 1 outlived");
}
END_TEST

START_TEST(a_thread_inside_stdio_does_not_hold_up_exit)
{
    struct run *run = run_beside_native(WAY(_i), ARGS(EXITS, "stdio-locked", "0"));
    expect_counts(run, .outlived = 1);
    expect_status(run, 23);
}
END_TEST

static const struct {
    const char *name, *option, *own_status;
    int status;
} statuses[] = {
    {"failure", NULL, "1", 1},
    {"Automake's skip", NULL, "77", 77},
    {"Automake's hard error", NULL, "99", 99},
    {"the highest", NULL, "255", 255},
    {"256, which is 0", NULL, "256", 23},
    {"--error-exitcode", "--error-exitcode=42", "0", 42},
    {"--error-exitcode=0", "--error-exitcode=0", "0", 0},
    {"failure before --error-exitcode", "--error-exitcode=42", "3", 3},
    {"--fail-on other verdicts", "--fail-on=leaked,unjoined", "0", 0},
    {"--fail-on this verdict", "--fail-on=outlived", "0", 23},
    {"--fail-on no verdict", "--fail-on=unchecked", "0", 23},
    {"--fail-on none", "--fail-on=none,unchecked", "0", 0},
};

START_TEST(status_with_a_finding)
{
    struct run *run = RUN(ARGS(EXITS, "return", statuses[ROW(_i)].own_status, "leak"),
                          ARGS(statuses[ROW(_i)].option), .way = WAY(_i));
    expect_status(run, statuses[ROW(_i)].status);
    expect_counts(run, .outlived = 1);
}
END_TEST

START_TEST(abort_on_error_is_for_our_failures_alone)
{
    const char *const *option = ARGS("--abort-on-error");
    expect_status(RUN(ARGS(EXITS, "return", "3"), option), 3);
    expect_status(RUN(ARGS(EXITS, "return", "3", "leak"), option), -SIGABRT);
    expect_status(RUN(ARGS("./missing"), option), -SIGABRT);
    expect_status(RUN(ARGS("true"), ARGS(*option, "--suppressions=missing")), -SIGABRT);
}
END_TEST

static const struct {
    const char *name;
    int number;
} signals[] = {
    {"SIGABRT", SIGABRT}, {"SIGINT", SIGINT},   {"SIGKILL", SIGKILL},
    {"SIGPIPE", SIGPIPE}, {"SIGSEGV", SIGSEGV}, {"SIGTERM", SIGTERM},
};

START_TEST(death_by_signal_is_reproduced)
{
    g_autofree char *number = g_strdup_printf("%d", signals[ROW(_i)].number);
    struct run *run = RUN(ARGS(EXITS, "signal", number, "leak"), .way = WAY(_i));
    expect_status(run, -signals[ROW(_i)].number);
}
END_TEST

START_TEST(an_exit_that_was_not_seen_is_no_pass)
{
    struct run *run = RUN(ARGS(EXITS, "exit_group", "0", "leak"));
    expect_status(run, 125);
    expect_text(run, "not checked");

    run = RUN(ARGS(EXITS, "exit_group", "5"));
    expect_status(run, 5);
}
END_TEST

START_TEST(findings_survive_a_launcher_without_stderr)
{
    struct run *run =
        RUN(ARGS("sh", "-c", "exec \"$0\" \"$1\" return 0 leak 2>&-", SCOPECHECK, EXITS),
            .way = NATIVE);
    expect(run, run->status == 23 || run->status == 125, "status %d", run->status);
    expect_output(run, "buffered");
}
END_TEST

START_TEST(log_file_takes_the_text)
{
    struct run *run =
        RUN(ARGS(EXITS, "chdir-clearenv", "0", "leak"), ARGS("--log-file=log"), .way = WAY(_i));
    expect_status(run, 23);
    expect_silence(run);
    g_autofree char *log = read_file("log", NULL);
    expect(run, strstr(log, "forget_thread"), "the log lacks the finding");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS_BOTH_WAYS(tests, a_clean_program_passes_in_silence, endings);
    ADD_ROWS_BOTH_WAYS(tests, a_forgotten_thread_fails_the_run, endings);
    if (strverscmp(gnu_get_libc_version(), "2.38") < 0)
        add_both_ways(tests, a_thread_inside_stdio_does_not_hold_up_exit, 0, "");
    else
        add_skipped(tests, "a_thread_inside_stdio_does_not_hold_up_exit",
                    "a glibc whose own exit does not wait for that thread");
    ADD_ROWS_BOTH_WAYS(tests, status_with_a_finding, statuses);
    ADD_ROWS_BOTH_WAYS(tests, death_by_signal_is_reproduced, signals);
    tcase_add_test(tests, an_exit_that_was_not_seen_is_no_pass);
    tcase_add_test(tests, findings_survive_a_launcher_without_stderr);
    add_both_ways(tests, log_file_takes_the_text, 0, "");
    tcase_add_test(tests, abort_on_error_is_for_our_failures_alone);
}
