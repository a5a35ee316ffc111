/* Each signal arrives once, as it would without the launcher. */
#include "support/running.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define RELAYED FIXTURE("relayed")

/* The launcher takes signals in order, so a duplicate would come before this last one. */
static void expect_received(struct run *run, pid_t program, const char *names)
{
    run_await(run, names);
    sigqueue(run->pid, SIGRTMAX, (union sigval){0});
    run_finish(run);
    expect_output(run, format("ready %d\n%s", program, names));
    expect_clean(run);
}

/* The launcher and its witness. That is stopped first and continued last, or it would pass the stop
 * on. */
static void signal_bystanders(struct run *run, pid_t program, int number)
{
    const char *children = read_file(format("/proc/%d/task/%d/children", run->pid, run->pid), NULL);
    pid_t witness = (pid_t)strtol(children + strlen(format("%d ", program)), NULL, 10);
    ck_assert_int_gt(witness, 0);
    kill(number == SIGSTOP ? witness : run->pid, number);
    kill(number == SIGSTOP ? run->pid : witness, number);
}

static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

START_TEST(a_signal_to_the_group_arrives_once)
{
    const char *name = format("%s\n", sigabbrev_np(endings[_i]));
    struct run *run = START(ARGS(RELAYED, "count"));
    pid_t program = run_await_pid(run);
    /* Else the program could take the two for one. */
    signal_bystanders(run, program, SIGSTOP);
    kill(-run->pid, endings[_i]);
    run_await(run, name);
    signal_bystanders(run, program, SIGCONT);
    sigqueue(run->pid, SIGRTMAX, (union sigval){0});
    run_finish(run);
    /* The signal that continued the launcher may be passed on. */
    const char *continued = strstr(run->out, "CONT\n") ? "CONT\n" : "";
    expect_output(run, format("ready %d\n%s%s", program, name, continued));
    expect_clean(run);
}
END_TEST

/* Or an early signal to the group would be passed on, and arrive twice. */
START_TEST(the_witness_is_there_before_the_program_runs)
{
    enum { TRIES = 20 };
    for (int i = 0; i < TRIES; i++)
        expect_output(RUN(ARGS(RELAYED, "count-siblings")), "2");
}
END_TEST

START_TEST(a_signal_to_the_group_does_not_hide_a_later_one)
{
    struct run *run = START(ARGS(RELAYED, "count"));
    pid_t program = run_await_pid(run);
    kill(-run->pid, SIGTERM);
    kill(run->pid, SIGWINCH);
    run_await(run, "WINCH\n");
    kill(run->pid, SIGTERM);
    expect_received(run, program, "TERM\nWINCH\nTERM\n");
}
END_TEST

START_TEST(a_sigchld_that_is_sent_is_passed_on)
{
    struct run *run = START(ARGS(RELAYED, "count"));
    pid_t program = run_await_pid(run);
    kill(run->pid, SIGCHLD);
    expect_received(run, program, "CHLD\n");
}
END_TEST

START_TEST(a_program_that_leaves_the_group_still_gets_its_signals)
{
    struct run *run = START(ARGS(RELAYED, "count-in-own-group"));
    pid_t program = run_await_pid(run);
    kill(-run->pid, SIGTERM);
    expect_received(run, program, "TERM\n");
}
END_TEST

static const struct {
    const char *name, *script;
} group_kills[] = {
    {"by the leader", "trap 'echo ended' TERM; kill -- -$$"},
    {"by a subshell", "trap 'echo ended' TERM; (trap '' TERM; kill -- -$$)"},
};

START_TEST(a_program_knows_its_group_by_its_own_id)
{
    struct run *run = RUN(ARGS("bash", "-c", format("%s; true", group_kills[_i].script)));
    expect_output(run, "ended\n");
    expect_clean(run);
}
END_TEST

/* The shell leads the first group, so the launcher leads none at first. */
START_TEST(a_caller_knows_the_programs_group_by_the_launchers_id)
{
    const char *script = "\"$@\" & echo $! >launcher; wait $!";
    struct run *run = START(
        ARGS("sh", "-c", script, "sh", SCOPECHECK, RELAYED, "count-in-own-group"), .way = NATIVE);
    run_await_pid(run);
    WHILE (run, access("launcher", F_OK) != 0 || !strchr(read_file("launcher", NULL), '\n'))
        continue;
    pid_t launcher = (pid_t)strtol(read_file("launcher", NULL), NULL, 10);
    ck_assert_int_eq(kill(-launcher, SIGTERM), 0);
    run_await(run, "TERM\n");
    sigqueue(launcher, SIGRTMAX, (union sigval){0});
    run_finish(run);
    expect_status(run, 0);
}
END_TEST

