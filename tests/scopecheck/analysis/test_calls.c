/* --scope=FUNCTION. */
#include "support/scopes.h"

#include <signal.h>

static const struct row {
    const char *name, *function;
} modes[] = {
    {"direct", "handle_request"},
    {"inlined", "handle_inline"},
    {"indirect", "handle_indirectly"},
    {"long-ago", "handle_indirectly"},
    {"relayed", "handle_by_relay"},
    {"large-buffer", "handle_with_buffer"},
    {"over-large-buffer", "handle_over_buffer"},
    {"on-thread", "handle_on_thread"},
};

static const struct row unseen[] = {
    {"unseen", "handle_unseen"},
    {"unseen-inlined", "handle_inline_unseen"},
    {"unseen-stale", "handle_unseen"},
    {"unseen-pushed", "handle_with_many"},
};

/* The launcher checks a program before it passes on a signal that will end it. */
static struct run *check_build(const char *build, const char *mode, const char *function,
                               const char *twin)
{
    g_autofree char *option = g_strconcat("--scope=", function, NULL);
    struct run *run = START(ARGS(build, mode, twin), ARGS(option));
    run_await(run, "resting");
    kill(run->pid, SIGTERM);
    return run_finish(run);
}

static struct run *check_at_rest(const char *mode, const char *function, const char *twin)
{
    return check_build(FIXTURE("calls"), mode, function, twin);
}

START_TEST(a_thread_outlives_a_call_that_has_returned)
{
    struct run *run = check_at_rest(modes[_i].name, modes[_i].function, "leak");
    expect_counts(run, .outlived = 1);
    expect_scope(run, "outlived", "function", modes[_i].function);
}
END_TEST

START_TEST(a_call_that_is_still_under_way_keeps_its_threads)
{
    struct run *run = check_at_rest(modes[_i].name, modes[_i].function, "clean");
    expect_counts(run, 0);
    expect_text(run, "await_byte");
    expect_no_text(run, "no such function");
}
END_TEST

START_TEST(a_call_must_join_a_thread_that_has_finished)
{
    struct run *run = check_at_rest("brief", "handle_briefly", "leak");
    expect_counts(run, .unjoined = 1);
    expect_scope(run, "unjoined", "function", "handle_briefly");

    run = check_at_rest("brief", "handle_briefly", "clean");
    expect_counts(run, 0);
    expect_no_text(run, "no such function");
}
END_TEST

START_TEST(a_call_does_not_own_what_is_started_once_for_the_process)
{
    struct run *run = check_at_rest("with-pool", "handle_with_pool", "clean");
    expect_counts(run, 0);
    expect_no_text(run, "--scope");
    expect_counts(check_at_rest("with-pool", "handle_with_pool", "leak"), .outlived = 2);
    expect_counts(check_at_rest("with-pool", "start_helper", "clean"), .outlived = 2);
}
END_TEST

START_TEST(a_call_is_judged_under_frames_that_cannot_be_unwound)
{
    struct run *run = check_at_rest(unseen[_i].name, unseen[_i].function, "clean");
    expect_counts(run, 0);
    expect_no_text(run, "--scope");
    expect_counts(check_at_rest(unseen[_i].name, unseen[_i].function, "leak"), .outlived = 1);
}
END_TEST

START_TEST(a_call_that_is_too_large_to_copy_is_no_pass)
{
    struct run *run = check_at_rest("huge-buffer", "handle_with_huge_buffer", "leak");
    expect_text(run, "--scope was not checked");

    run = check_at_rest("huge-buffer", "huge_buffer", "leak");
    expect_text(run, "--scope cannot see the outer calls");
    expect_no_text(run, "--scope was not checked");
}
END_TEST

START_TEST(a_call_that_may_be_inlined_unseen_is_no_pass)
{
    const char *build = FIXTURE("calls-RELEASE");
    expect_text(check_build(build, "inlined", "handle_inline", "leak"), "by an inlined call");
    expect_counts(check_build(build, "direct", "handle_request", "leak"), .outlived = 1);
    expect_no_text(check_build(build, "direct", "handle_request", "clean"), "--scope");
    expect_no_text(check_build(build, "direct", "load_and_unload", "leak"), "--scope");
}
END_TEST

START_TEST(a_call_that_cannot_be_unwound_is_no_pass)
{
    expect_text(check_build(FIXTURE("calls-NO_TABLES"), "direct", "start_helper", "leak"),
                "--scope was not checked");
}
END_TEST

START_TEST(a_call_that_has_left_no_frame_is_no_pass)
{
    const char *build = FIXTURE("calls-TAIL"), *function = "handle_by_last_call";
    expect_scope(check_build(build, "last-call", function, "leak"), "outlived", "function",
                 function);
    expect_text(check_build(build, "last-call-by-pointer", function, "leak"), "leaves no frame");

    const char *const correct[][2] = {
        {"last-call", "clean"}, {"last-call-by-pointer", "clean"}, {"other-last-call", "leak"}};
    for (size_t i = 0; i < G_N_ELEMENTS(correct); i++) {
        struct run *run = check_build(build, correct[i][0], function, correct[i][1]);
        expect_counts(run, 0);
        expect_no_text(run, "--scope");
    }
}
END_TEST

