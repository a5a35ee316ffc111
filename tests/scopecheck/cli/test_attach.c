/* --pid and --core: what they can reach, and what they refuse. */
#include "support/running.h"
#include "test_cpu.h"

#include <sys/ptrace.h>
#include <unistd.h>

#define UNSHARE "unshare --user --map-root-user --mount"
#define UNSHARE_PIDS UNSHARE " --pid --fork --mount-proc"

static void expect_named_deadlock(const struct run *run)
{
    expect_counts(run, .leaked = 2);
    expect_status(run, 23);
    expect_text(run, "lock_both");
    expect_text(run, "stuck.h:");
    expect_text(run, "accounts_lock");
}

START_TEST(a_deleted_program_keeps_its_names)
{
    const char *program = share_with_nobody(FIXTURE("services"));
    struct run *target = START(ARGS(program, "deadlock"), .way = NATIVE, .unprivileged = true);
    run_await(target, "ready");
    ck_assert_int_eq(unlink(program), 0);
    write_file(program, "an upgrade");
    expect_named_deadlock(
        RUN(NULL, .options = ARGS(format("--pid=%d", target->pid)), .unprivileged = true));
}
END_TEST

START_TEST(a_program_in_another_mount_namespace_keeps_its_names)
{
    const char *outer = "mkdir own && exec " UNSHARE " sh -c \"$0\" \"$1\"";
    const char *inner = "mount -t tmpfs none own && cp \"$0\" own/ && exec own/services deadlock";
    struct run *target = target_start(ARGS("sh", "-c", outer, inner, FIXTURE("services")));
    ck_assert(!g_file_test("own/services", G_FILE_TEST_EXISTS));
    expect_named_deadlock(CHECK(target->pid));
}
END_TEST

START_TEST(the_first_thread_may_have_ended)
{
    expect_named_deadlock(CHECK(target_start(SERVICE("without-first-thread"))->pid));
}
END_TEST

START_TEST(any_thread_names_its_process)
{
    struct run *target = target_start(SERVICE("deadlock"));
    json_t *threads =
        json_object_get(finding_with(CHECK(target->pid), "verdict", "leaked"), "threads");
    struct run *check =
        CHECK((int)json_integer_value(json_object_get(json_array_get(threads, 0), "tid")));
    expect_named_deadlock(check);
    expect_text(check, format("pid %d", target->pid));
}
END_TEST

START_TEST(an_owner_that_started_during_the_check_is_not_dead)
{
    struct run *target = target_start(SERVICE("newcomers"));
    struct run *watch = CHECK(target->pid, "--every=0.001", "--timeout=3");
    expect_counts(watch, 0);
    target_finish(target);
}
END_TEST

START_TEST(a_dead_owner_is_proven_beside_a_thread_that_is_left_alone)
{
    struct run *check = CHECK(target_start(SERVICE("dead-owner"))->pid);
    expect_counts(check, .leaked = 1);
}
END_TEST

START_TEST(a_dump_with_the_first_ledger_is_read)
{
    struct run *target =
        target_start_dumpable(ARGS("env", format("LD_PRELOAD=%s", FIXTURE("ledger_v1.so")),
                                   FIXTURE("services"), "old-ledger"));
    struct run *dump = check_dump(target, target->pid, _i);
    expect_text(dump, "thread 42 [pause]");
    expect_text(dump, "created by old_ledger in thread 7");
}
END_TEST

START_TEST(no_such_process)
{
    expect_refusal(CHECK(G_MAXINT), "no such process: 2147483647");
}
END_TEST

START_TEST(a_zombie_has_exited)
{
    struct run *target = START(ARGS("true"), .way = NATIVE);
    WHILE (target, !run_has_ended(target))
        continue;
    expect_refusal(CHECK(target->pid), "has exited");
    expect_refusal(CHECK(target->pid, "--every=1"), "has exited");
}
END_TEST

START_TEST(scopecheck_itself)
{
    expect_refusal(RUN(ARGS("sh", "-c", "exec \"$0\" --pid=$$", SCOPECHECK), .way = NATIVE),
                   "scopecheck itself");
}
END_TEST

START_TEST(another_users_process_is_not_permitted)
{
    struct run *target = target_start(SERVICE("quiet"));
    struct run *check =
        RUN(NULL, .options = ARGS(format("--pid=%d", target->pid)), .unprivileged = true);
    expect_refusal(check, "not permitted");
    expect_text(check, "ptrace_scope");
    expect_text(check, "SYS_PTRACE");
    target_finish(target);
}
END_TEST

