/* When scopecheck speaks of a hang, what it says, and what it ends. Runs that only wait are started
 * together. */
#include "support/rows.h"
#include "support/running.h"

#include <signal.h>

#define STALLS FIXTURE("stalls")
#define ENDED "scopecheck ended the process"

static const struct {
    const char *mode, *story, *reason;
    int leaked;
} fatal[] = {
    {"full-pipe", "waits to write to a full pipe (fd 4), whose only reader is its parent", "cycle",
     2},
    {"in-own-group", "whose only reader is its parent", "cycle", 3},
    {"own-pipe", "whose only writer is its own process", "no-peer", 1},
    {"pidfd", "waits for its child stalls", "cycle", 2},
    {"lock-twice", "a.lock, held by its own process", "cycle", 1},
    {"lock-record-twice", "records, held by its parent", "cycle", 2},
    {"beside-ticker", "thread 1 joins thread 4", "behind", 3},
    {"in-exit", "await_for_ever", "unreachable", 2},
};

START_TEST(a_run_that_can_never_finish_is_explained_and_ended)
{
    struct run *runs[G_N_ELEMENTS(fatal)];
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
        runs[i] = START(ARGS(STALLS, fatal[i].mode));
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++) {
        struct run *run = run_finish(runs[i]);
        expect_status(run, 23);
        expect_counts(run, .leaked = fatal[i].leaked);
        expect_text(run, fatal[i].story);
        expect_text(run, ENDED);
        finding_with(run, "reason", fatal[i].reason);
    }
}
END_TEST

START_TEST(a_healthy_program_is_silent_even_with_kill)
{
    static const char *const modes[] = {"idle-child", "in-flight", "relayed", "shared-epoll"};
    struct run *runs[G_N_ELEMENTS(modes)];
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++)
        runs[i] = START(ARGS(STALLS, modes[i]), ARGS("--on-hang=kill"));
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        struct run *run = run_finish(runs[i]);
        expect_clean(run);
    }
}
END_TEST

START_TEST(no_pipe_is_proven_full_for_ever_while_a_connection_awaits_acceptance)
{
    struct run *run = RUN(ARGS(STALLS, "full-pipe-beside-caller"), ARGS("--timeout=3"));
    expect_text(run, "waits to write to a full pipe");
    expect_no_text(run, "leaked)");
}
END_TEST

START_TEST(a_hung_test_ends_make_or_with_kill_only_itself)
{
    write_file("Makefile", format("check:\n\t-%s $(MODE) | cat\n\t@echo next test\n", STALLS));
    struct run *ended = START(ARGS("make", "MODE=beside-ticker"), .env = ARGS("MAKEFLAGS="));
    struct run *killed =
        RUN(ARGS("make", "MODE=full-pipe"), ARGS("--on-hang=kill"), .env = ARGS("MAKEFLAGS="));
    run_finish(ended);
    expect_status(ended, 23);
    expect_text(ended, "deadlock:\n  make (pid");
    expect(ended, !strstr(ended->out, "next test"), "make went on");
    expect_status(killed, 23);
    expect_counts(killed, .leaked = 2);
    expect(killed, strstr(killed->out, "next test"), "make did not go on");
}
END_TEST

START_TEST(neither_a_server_nor_a_filter_is_taken_for_a_watchdog)
{
    const char *script = format("perl -e 'sleep 600' & %s full-pipe; kill $!", STALLS);
    struct run *served = START(ARGS("sh", "-c", script), ARGS("--on-hang=kill"));
    script = format("sh -c 'echo $$ >group; exec timeout 600 %s full-pipe' | cat", STALLS);
    struct run *filtered = START(ARGS("sh", "-c", script));
    run_await(filtered, "(leaked)");
    /* timeout has left the run's process group. */
    ck_assert_int_eq(killpg((pid_t)strtol(read_file("group", NULL), NULL, 10), SIGKILL), 0);
    run_finish(served);
    expect_counts(served, .leaked = 2);
}
END_TEST

START_TEST(a_deadlock_beside_a_working_first_thread_is_told_and_left)
{
    struct run *killed = START(ARGS(STALLS, "beside-worker"), ARGS("--on-hang=kill"));
    struct run *run = START(ARGS(STALLS, "beside-worker"));
    run_await(run, "deadlock:");
    run_finish(killed);
    expect_text(killed, ENDED);
    write_file("stop", "");
    run_finish(run);
    expect_status(run, 23);
    expect_counts(run, .leaked = 2);
    expect_no_text(run, ENDED);
}
END_TEST