static const struct {
    const char *name;
} orphans[] = {{"await-parents-death"}, {"poll-for-parents-death"}};

START_TEST(a_program_hears_of_the_death_of_the_launchers_parent)
{
    struct run *run =
        START(ARGS("sh", "-c", "\"$@\" & wait", "sh", SCOPECHECK, RELAYED, orphans[_i].name),
              .way = NATIVE);
    prctl(PR_SET_CHILD_SUBREAPER, 1L);
    run_await_pid(run);
    kill(run->pid, SIGKILL);
    ck_assert_int_eq(waitpid(run->pid, NULL, 0), run->pid);
    int status = 0;
    ck_assert_int_gt(waitpid(-run->pid, &status, 0), 0); /* the launcher, which we have adopted */
    ck_assert_int_eq(status, SIGUSR1);
}
END_TEST

START_TEST(a_signal_for_the_parent_passes_the_launcher)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR1);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    struct run *run = START(ARGS(RELAYED, "tell-parent"));
    ck_assert_int_eq(sigwaitinfo(&awaited, NULL), SIGUSR1);
    kill(run->pid, SIGTERM);
    run_finish(run);
    expect_status(run, -SIGTERM);
}
END_TEST

/* _i says whether it is the launcher's whole group, which the program has left. */
START_TEST(killing_the_launcher_kills_the_program)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1L);
    struct run *run = START(ARGS(RELAYED, _i ? "count-in-own-group" : "count"));
    pid_t program = run_await_pid(run);
    kill(run->pid, SIGWINCH); /* which shows that the launcher is under way */
    run_await(run, "WINCH\n");
    kill(_i ? -run->pid : run->pid, SIGKILL);
    int status = 0;
    WHILE (run, waitpid(program, &status, WNOHANG) <= 0)
        continue;
    ck_assert_int_eq(status, SIGKILL);
}
END_TEST

/* _i is the same. */
START_TEST(stopping_the_launcher_stops_the_program)
{
    struct run *run = START(ARGS(RELAYED, _i ? "count-in-own-group" : "count"));
    const char *status = format("/proc/%d/status", run_await_pid(run));
    kill(_i ? -run->pid : run->pid, SIGSTOP);
    WHILE (run, !strstr(read_file(status, NULL), "State:\tT"))
        continue;
    kill(_i ? -run->pid : run->pid, SIGCONT);
    run_await(run, "CONT\n");
    sigqueue(run->pid, SIGRTMAX, (union sigval){0});
    run_finish(run);
    expect_clean(run);
}
END_TEST

START_TEST(a_program_is_continued_once_whether_stopped_or_not)
{
    struct run *run = START(ARGS(RELAYED, "count"));
    pid_t program = run_await_pid(run);
    kill(run->pid, SIGSTOP);
    WHILE (run, !is_wholly_stopped(program))
        continue;
    kill(run->pid, SIGCONT);
    run_await(run, "CONT\n");
    kill(run->pid, SIGWINCH);
    run_await(run, "WINCH\n");
    kill(run->pid, SIGCONT);
    run_await(run, "WINCH\nCONT\n");
    sigqueue(run->pid, SIGRTMAX, (union sigval){0});
    run_finish(run);
    /* The stop may also cut its wait short, for which it prints a line. */
    g_auto(GStrv) parts = g_strsplit(run->out, "CONT\n", -1);
    ck_assert_int_eq(g_strv_length(parts) - 1, 2);
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    tcase_add_loop_test(tests, a_signal_to_the_group_arrives_once, 0, G_N_ELEMENTS(endings));
    tcase_add_test(tests, the_witness_is_there_before_the_program_runs);
    tcase_add_test(tests, a_signal_to_the_group_does_not_hide_a_later_one);
    tcase_add_test(tests, a_sigchld_that_is_sent_is_passed_on);
    tcase_add_test(tests, a_program_that_leaves_the_group_still_gets_its_signals);
    tcase_add_test(tests, a_signal_for_the_parent_passes_the_launcher);
    tcase_add_loop_test(tests, killing_the_launcher_kills_the_program, 0, 2);
    tcase_add_loop_test(tests, stopping_the_launcher_stops_the_program, 0, 2);
    tcase_add_test(tests, a_program_is_continued_once_whether_stopped_or_not);
    ADD_ROWS(tests, a_program_knows_its_group_by_its_own_id, group_kills);
    tcase_add_test(tests, a_caller_knows_the_programs_group_by_the_launchers_id);
    ADD_ROWS(tests, a_program_hears_of_the_death_of_the_launchers_parent, orphans);
}
