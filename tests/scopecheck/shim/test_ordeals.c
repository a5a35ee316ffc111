/* The shim never causes a crash, a hang or a false pass, however awkward the program. */
#include "support/findings.h"
#include "support/running.h"

#include <signal.h>

#define ORDEALS FIXTURE("ordeals")
#define SANDBOXES FIXTURE("sandboxes")

static const struct {
    const char *name, *program, *mode;
} ordeals[] = {
    {"a fork storm", ORDEALS, "fork-storm"},
    {"_Fork", ORDEALS, "unseen-fork"},
    {"_Fork before a join", ORDEALS, "unseen-fork-before-join"},
    {"exit in a vfork child", ORDEALS, "exit-in-vfork-child"},
    {"cancellation", ORDEALS, "cancellation"},
    {"closing descriptors", ORDEALS, "closing"},
    {"a handle that its thread frees", ORDEALS, "handle-freed-by-thread"},
    {"the smallest stack", ORDEALS, "minimum-stack"},
    {"a coroutine", ORDEALS, "coroutine"},
    {"a coroutine inside a frame", ORDEALS, "coroutine-in-frame"},
    {"a coroutine below a stack with much TLS", FIXTURE("ordeals-WIDE_TLS"),
     "coroutine-below-stack"},
    {"sigset and sysv_signal", ORDEALS, "old-signal-functions"},
    {"a handler that calls the one before it", ORDEALS, "chain-past-wrappers"},
    {"no address space left", SANDBOXES, "no-address-space"},
    {"no descriptors left", SANDBOXES, "no-descriptors"},
    {"dropped privileges", SANDBOXES, "drop-privileges"},
    {"seccomp", SANDBOXES, "seccomp"},
    {"a network namespace", SANDBOXES, "new-network"},
    {"chroot", SANDBOXES, "new-root"},
    {"a subreaper", SANDBOXES, "subreaper"},
    {"a PID namespace", SANDBOXES, "confined-init"},
    {"exit through syscall()", ORDEALS, "exit-through-syscall"},
    {"ASan", FIXTURE("ordeals.address"), "plain"},
    {"TSan", FIXTURE("ordeals.thread"), "plain"},
};

START_TEST(it_passes_when_clean)
{
    struct run *run =
        RUN(ARGS(ordeals[ROW(_i)].program, ordeals[ROW(_i)].mode), .way = WAY(_i), .no_json = true);
    expect_status(run, 0);
    expect_silence(run);
    expect_output(run, "survived");
}
END_TEST

START_TEST(its_leak_is_found)
{
    struct run *run = RUN(ARGS(ordeals[ROW(_i)].program, ordeals[ROW(_i)].mode, "leak"),
                          .way = WAY(_i), .no_json = true);
    expect_output(run, "survived");
    /* A preloaded program that has become nobody may be unable to reach a private build tree. */
    bool shut_out = WAY(_i) == PRELOAD && strstr(run->err, "could not be started") &&
                    g_str_equal(ordeals[ROW(_i)].mode, "drop-privileges");
    expect_status(run, shut_out ? 125 : 23);
    expect_text(run, shut_out ? "not checked" : "created by start");
    expect_text(run, shut_out ? "not checked" : "0 leaked, 0 unjoined, 1 outlived");
    const char *routine = strstr(run->err, "\nidle()");
    expect(run, !routine || !strstr(routine + 1, "\nidle()"), "the routine is shown twice");
}
END_TEST

static const struct {
    const char *name;
} unseen[] = {{"unjoined-past-wrappers"}, {"exec-after-unjoined"}};

START_TEST(a_thread_that_no_wrapper_saw_must_be_joined_too)
{
    struct run *run = START(ARGS(ORDEALS, unseen[ROW(_i)].name), .way = WAY(_i), .no_json = true);
    /* Without the launcher, the report on an exec may come after the new program has ended. */
    WHILE (run, WAY(_i) == PRELOAD &&
                    !strstr(read_file(format("%s/stderr", run->folder), NULL), "SUMMARY"))
        continue;
    run_finish(run);
    expect_text(run, "0 leaked, 1 unjoined, 0 outlived");
    bool keeps_status = WAY(_i) == PRELOAD && strstr(unseen[ROW(_i)].name, "exec");
    expect_status(run, keeps_status ? 0 : 23);
}
END_TEST