START_TEST(a_function_goes_by_the_name_in_the_report)
{
    const char *source = TOP_SRCDIR "/tests/scopecheck/analysis/fixtures/methods.cc";
    expect_status(RUN(ARGS("c++", "-g", "-O2", source, "-o", "methods"), .way = NATIVE), 0);
    const char *const names[] = {"Server::handle", "Queue::handle", "hidden", "Both::on_request"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        expect_counts(check_build("./methods", "", names[i], ""), .outlived = 1);
}
END_TEST

START_TEST(an_async_function_is_no_pass)
{
    const char *source = TOP_SRCDIR "/tests/scopecheck/analysis/fixtures/handlers.rs";
    expect_status(RUN(ARGS("rustc", "-g", "--edition=2021", source), .way = NATIVE), 0);
    expect_text(check_build("./handlers", "", "handlers::handle", ""), "an async function");
    expect_no_text(check_build("./handlers", "", "handlers::make_callback", ""), "--scope");
    expect_no_text(check_build("./handlers", "", "handlers::main", ""), "--scope");
}
END_TEST

START_TEST(the_function_is_named_at_exit)
{
    const char *const *options = ARGS("--scope=handle_request");
    struct run *run = RUN(ARGS(FIXTURE("calls"), "at-exit", "leak"), options, .way = WAY(_i));
    expect_scope(run, "outlived", "function", "handle_request");
    expect_text(run, "(outlived function handle_request)");
    expect_status(run, 23);

    run = RUN(ARGS(FIXTURE("calls"), "at-exit", "clean"), options, .way = WAY(_i));
    expect_clean(run);
}
END_TEST

START_TEST(a_name_that_matches_nothing_is_an_error)
{
    struct run *run =
        RUN(ARGS(FIXTURE("calls"), "at-exit", "clean"),
            ARGS("--scope=handle_request", "--scope=handle_requests"), .way = WAY(_i));
    expect_status(run, 125);
    expect_text(run, "--scope=handle_requests: no such function");
    expect_no_text(run, "--scope=handle_request:");
}
END_TEST

START_TEST(a_process_without_the_shim_is_no_pass)
{
    struct run *target = START(ARGS(FIXTURE("calls"), "direct", "leak"), .way = NATIVE);
    run_await(target, "resting");
    g_autofree char *pid = g_strdup_printf("--pid=%d", target->pid);
    struct run *run = RUN(NULL, ARGS(pid, "--scope=handle_request"));
    expect_status(run, 125);
    expect_text(run, "--scope was not checked");
}
END_TEST

START_TEST(a_thread_that_was_started_past_the_shim_is_no_pass)
{
    struct run *target = START(ARGS(FIXTURE("calls"), "past-shim", "leak"), .way = PRELOAD);
    run_await(target, "resting");
    g_autofree char *pid = g_strdup_printf("--pid=%d", target->pid);
    struct run *run = RUN(NULL, ARGS(pid, "--scope=handle_past_shim"));
    expect_status(run, 125);
    expect_text(run, "started past the shim");

    ck_assert(g_file_set_contents("rules", "background:name=^unseen$", -1, NULL));
    expect_status(RUN(NULL, ARGS(pid, "--scope=handle_past_shim", "--suppressions=rules")), 0);
}
END_TEST

START_TEST(the_name_may_be_in_a_library_that_comes_and_goes)
{
    struct run *run = RUN(ARGS(FIXTURE("calls"), "load-and-unload", "clean", FIXTURE("plugin.so")),
                          ARGS("--scope=plugin_open"), .way = WAY(_i));
    expect_clean(run);
}
END_TEST

START_TEST(the_name_may_be_in_a_descendant)
{
    struct run *run = RUN(ARGS("sh", "-c", "\"$0\" at-exit clean; true", FIXTURE("calls")),
                          ARGS("--scope=handle_request"));
    expect_clean(run);
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS(tests, a_thread_outlives_a_call_that_has_returned, modes);
    ADD_ROWS(tests, a_call_that_is_still_under_way_keeps_its_threads, modes);
    tcase_add_test(tests, a_call_must_join_a_thread_that_has_finished);
    tcase_add_test(tests, a_call_does_not_own_what_is_started_once_for_the_process);
#ifdef __x86_64__
    ADD_ROWS(tests, a_call_is_judged_under_frames_that_cannot_be_unwound, unseen);
#else
    add_skipped(tests, a_call_is_judged_under_frames_that_cannot_be_unwound->name, "x86-64");
#endif
    tcase_add_test(tests, a_call_that_is_too_large_to_copy_is_no_pass);
    tcase_add_test(tests, a_call_that_may_be_inlined_unseen_is_no_pass);
    tcase_add_test(tests, a_call_that_cannot_be_unwound_is_no_pass);
    tcase_add_test(tests, a_call_that_has_left_no_frame_is_no_pass);
    add_unless(tests, a_function_goes_by_the_name_in_the_report, 0,
               is_installed("c++") ? NULL : "c++");
    add_unless(tests, an_async_function_is_no_pass, 0, is_installed("rustc") ? NULL : "rustc");
    add_both_ways(tests, the_function_is_named_at_exit, 0, "");
    add_both_ways(tests, a_name_that_matches_nothing_is_an_error, 0, "");
    add_both_ways(tests, the_name_may_be_in_a_library_that_comes_and_goes, 0, "");
    tcase_add_test(tests, the_name_may_be_in_a_descendant);
    tcase_add_test(tests, a_process_without_the_shim_is_no_pass);
    tcase_add_test(tests, a_thread_that_was_started_past_the_shim_is_no_pass);
}