START_TEST(already_traced)
{
    struct run *target = target_start(SERVICE("quiet"));
    ck_assert_int_eq(ptrace(PTRACE_SEIZE, target->pid, NULL, NULL), 0);
    expect_refusal(CHECK(target->pid), format("already traced by process %d", getpid()));
    target_finish(target);
}
END_TEST

/* The check may win the race, and must then find only the one true leak. */
START_TEST(death_midway_proves_nothing)
{
    struct run *check = NULL;
    WHILE (check, !check || summary_count(check, "leaked") == 1)
        check = CHECK(target_start(SERVICE("killed-midway"))->pid);
    expect_refusal(check, "exited");
}
END_TEST

START_TEST(a_bad_core_is_one_line)
{
    expect_refusal(RUN(NULL, .options = ARGS("--core=absent")), "absent: No such file");
    expect_refusal(RUN(NULL, .options = ARGS("--core=/bin/sh")), "not a core dump");
}
END_TEST

static const struct {
    const char *name;
    bool core;
} misplaced[] = {
    {"--timeout=1", false},     {"--on-hang=kill", false}, {"--timeout=1", true},
    {"--on-hang=report", true}, {"--every=1", true},
};

START_TEST(an_option_that_cannot_be_honoured)
{
    const char *option = misplaced[_i].name;
    const char *target = misplaced[_i].core
                             ? "--core=core"
                             : format("--pid=%d", target_start(SERVICE("quiet"))->pid);
    expect_refusal(RUN(NULL, .options = ARGS(target, option)),
                   format("%.*s needs", (int)strcspn(option, "="), option));
}
END_TEST

START_TEST(bare_preload_cannot_watch)
{
    struct run *run = RUN(ARGS("true"), .way = PRELOAD, .options = ARGS("--every=1"));
    expect_refusal(run, "--every needs");
}
END_TEST

/* Each cat holds both ends of its pipe, as the users of make's job slots do. */
START_TEST(a_pipe_from_outside_the_pid_namespace_may_have_other_writers)
{
    write_file("inside", "exec 3<>/proc/self/fd/0; cat <&3 & outer=$!; exec 3<&- </dev/null\n"
                         "sleep 0.1; : | sh -c 'exec cat <>/proc/self/fd/0' & inner=$!\n"
                         "until $1 --pid=$inner; [ $? = 23 ]; do sleep 0.1; done\n"
                         "$1 --pid=$outer; echo outer $?; : >checked\n");
    const char *script = format("until [ -e checked ]; do sleep 0.1; done | %s sh inside %s",
                                UNSHARE_PIDS, SCOPECHECK);
    struct run *run = RUN(ARGS("sh", "-c", script), .way = NATIVE);
    expect_text(run, "whose only writer is its own process");
    expect_output(run, "outer 0\n");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    tcase_add_test(tests, a_deleted_program_keeps_its_names);
    add_unless(tests, a_program_in_another_mount_namespace_keeps_its_names, 0,
               command_works(UNSHARE " true") ? NULL : "user namespaces");
    add_unless(tests, a_pipe_from_outside_the_pid_namespace_may_have_other_writers, 0,
               command_works(UNSHARE_PIDS " true") ? NULL : "PID namespaces");
    tcase_add_test(tests, the_first_thread_may_have_ended);
    tcase_add_test(tests, any_thread_names_its_process);
    for (int dumper = KERNEL; dumper <= GCORE; dumper++)
        if (TEST_CPU_HAD_FIRST_SHIM)
            add_unless(tests, a_dump_with_the_first_ledger_is_read, dumper, dumper_needs(dumper));
    tcase_add_test(tests, an_owner_that_started_during_the_check_is_not_dead);
    tcase_add_test(tests, a_dead_owner_is_proven_beside_a_thread_that_is_left_alone);
    tcase_add_test(tests, no_such_process);
    tcase_add_test(tests, a_zombie_has_exited);
    tcase_add_test(tests, scopecheck_itself);
    add_unless(tests, another_users_process_is_not_permitted, 0, geteuid() ? "root" : NULL);
    tcase_add_test(tests, already_traced);
    tcase_add_test(tests, death_midway_proves_nothing);
    tcase_add_test(tests, a_bad_core_is_one_line);
    ADD_ROWS(tests, an_option_that_cannot_be_honoured, misplaced);
    tcase_add_test(tests, bare_preload_cannot_watch);
}
