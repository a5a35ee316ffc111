/* Whatever befalls the launcher, a check that did not happen is no pass. */
#include "support/running.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define JOB(mode) FIXTURE("jobs"), mode
#define LEAKY FIXTURE("services"), "deadlock"

static pid_t await_program(struct run *run)
{
    run_await(run, "ready\n");
    g_autofree char *out = read_file(format("%s/stdout", run->folder), NULL);
    return (pid_t)strtol(out + strlen("pid "), NULL, 10);
}

static const int signals[] = {SIGHUP,  SIGINT, SIGQUIT, SIGABRT, SIGUSR1, SIGTERM,
                              SIGTSTP, SIGPWR, SIGBUS,  SIGSEGV, SIGCONT, 40};

START_TEST(a_signal_is_forwarded_with_its_value)
{
    struct run *run = START(ARGS(JOB("receiver")));
    run_await(run, "ready\n");
    sigqueue(run->pid, signals[_i], (union sigval){77});
    run_finish(run);
    expect_output(run, format("ready\nsignal %d, value 77\n", signals[_i]));
    expect_clean(run);
}
END_TEST

/* _i says which of the two is continued. */
START_TEST(the_two_stop_and_continue_together)
{
    struct run *run = START(ARGS(JOB("leak-when-done")));
    pid_t program = await_program(run);
    kill(run->pid, SIGTSTP);
    WHILE (run, !is_wholly_stopped(program) || !is_wholly_stopped(run->pid))
        continue;
    kill(_i ? program : run->pid, SIGCONT);
    write_file("done", "");
    run_finish(run);
    expect_counts(run, .outlived = 1);
}
END_TEST

/* The second is meant for some other process. */
START_TEST(what_a_service_manager_addresses_to_the_launcher_is_the_programs)
{
    const char *manager = "LISTEN_PID=$$ LISTEN_PIDFDID=1 WATCHDOG_PID=${$}0 exec \"$@\"";
    const char *service = "echo $((LISTEN_PID - $$)) $((WATCHDOG_PID - ${PPID}0)) $LISTEN_PIDFDID";
    struct run *run =
        RUN(ARGS("sh", "-c", manager, "sh", SCOPECHECK, "sh", "-c", service), .way = NATIVE);
    expect_output(run, "0 0\n");
}
END_TEST

START_TEST(timeout_ends_a_stopped_program)
{
    struct run *run = RUN(ARGS("sh", "-c", "kill -STOP $$"), .options = ARGS("--timeout=0.2"));
    expect_status(run, 124);
}
END_TEST

START_TEST(a_daemon_outlives_the_launcher)
{
    struct run *run = RUN(ARGS(JOB("daemon")));
    expect_status(run, 0);
    expect_text(run, "was not checked: it was still running");
    write_file("done", "");
    WHILE (run, !strstr(read_file(format("%s/stdout", run->folder), NULL), "is leaving"))
        continue;
}
END_TEST

START_TEST(two_thousand_processes)
{
    struct run *run = RUN(ARGS(JOB("many-children")));
    expect_counts(run, .outlived = 20);
    expect_no_text(run, "not checked");
}
END_TEST

START_TEST(a_caller_without_the_secret_is_ignored)
{
    struct run *run = RUN(ARGS(JOB("wrong-secret")));
    expect_clean(run);
}
END_TEST

