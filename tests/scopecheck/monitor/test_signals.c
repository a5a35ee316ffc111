/* A fatal signal is reported first, and then ends the program as it would have. */
#include "support/running.h"

#include <signal.h>
#include <sys/wait.h>

#define SIGNALLED FIXTURE("signalled")

static const struct {
    const char *name, *mode;
    int signal;
} deaths[] = {
    {"SIGHUP", "leak", SIGHUP},
    {"SIGQUIT", "leak", SIGQUIT},
    {"SIGTERM", "leak", SIGTERM},
    {"raised again by a handler", "leak-and-clean-up", SIGTERM},
    {"sent again by a handler", "leak-and-kill-again", SIGTERM},
    {"raised by a handler that runs once", "leak-and-handle-once", SIGTERM},
    {"let in by ppoll", "leak-in-ppoll", SIGTERM},
    {"beside a thread that would see the report", "leak-beside-onlooker", SIGTERM},
    {"beside a small signal stack", "leak-with-small-signal-stack", SIGTERM},
};

START_TEST(the_report_comes_before_death)
{
    struct run *run = START(ARGS(SIGNALLED, deaths[ROW(_i)].mode), .way = WAY(_i));
    run_await_pid(run);
    kill(-run->pid, deaths[ROW(_i)].signal);
    run_finish(run);
    expect_status(run, -deaths[ROW(_i)].signal);
    expect_counts(run, .leaked = 1);
    expect_text(run, "wait_in_heap");
    expect(run, !strstr(run->out, "survived"), "it survived");
}
END_TEST

/* timeout follows its SIGTERM with such a one, SIGCONT. */
START_TEST(an_ignored_signal_that_is_pending_costs_no_proof)
{
    struct run *target = START(ARGS(SIGNALLED, "leak-and-block-resizing"), .way = NATIVE);
    run_await_pid(target);
    kill(target->pid, SIGSTOP);
    ck_assert_int_eq(waitid(P_PID, target->pid, &(siginfo_t){0}, WSTOPPED), 0);
    kill(target->pid, SIGWINCH);
    struct run *run = CHECK(target->pid);
    expect_counts(run, .leaked = 1);
}
END_TEST

START_TEST(the_thread_that_takes_the_signal_is_shown_in_its_wait)
{
    struct run *run = START(ARGS(SIGNALLED, "leak"));
    pid_t program = run_await_pid(run);
    const char *status = format("/proc/%d/status", program);
    WHILE (run, !strstr(read_file(status, NULL), "State:\tS"))
        continue;
    kill(program, SIGTERM);
    run_finish(run);
    expect_text(run, "thread 1 [pause]:");
}
END_TEST

START_TEST(a_thread_that_kills_its_process_does_not_run_on)
{
    struct run *run = RUN(ARGS(SIGNALLED, "kill-from-thread"), .way = WAY(_i));
    expect_status(run, -SIGTERM);
    expect_output(run, "");
}
END_TEST

static const struct {
    const char *name;
} late_starts[] = {{"exec-late"}, {"fork-late"}, {"vfork-late"}, {"spawn-late"}, {"system-late"}};

/* It would outlive the run, and ignore the signal too. */
START_TEST(no_program_is_started_after_a_fatal_signal)
{
    /* cat waits for whoever has the pipe. */
    struct run *run = RUN(
        ARGS("sh", "-c", "{ \"$@\"; echo $?; } | cat", "sh", SIGNALLED, late_starts[ROW(_i)].name),
        .way = WAY(_i));
    expect_output(run, "143\n");
}
END_TEST

static const struct {
    const char *name;
} late_deaths[] = {{"write-late"}, {"abort-late"}, {"read-late"},  {"fread-late"}, {"fgets-late"},
                   {"getc-late"},  {"scanf-late"}, {"getwc-late"}, {"fgetws-late"}};

START_TEST(nothing_after_a_fatal_signal_changes_status_or_output)
{
    struct run *run = RUN(ARGS(SIGNALLED, late_deaths[ROW(_i)].name), .way = WAY(_i));
    expect_status(run, -SIGTERM);
    expect_output(run, "");
}
END_TEST

START_TEST(a_fatal_signal_is_not_cancelled_with_its_thread)
{
    expect_status(RUN(ARGS(FIXTURE("jobs"), "cancel-taker"), .way = WAY(_i)), -SIGTERM);
}
END_TEST

static const struct {
    const char *name;
} lost_readers[] = {{"lose-reader"}, {"lose-reader-of-many"}, {"lose-reader-on-small-stack"}};

START_TEST(a_broken_pipe_ends_a_correct_program_quietly)
{
    struct run *run = RUN(ARGS(SIGNALLED, lost_readers[ROW(_i)].name), .way = WAY(_i));
    expect_status(run, -SIGPIPE);
    expect_output(run, "");
    expect(run, !*run->err, "a clean run is not silent");
}
END_TEST