/* The JSON report gives the preloaded shim a reason to check even a clean exit. */
START_TEST(a_race_keeps_the_status_that_tsan_gives_it)
{
    struct run *run = RUN(ARGS(FIXTURE("racy.thread")), .way = WAY(_i));
    expect_text(run, "data race");
    expect_status(run, 66);
}
END_TEST

#ifdef __OPTIMIZE__
START_TEST(tsan_sees_who_called_a_wrapped_function)
{
    struct run *run = RUN(ARGS(FIXTURE("racy.thread"), "read"));
    expect_text(run, "#1 write_shared");
}
END_TEST
#endif

START_TEST(threads_that_exit_at_once_give_one_report)
{
    struct run *run = RUN(ARGS(ORDEALS, "exit-at-once", "leak"), .way = WAY(_i));
    expect_status(run, 23);
    expect_text(run, "forget_thread");
    const char *summary = strstr(run->err, "SUMMARY");
    expect(run, summary && !strstr(summary + 1, "SUMMARY"), "there is not exactly one summary");
}
END_TEST

static const struct {
    const char *name;
} obstacles[] = {{"no-threads"}, {"seccomp-without-messages"}};

START_TEST(a_check_that_is_prevented_is_no_pass)
{
    struct run *run =
        RUN(ARGS(SANDBOXES, obstacles[ROW(_i)].name, "leak"), .way = WAY(_i), .no_json = true);
    bool launcher_has_room = WAY(_i) == LAUNCHER && ROW(_i) == 0;
    expect_output(run, "survived");
    expect_status(run, launcher_has_room ? 23 : 125);
    expect_text(run, launcher_has_room ? "forget_thread" : "not checked");
}
END_TEST

static const struct {
    const char *name;
} cut_off[] = {{"cut-off-closing"}, {"cut-off-by-limit"}, {"cut-off-by-filter"}, {"cut-off-vfork"},
               {"cut-off-system"},  {"cut-off-wordexp"},  {"cut-off-clone"}};

START_TEST(a_child_that_cannot_reach_the_launcher_is_named)
{
    struct run *run = RUN(ARGS(SANDBOXES, cut_off[_i].name), .way = LAUNCHER);
    expect_output(run, "survived");
    expect_text(run, "could not reach scopecheck from its sandbox");
    expect_status(run, 125);
}
END_TEST

START_TEST(an_inherited_filter_kills_no_program_for_the_shims_socket)
{
    struct run *run = RUN(ARGS(SANDBOXES, "exec-under-fatal-filter"), .way = LAUNCHER);
    expect_output(run, "survived");
    expect_text(run, "was not checked: its seccomp filter");
    expect_status(run, 125);
}
END_TEST

START_TEST(a_confined_child_that_can_reach_it_is_not)
{
    expect_clean(RUN(ARGS(SANDBOXES, "confined-children"), .way = LAUNCHER));
}
END_TEST

static const struct {
    const char *name;
    int status;
    const char *says; /* under the launcher */
} terminations[] = {
    {"terminate-without-tgkill", -SIGTERM, "not checked"},
    {"terminate-without-sigaction", -SIGTERM, "not checked"},
    {"terminate-without-mount", -SIGTERM, "created by"},
    {"terminate-forked-init", 0, ""},
};

START_TEST(a_signal_in_a_sandbox_does_what_it_does_natively)
{
    struct run *run =
        RUN(ARGS(SANDBOXES, terminations[ROW(_i)].name), .way = WAY(_i), .no_json = true);
    expect_status(run, terminations[ROW(_i)].status);
    if (WAY(_i) == LAUNCHER)
        expect_text(run, terminations[ROW(_i)].says);
}
END_TEST

static const struct {
    const char *name;
    int status;
} last_acts[] = {{"execlp", 0}, {"raise", -SIGTERM}, {"kill", -SIGTERM}, {"kill-group", -SIGTERM}};

START_TEST(a_crash_handler_needs_no_large_stack)
{
    struct run *run =
        RUN(ARGS(FIXTURE("last_acts"), last_acts[ROW(_i)].name),
            .env = ARGS("SCOPECHECK_OPTIONS=fail-on=none"), .way = WAY(_i), .no_json = true);
    expect_status(run, last_acts[ROW(_i)].status);
    expect_output(run, last_acts[ROW(_i)].status ? "" : "reported\n");
    /* Without the launcher, the report of an exec may come after the new program has ended. */
    if (last_acts[ROW(_i)].status || WAY(_i) == LAUNCHER)
        expect_text(run, "(leaked)");
}
END_TEST

