/* --every, with a program and with a pid. */
#include "support/running.h"

#include <signal.h>

#define EVERY "--every=0.02"

enum target { BY_PID, BY_LAUNCHER, TARGETS };

static struct run *start_watching(enum target target, const char *mode)
{
    struct run *watch = target == BY_PID ? START_CHECK(target_start(SERVICE(mode))->pid, EVERY)
                                         : START(SERVICE(mode), .options = ARGS(EVERY));
    run_await(watch, "watching");
    return watch;
}

static int occurrences(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

START_TEST(each_leak_is_told_once_and_again_at_the_end)
{
    struct run *watch = start_watching(_i, "leak-again");
    run_await(watch, "1 new finding, 1 in all");
    write_file("more", "");
    run_await(watch, "3 in all");
    write_file("done", "");
    run_finish(watch);
    expect_counts(watch, .leaked = 3);
    expect_status(watch, 23);
    expect(watch, occurrences(watch->err, "lock_twice()") == 2, "not told twice");
    expect_text(watch, "SUMMARY: scopecheck: 3 leaked");
}
END_TEST

START_TEST(a_leak_that_an_exec_ends_is_not_withdrawn)
{
    struct run *watch = start_watching(_i, "leak-and-exec");
    run_await(watch, "1 new finding, 1 in all");
    write_file("more", "");
    run_await(watch, "2 new findings");
    write_file("done", "");
    run_finish(watch);
    expect_no_text(watch, "withdrawn");
    expect_counts(watch, .leaked = 3);
}
END_TEST

static json_int_t threads_at(const json_t *site, bool last)
{
    json_t *samples = json_object_get(site, "samples");
    json_t *sample = json_array_get(samples, last ? json_array_size(samples) - 1 : 0);
    return json_integer_value(json_object_get(sample, "threads"));
}

START_TEST(the_site_that_grows_is_named)
{
    const char *function = _i == BY_PID ? "read_request" : "accept_client";
    struct run *watch = start_watching(_i, "growing");
    run_await(watch, "keep growing");
    write_file("done", "");
    run_finish(watch);
    expect(watch,
           occurrences(watch->err, "keep growing") ==
               occurrences(watch->err, format("threads from %s (", function)),
           "another site was named");

    json_t *census = json_object_get(watch->json, "census"), *site = NULL;
    for (size_t i = 0; i < json_array_size(census); i++)
        if (has_function(json_array_get(census, i), "site", function))
            site = json_array_get(census, i);
    expect(watch, site && threads_at(site, true) > threads_at(site, false),
           "the census lacks the growth");
}
END_TEST

START_TEST(a_program_that_ends_clean_passes)
{
    struct run *watch = start_watching(_i, "churn");
    write_file("done", "");
    run_finish(watch);
    expect_counts(watch, 0);
    expect_status(watch, 0);
    if (_i == BY_LAUNCHER)
        expect_no_text(watch, "threadleak profile");
}
END_TEST

START_TEST(a_thread_that_is_joined_during_a_check_has_no_site_of_its_own)
{
    struct run *target = START(SERVICE("churn"), .way = PRELOAD, .no_json = true);
    run_await(target, "ready");
    struct run *watch = CHECK(target->pid, "--every=0.001", "--timeout=1");
    json_t *census = json_object_get(watch->json, "census");
    expect(watch, json_array_size(census), "no census");
    for (size_t i = 0; i < json_array_size(census); i++)
        expect(watch, !has_function(json_array_get(census, i), "site", "start_pthread"),
               "the shim is a site");
    write_file("done", "");
    run_finish(target);
}
END_TEST

START_TEST(a_thread_that_starts_during_a_check_is_not_taken_for_finished)
{
    struct run *target = START(SERVICE("arrivals"), .way = PRELOAD, .no_json = true);
    run_await(target, "ready");
    for (int i = 0; i < 5; i++) {
        struct run *check = CHECK(target->pid);
        expect_status(check, 0);
        expect_no_text(check, "[finished]");
    }
}
END_TEST

START_TEST(ctrl_c_writes_the_reports)
{
    struct run *watch = start_watching(_i, "deadlock");
    run_await(watch, "2 in all");
    kill(-watch->pid, SIGINT);
    run_finish(watch);
    expect_counts(watch, .leaked = 2);
    expect_status(watch, _i == BY_PID ? 23 : -SIGINT);
    expect(watch, json_object_get(watch->json, "census"), "no census");
}
END_TEST

START_TEST(timeout_ends_the_watch_and_not_the_process)
{
    struct run *target = target_start(SERVICE("quiet"));
    struct run *watch = CHECK(target->pid, "--every=1h", "--timeout=0.05");
    expect_counts(watch, 0);
    expect_status(watch, 0);
    expect(target, !run_has_ended(target), "it was ended");
    target_finish(target);
}
END_TEST

START_TEST(frequent_checks_do_not_hide_a_hang)
{
    struct run *watch = RUN(SERVICE("hang"), .options = ARGS(EVERY));
    expect_counts(watch, .leaked = 3);
    expect_text(watch, "scopecheck ended the process");
}
END_TEST

START_TEST(a_childs_leak_is_told_while_it_runs)
{
    struct run *watch = START(ARGS("sh", "-c", "\"$0\" deadlock; true", FIXTURE("services")),
                              .options = ARGS(EVERY));
    run_await(watch, "2 in all");
    write_file("done", "");
    run_finish(watch);
    expect_counts(watch, .leaked = 2);
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    tcase_add_loop_test(tests, each_leak_is_told_once_and_again_at_the_end, 0, TARGETS);
    tcase_add_loop_test(tests, a_leak_that_an_exec_ends_is_not_withdrawn, 0, TARGETS);
    tcase_add_loop_test(tests, the_site_that_grows_is_named, 0, TARGETS);
    tcase_add_loop_test(tests, a_program_that_ends_clean_passes, 0, TARGETS);
    tcase_add_test(tests, a_thread_that_is_joined_during_a_check_has_no_site_of_its_own);
    tcase_add_test(tests, a_thread_that_starts_during_a_check_is_not_taken_for_finished);
    tcase_add_loop_test(tests, ctrl_c_writes_the_reports, 0, TARGETS);
    tcase_add_test(tests, timeout_ends_the_watch_and_not_the_process);
    tcase_add_test(tests, frequent_checks_do_not_hide_a_hang);
    tcase_add_test(tests, a_childs_leak_is_told_while_it_runs);
}