START_TEST(a_deadlocked_child_is_told_and_left_to_its_watchdog)
{
    struct run *runs[] = {START(ARGS(STALLS, "watched-by-thread")),
                          START(ARGS(STALLS, "watched-by-process"))};
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++)
        run_await(runs[i], "SUMMARY");
    write_file("stop", "");
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        struct run *run = run_finish(runs[i]);
        expect_status(run, 23);
        expect_text(run, "deadlock:");
        expect_no_text(run, ENDED);
        expect(run, strstr(run->out, "goes on"), "the parent did not go on");
    }
}
END_TEST

START_TEST(a_lock_that_no_thread_is_left_to_release_is_proven)
{
    struct run *contained = START(ARGS(BUILT("tests/platforms/as_in_docker"), SCOPECHECK,
                                       "--on-hang=kill", STALLS, "forked-with-lock"),
                                  .way = NATIVE);
    struct run *run = RUN(ARGS(STALLS, "forked-with-lock"), ARGS("--on-hang=kill"));
    run_finish(contained);
    expect_text(contained, "(leaked)");
    expect_status(run, 23);
    expect_counts(run, .leaked = 1);
    expect_text(run, "waits for its child stalls");
}
END_TEST

START_TEST(what_is_not_proven_is_told_and_fails_nothing)
{
    struct run *closed = START(ARGS(STALLS, "closed"), ARGS("--on-hang=kill"));
    struct run *idle = START(ARGS(STALLS, "idle-loop"));
    struct run *helped[] = {START(ARGS(FIXTURE("like_go")), ARGS("--on-hang=kill")),
                            START(ARGS(FIXTURE("like_go"), "alone"), ARGS("--on-hang=kill"))};
    struct run *run = START(ARGS(STALLS, "supervisor"));
    run_await(run, "a cycle of waits, which only a signal could break");
    ck_assert_int_eq(kill(run->pid, SIGTERM), 0);
    run_finish(run);
    expect_status(run, 0);
    expect_counts(run, 0);

    run_await(idle, "asleep until a signal comes");
    ck_assert_int_eq(kill(idle->pid, SIGTERM), 0);
    run_finish(idle);
    expect_status(idle, 0);
    expect_no_text(idle, "deadlock");

    run_await(closed, "waits on a descriptor that has been closed");
    ck_assert_int_eq(kill(closed->pid, SIGTERM), 0);
    run_finish(closed);
    expect_status(closed, -SIGTERM);
    expect_counts(closed, 0);

    for (size_t i = 0; i < G_N_ELEMENTS(helped); i++) {
        run_await(helped[i], "likely deadlock");
        ck_assert_int_eq(kill(helped[i]->pid, SIGTERM), 0);
        run_finish(helped[i]);
        expect_no_text(helped[i], "leaked)");
    }
}
END_TEST

/* Yama lets a user trace only descendants, and an orphan is none. */
static bool may_trace_strangers(void)
{
    g_autofree char *scope = NULL;
    return geteuid() == 0 ||
           !g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL) ||
           *scope == '0';
}

START_TEST(a_finding_is_withdrawn_when_its_thread_moves_on)
{
    struct run *run = START(ARGS(STALLS, "broken-by-kill"));
    run_await(run, "deadlock:");
    write_file("stop", "");
    run_await(run, "withdrawn: thread 1 was reported as leaked in write");
}
END_TEST

START_TEST(a_long_wait_is_told_with_what_holds_it_up)
{
    struct run *readers = START(ARGS(STALLS, "busy-reader"), ARGS("--on-hang=kill"));
    struct run *run = START(ARGS(STALLS, "busy-holder"), ARGS("--on-hang=kill"));
    struct run *daemon = NULL;
    if (may_trace_strangers()) {
        const char *script = "x=$( (while sleep 0.3; do :; done) & )";
        daemon = START(ARGS("sh", "-c", script), ARGS("--on-hang=kill"));
        run_await(daemon, "left running by a process that has ended");
    }
    run_await(run, "thread 1 waits for mutex journal_lock, held by thread 2");
    run_await(readers, "waiting for one lock: thread 3 and thread 4");

    /* A fatal signal's report begins with the chain too. */
    ck_assert_int_eq(kill(run->pid, SIGTERM), 0);
    run_finish(run);
    expect_status(run, -SIGTERM);
    expect_counts(run, 0);
    json_t *process = json_array_get(json_object_get(run->json, "processes"), 0);
    json_t *chain = json_array_get(json_object_get(process, "chains"), 0);
    json_t *links = json_object_get(chain, "links");
    expect(run, g_str_equal(text_of(chain, "verdict"), "unproven") && json_array_size(links) == 2,
           "the chain is wrong");
    expect(run, json_object_get(json_array_get(links, 0), "waited"), "it does not say how long");
    expect(daemon, !daemon || !run_has_ended(daemon), "it was ended");
}
END_TEST