/* The kill may land in the middle of the check at exit. */
START_TEST(no_program_is_left_stopped_by_a_killed_launcher)
{
    enum { KILLS = 40 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    prctl(PR_SET_CHILD_SUBREAPER, 1L);
    for (int i = 0; i < KILLS; i++) {
        unlink("done");
        struct run *run = START(ARGS(JOB("leak-when-done")));
        pid_t program = await_program(run);
        write_file("done", "");
        g_usleep(g_rand_int_range(random, 0, 10000));
        kill(run->pid, SIGKILL);
        WHILE (run, !run_has_ended(run))
            continue;
        int status = 0;
        WHILE (run, waitpid(program, &status, WNOHANG) == 0)
            continue;
        expect(run, status == 0 || status == SIGKILL, "the program's status is %#x", status);
    }
}
END_TEST

START_TEST(inside_another_scopecheck)
{
    write_file("done", "");
    struct run *run = RUN(ARGS(SCOPECHECK, LEAKY), .way = _i);
    expect_status(run, 23);
    expect_text(run, "SUMMARY: scopecheck: 2 leaked");
    expect_no_text(run, "not checked");
    run = RUN(ARGS(SCOPECHECK, FIXTURE("services"), "churn"), .way = _i);
    expect_status(run, 0);
    expect_silence(run);
}
END_TEST

#define GDB                                                                                      \
    "gdb", "-nx", "-batch", "-return-child-result", "-iex", "set debuginfod enabled off", "-ex", \
        "run", "--args"
#define STRACE "strace", "-f", "-o", "/dev/null"

static const struct {
    const char *name, *needs;
    const char *const *argv;
    int status;
    const char *text;
} troubles[] = {
    {"under gdb", "gdb", ARGS(GDB, SCOPECHECK, LEAKY), 23, "2 leaked"},
    {"around gdb", "gdb", ARGS(SCOPECHECK, GDB, LEAKY), 23, "a debugger is attached"},
    {"under strace", "strace", ARGS(STRACE, SCOPECHECK, LEAKY), 23, "a debugger is attached"},
    {"around strace", "strace", ARGS(SCOPECHECK, STRACE, LEAKY), 23, "a debugger is attached"},
    {"ptrace denied", "sh", ARGS(FIXTURE("without_ptrace"), SCOPECHECK, LEAKY), 23,
     "ptrace is not permitted"},
    {"full disk, findings", "sh", ARGS(SCOPECHECK, "--json=/dev/full", LEAKY), 23, "No space left"},
    {"full disk, clean", "sh", ARGS(SCOPECHECK, "--json=/dev/full", "true"), 125, "No space left"},
    {"full stderr", "sh", ARGS("sh", "-c", "exec \"$@\" 2>/dev/full", "sh", SCOPECHECK, LEAKY), 23,
     ""},
    {"closed streams", "sh", ARGS("sh", "-c", "exec \"$@\" <&- 2>&-", "sh", SCOPECHECK, LEAKY), 23,
     ""},
    {"file size limit", "sh",
     ARGS("sh", "-c",
          "ulimit -f 0; \"$0\" --json=out true; s=$?; ! ls -A | grep -qv done && exit $s",
          SCOPECHECK),
     125, ""},
};

START_TEST(trouble)
{
    write_file("done", "");
    struct run *run = RUN(troubles[_i].argv, .way = NATIVE);
    expect_status(run, troubles[_i].status);
    expect_text(run, troubles[_i].text);
}
END_TEST

START_TEST(a_record_lock_from_before_exec_is_the_programs)
{
    struct run *run =
        RUN(ARGS(FIXTURE("lock_heir"), SCOPECHECK, FIXTURE("lock_heir")), .way = NATIVE);
    expect_output(run, "held\nours\nfree\n");
    expect_status(run, 0);
}
END_TEST

START_TEST(the_first_process_of_a_pid_namespace_can_exit)
{
    expect_status(RUN(ARGS("unshare", "-Urp", SCOPECHECK, "sh", "-c", "exit 7"), .way = NATIVE), 7);
}
END_TEST

#define UNTIL_SIGNALLED "; while :; do sleep 0.01; done"

static const struct {
    const char *name, *script;
} entry_points[] = {
    {"an orphan is reaped", "orphan=$(sh -c 'sleep 0.05 & echo $!'); "
                            "while kill -0 $orphan; do sleep 0.01; done; exit 7"},
    {"an orphan is the program's", "orphan=$(sh -c 'sleep 1000 >&- & echo $!'); "
                                   "grep -qx \"PPid:.$$\" /proc/$orphan/status && exit 7"},
    {"a descendant signals process 1", "trap 'exit 7' USR1; (kill -USR1 1)" UNTIL_SIGNALLED},
    {"the program signals process 1", "trap 'exit 7' USR1; kill -USR1 1" UNTIL_SIGNALLED},
    /* The signal shows that the launcher is past its start, where it closes descriptors. */
    {"process 1 has the standard streams",
     "trap '[ /proc/1/fd/0 -ef /dev/stdin -a /proc/1/fd/1 -ef /dev/stdout ] && exit 7; exit 1' "
     "USR1; kill -USR1 1" UNTIL_SIGNALLED},
};

START_TEST(as_the_first_process_of_a_container)
{
    struct run *run = RUN(ARGS("unshare", "-Urpf", "--mount-proc", "--kill-child", SCOPECHECK,
                               "bash", "-c", entry_points[_i].script),
                          .way = NATIVE);
    expect_status(run, 7);
}
END_TEST

START_TEST(process_1_can_be_signalled_after_a_change_of_user)
{
    const char *script =
        "trap 'exit 7' USR1; (kill -KILL 1 && kill -USR1 1) || exit" UNTIL_SIGNALLED;
    struct run *run = RUN(ARGS("unshare", "-pf", "--mount-proc", "--kill-child", SCOPECHECK,
                               "setpriv", "--reuid=65534", "bash", "-c", script),
                          .way = NATIVE);
    expect_status(run, 7);
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    tcase_add_loop_test(tests, a_signal_is_forwarded_with_its_value, 0, G_N_ELEMENTS(signals));
    tcase_add_loop_test(tests, the_two_stop_and_continue_together, 0, 2);
    tcase_add_test(tests, what_a_service_manager_addresses_to_the_launcher_is_the_programs);
    tcase_add_test(tests, a_record_lock_from_before_exec_is_the_programs);
    if (command_works("unshare -Urpf --mount-proc true")) {
        tcase_add_test(tests, the_first_process_of_a_pid_namespace_can_exit);
        ADD_ROWS(tests, as_the_first_process_of_a_container, entry_points);
    } else {
        add_skipped(tests, "pid_namespaces", "user namespaces");
    }
    g_autofree char *other_user_loads_shim =
        g_strdup_printf("unshare -pf --mount-proc setpriv --reuid=65534 test -r '%s'", SHIM);
    if (command_works(other_user_loads_shim))
        tcase_add_test(tests, process_1_can_be_signalled_after_a_change_of_user);
    else
        add_skipped(tests, "change_of_user", "root, and a build that others can read");
    tcase_add_test(tests, timeout_ends_a_stopped_program);
    tcase_add_test(tests, a_daemon_outlives_the_launcher);
    tcase_add_test(tests, two_thousand_processes);
    tcase_add_test(tests, a_caller_without_the_secret_is_ignored);
    tcase_add_test(tests, no_program_is_left_stopped_by_a_killed_launcher);
    add_both_ways(tests, inside_another_scopecheck, 0, "");
    for (int i = 0; i < (int)G_N_ELEMENTS(troubles); i++) {
        if (is_installed(troubles[i].needs))
            add_row(tests, trouble, i, "%s", troubles[i].name);
        else
            add_skipped(tests, troubles[i].name, troubles[i].needs);
    }
}