/* _i says whether the writer leaks. */
START_TEST(a_writer_that_its_pipeline_ends_is_checked)
{
    struct run *run = RUN(ARGS("sh", "-c", "\"$@\"; echo $?", "sh", SIGNALLED,
                               _i ? "leak-and-lose-reader" : "lose-reader"));
    expect_output(run, "141\n");
    expect_status(run, _i ? 23 : 0);
    expect_counts(run, .leaked = _i);
}
END_TEST

START_TEST(a_broken_pipe_that_is_blocked_ends_nothing)
{
    struct run *run = RUN(ARGS(SIGNALLED, "block-broken-pipe"), .way = WAY(_i));
    expect_clean(run);
    expect_output(run, "survived\n");
}
END_TEST

static const struct {
    const char *name, *program, *mode;
} senders[] = {
    {"kill", SIGNALLED, "end-child"},
    {"kill under TSan", FIXTURE("signalled.thread"), "end-child"},
    {"sigqueue", SIGNALLED, "end-child-by-sigqueue"},
    {"a pidfd", SIGNALLED, "end-child-by-pidfd"},
};

START_TEST(a_child_that_is_sent_a_fatal_signal_does_not_run_on)
{
    struct run *run = RUN(ARGS(senders[ROW(_i)].program, senders[ROW(_i)].mode), .way = WAY(_i));
    expect_clean(run);
    expect_output(run, "");
}
END_TEST

static const struct {
    const char *name, *mode;
} survivors[] = {
    {"ignored", "interrupt-child-in-system"},
    {"stopped", "stop-and-end-child"},
    {"handled past the shim", "signal-child-with-hidden-handler"},
};

START_TEST(nobody_waits_for_a_process_that_is_not_ending)
{
    expect_clean(RUN(ARGS(SIGNALLED, survivors[ROW(_i)].mode), .way = WAY(_i)));
}
END_TEST

START_TEST(a_signal_for_sigwait_ends_nothing)
{
    expect_clean(RUN(ARGS(SIGNALLED, "wake-signal-thread"), .way = WAY(_i)));
}
END_TEST

/* _i says whether the server leaks. */
START_TEST(a_server_that_its_harness_ends_is_checked)
{
    struct run *run = START(
        ARGS("sh", "-c", "\"$@\" & wait $! 2>&-; echo $?", "sh", SIGNALLED, _i ? "leak" : "serve"));
    pid_t server = run_await_pid(run);
    kill(server, SIGTERM);
    run_finish(run);
    expect_output(run, format("ready %d\n143\n", server));
    expect_status(run, _i ? 23 : 0);
    expect_counts(run, .leaked = _i);
    expect(run, _i || !*run->err, "a clean run is not silent");
}
END_TEST

START_TEST(a_deadlock_of_one_thread_outlasts_its_fatal_signal)
{
    const char *script = "\"$@\" & until [ -e told ]; do sleep 0.1; done; kill $!; wait";
    struct run *run = START(ARGS("sh", "-c", script, "sh", FIXTURE("relock")));
    run_await(run, "held by itself");
    write_file("told", "");
    run_finish(run);
    expect_no_text(run, "withdrawn");
    expect_counts(run, .leaked = 1);
    expect_status(run, 23);
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS_BOTH_WAYS(tests, the_report_comes_before_death, deaths);
    tcase_add_test(tests, an_ignored_signal_that_is_pending_costs_no_proof);
    tcase_add_test(tests, the_thread_that_takes_the_signal_is_shown_in_its_wait);
    add_both_ways(tests, a_thread_that_kills_its_process_does_not_run_on, 0, "");
    ADD_ROWS_BOTH_WAYS(tests, no_program_is_started_after_a_fatal_signal, late_starts);
    ADD_ROWS_BOTH_WAYS(tests, nothing_after_a_fatal_signal_changes_status_or_output, late_deaths);
    add_both_ways(tests, a_fatal_signal_is_not_cancelled_with_its_thread, 0, "");
    ADD_ROWS_BOTH_WAYS(tests, a_broken_pipe_ends_a_correct_program_quietly, lost_readers);
    tcase_add_loop_test(tests, a_writer_that_its_pipeline_ends_is_checked, 0, 2);
    add_both_ways(tests, a_broken_pipe_that_is_blocked_ends_nothing, 0, "");
    ADD_ROWS_BOTH_WAYS(tests, a_child_that_is_sent_a_fatal_signal_does_not_run_on, senders);
    ADD_ROWS_BOTH_WAYS(tests, nobody_waits_for_a_process_that_is_not_ending, survivors);
    add_both_ways(tests, a_signal_for_sigwait_ends_nothing, 0, "");
    tcase_add_loop_test(tests, a_server_that_its_harness_ends_is_checked, 0, 2);
    tcase_add_test(tests, a_deadlock_of_one_thread_outlasts_its_fatal_signal);
}