START_TEST(the_parent_of_a_daemon_is_checked)
{
    struct run *run = RUN(ARGS(ORDEALS, "daemon"), .way = WAY(_i), .no_json = true);
    expect_status(run, 0);
    run = RUN(ARGS(ORDEALS, "daemon", "leak"), .way = WAY(_i), .no_json = true);
    expect_status(run, 23);
    expect_text(run, "forget_thread");
}
END_TEST

/* _i says whether it leaks. */
START_TEST(after_dlopen_the_check_still_comes_last)
{
    struct run *run = RUN(ARGS(ORDEALS, "load-shim", _i ? "leak" : NULL),
                          .env = ARGS(g_strconcat("SHIM=", SHIM, NULL)), .way = NATIVE);
    expect_output(run, "survived to the end");
    expect_status(run, _i ? 23 : 0);
}
END_TEST

START_TEST(asan_starts_with_options_of_the_programs_own)
{
    struct run *run =
        RUN(ARGS(FIXTURE("ordeals-OWN_ASAN_OPTIONS.address"), "plain"), .way = WAY(_i));
    expect_clean(run);
    expect_output(run, "survived");
}
END_TEST

/* The reader lets the program end only once it has seen the end of the pipe. */
START_TEST(the_launcher_keeps_no_copy_of_a_descriptor)
{
    static const char script[] =
        "mkfifo seen; \"$0\" sh -c 'exec 3>&-; cat seen' 3>&1 >&2 | { cat; echo end >seen; }";
    struct run *run = RUN(ARGS("sh", "-c", script, SCOPECHECK), .way = NATIVE);
    expect_text(run, "end");
}
END_TEST

/* For the modes that run the launcher themselves. */
static struct run *run_with_launcher(const char *program, const char *mode)
{
    return RUN(ARGS(program, mode), .env = ARGS(g_strconcat("LAUNCHER=", SCOPECHECK, NULL)),
               .way = NATIVE);
}

START_TEST(an_inherited_alarm_reaches_the_program)
{
    struct run *run = run_with_launcher(ORDEALS, "alarm-and-exec");
    expect_status(run, -SIGALRM);
}
END_TEST

/* Its ids would lead to other processes. */
START_TEST(the_proc_of_another_namespace_is_refused)
{
    struct run *run = run_with_launcher(SANDBOXES, "foreign-proc");
    bool no_namespaces = g_str_equal(run->out, "survived");
    expect_status(run, no_namespaces ? 0 : 125);
    if (!no_namespaces)
        expect_text(run, "/proc is not mounted for this PID namespace");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS_BOTH_WAYS(tests, a_signal_in_a_sandbox_does_what_it_does_natively, terminations);
    ADD_ROWS_BOTH_WAYS(tests, a_crash_handler_needs_no_large_stack, last_acts);
    ADD_ROWS_BOTH_WAYS(tests, it_passes_when_clean, ordeals);
    ADD_ROWS_BOTH_WAYS(tests, its_leak_is_found, ordeals);
    ADD_ROWS_BOTH_WAYS(tests, a_thread_that_no_wrapper_saw_must_be_joined_too, unseen);
    add_both_ways(tests, a_race_keeps_the_status_that_tsan_gives_it, 0, "");
#ifdef __OPTIMIZE__ /* without which the wrapper keeps its frame */
    tcase_add_test(tests, tsan_sees_who_called_a_wrapped_function);
#endif
    add_both_ways(tests, threads_that_exit_at_once_give_one_report, 0, "");
    add_both_ways(tests, the_parent_of_a_daemon_is_checked, 0, "");
    tcase_add_loop_test(tests, after_dlopen_the_check_still_comes_last, 0, 2);
    add_both_ways(tests, asan_starts_with_options_of_the_programs_own, 0, "");
    tcase_add_test(tests, the_launcher_keeps_no_copy_of_a_descriptor);
    tcase_add_test(tests, an_inherited_alarm_reaches_the_program);
    tcase_add_test(tests, the_proc_of_another_namespace_is_refused);
    ADD_ROWS_BOTH_WAYS(tests, a_check_that_is_prevented_is_no_pass, obstacles);
    ADD_ROWS(tests, a_child_that_cannot_reach_the_launcher_is_named, cut_off);
    tcase_add_test(tests, an_inherited_filter_kills_no_program_for_the_shims_socket);
    tcase_add_test(tests, a_confined_child_that_can_reach_it_is_not);
}