START_TEST(a_chain_says_that_a_process_is_stopped)
{
    const char *const *argv = ARGS("sh", "-c", "sh -c 'kill -STOP $$'; :");
    struct run *run = RUN(argv, ARGS("--timeout=1.5"));
    WHILE (run, !strstr(run->err, "is stopped, until it gets SIGCONT"))
        run = RUN(argv, ARGS("--timeout=5"));
    expect_status(run, 124);
}
END_TEST

START_TEST(a_timed_wait_that_nothing_else_refers_to_is_explained)
{
    struct run *run = START(ARGS(STALLS, "timed-loop"));
    run_await(run, "ready");
    ck_assert_int_eq(kill(run->pid, SIGTERM), 0);
    run_finish(run);
    expect_counts(run, 0);
    expect_text(run, "nothing else that can run refers to what it waits on");

    struct run *target = target_start(ARGS(STALLS, "timed-loop"));
    struct run *check = CHECK(target->pid);
    WHILE (check, !strstr(check->err, "nothing else that can run was seen to refer"))
        check = CHECK(target->pid);
    expect_status(check, 0);
}
END_TEST

START_TEST(attaching_proves_a_hang_across_processes_and_draws_it)
{
    struct run *target = START(ARGS(STALLS, "full-pipe"), .way = NATIVE);
    struct run *run = CHECK(target->pid, "--html=page.html");
    WHILE (run, run->status != 23)
        run = CHECK(target->pid, "--html=page.html");
    /* The parent may die of an alarm from before its exec, which would wake the child. */
    expect_counts(run, .leaked = 1);
    expect_text(run, "may have an alarm set");
    expect(run, g_str_has_prefix(run->err, "deadlock:"), "it does not begin with the story");
    expect_text(run, fatal[0].story);
    expect(run, !run_has_ended(target), "it was ended");
    g_autofree char *page = read_file("page.html", NULL);
    expect(run, strstr(page, "class=process") && strstr(page, "full pipe (fd 4)</text>"),
           "the drawing lacks the processes or the pipe");
}
END_TEST

static const struct {
    const char *name, *program;
} indirect_alarms[] = {{"by number", FIXTURE("alarm_by_number")},
                       {"by name", FIXTURE("alarm_by_name")}};

START_TEST(attaching_allows_for_an_alarm_that_was_set_indirectly)
{
    struct run *target = START(ARGS(indirect_alarms[_i].program), .way = NATIVE);
    struct run *run = CHECK(target->pid);
    WHILE (run, !strstr(run->err, "whose only reader is its parent"))
        run = CHECK(target->pid);
    expect_no_text(run, "leaked)");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    tcase_add_test(tests, a_run_that_can_never_finish_is_explained_and_ended);
    tcase_add_test(tests, a_healthy_program_is_silent_even_with_kill);
    tcase_add_test(tests, no_pipe_is_proven_full_for_ever_while_a_connection_awaits_acceptance);
    tcase_add_test(tests, a_hung_test_ends_make_or_with_kill_only_itself);
    tcase_add_test(tests, neither_a_server_nor_a_filter_is_taken_for_a_watchdog);
    tcase_add_test(tests, a_deadlock_beside_a_working_first_thread_is_told_and_left);
    tcase_add_test(tests, a_deadlocked_child_is_told_and_left_to_its_watchdog);
    tcase_add_test(tests, a_lock_that_no_thread_is_left_to_release_is_proven);
    tcase_add_test(tests, what_is_not_proven_is_told_and_fails_nothing);
    tcase_add_test(tests, a_long_wait_is_told_with_what_holds_it_up);
    tcase_add_test(tests, a_chain_says_that_a_process_is_stopped);
    tcase_add_test(tests, a_timed_wait_that_nothing_else_refers_to_is_explained);
    if (!may_trace_strangers()) {
        add_skipped(tests, "orphans, and --pid on a tree", "root, or Yama's ptrace_scope at 0");
        return;
    }
    tcase_add_test(tests, a_finding_is_withdrawn_when_its_thread_moves_on);
    tcase_add_test(tests, attaching_proves_a_hang_across_processes_and_draws_it);
    ADD_ROWS(tests, attaching_allows_for_an_alarm_that_was_set_indirectly, indirect_alarms);
}
