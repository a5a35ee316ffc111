/* scopecheck.h, in a program that only links it, and under the launcher. */
#include "support/scopes.h"

static struct run *run_twin(enum way way, const char *mode, const char *twin)
{
    return RUN(ARGS(FIXTURE("regions"), mode, twin), .way = way);
}

static const struct {
    const char *name;
    const char *leaking, *clean; /* what each region returns */
    const char *verdict;
} modes[] = {
    {"outlived", "1 ", "0 ", "outlived"},
    {"unjoined", "1 ", "0 ", "unjoined"},
    {"leaked", "1 ", "0 ", "leaked"},
    {"indirect", "1 ", "0 ", "outlived"},
    {"nested", "1 0 ", "0 0 ", "outlived"},
    {"inner-left-open", "1 ", "0 ", "outlived"},
    {"parallel", "1 0 ", "0 0 ", "outlived"},
    {"deliberate", "1 ", "0 ", "outlived"},
    {"ignore-in-region", "1 ", "0 ", "outlived"},
    {"ignore-in-process", "1 ", "0 ", "outlived"},
    {"after-fork", "1 0 ", "0 0 ", "outlived"},
    {"stopping", "1 ", "0 ", "outlived"},
};

START_TEST(the_leaking_twin_is_reported_once)
{
    const char *verdict = modes[ROW(_i)].verdict;
    struct run *run = run_twin(WAY(_i), modes[ROW(_i)].name, "leak");
    expect_output(run, modes[ROW(_i)].leaking);
    expect_counts(run, .leaked = g_str_equal(verdict, "leaked"),
                  .unjoined = g_str_equal(verdict, "unjoined"),
                  .outlived = g_str_equal(verdict, "outlived"));
    json_t *scope = json_object_get(expect_scope(run, verdict, "region", "request"), "scope");
    expect(run, g_str_has_suffix(text_of(scope, "file"), "regions.c"), "the region has no site");
}
END_TEST

START_TEST(the_clean_twin_passes)
{
    struct run *run = run_twin(WAY(_i), modes[ROW(_i)].name, "clean");
    expect_output(run, modes[ROW(_i)].clean);
    expect_clean(run);
}
END_TEST

START_TEST(linking_is_enough)
{
    struct run *run = run_twin(NATIVE, "outlived", "leak");
    expect_output(run, "1 ");
    expect_text(run, "TEXT 1 thread left behind, started by start_helper at ");
    expect_text(run, "[read (outlived region request)]:");
    expect_status(run, 23);
}
END_TEST

START_TEST(a_thread_that_keeps_starting_its_successor_never_passes)
{
    struct run *run = RUN(ARGS(FIXTURE("regions"), "relay", "leak"), ARGS("--grace=0.01"));
    expect_output(run, "0 ");
}
END_TEST

START_TEST(suppressions_apply)
{
    write_file("rules", "thread:await_byte\n");
    struct run *run = RUN(ARGS(FIXTURE("regions"), "outlived", "leak"),
                          ARGS("--suppressions=rules"), .way = WAY(_i));
    expect_output(run, "0 ");
    expect_clean(run);
    expect(run, summary_count(run, "suppressed") == 1, "nothing was suppressed");
}
END_TEST

START_TEST(background_rules_apply)
{
    write_file("rules", "background:start=await_byte\n");
    struct run *run = RUN(ARGS(FIXTURE("regions"), "indirect", "leak"),
                          ARGS("--suppressions=rules"), .way = WAY(_i));
    expect_output(run, "0 ");
    expect_clean(run);
}
END_TEST

START_TEST(a_child_that_the_report_leaves_out_gets_its_answer)
{
    struct run *run = RUN(ARGS(FIXTURE("regions"), "after-fork", "leak"),
                          ARGS("--trace-children=no"), .way = WAY(_i));
    expect_output(run, "1 0 ");
    expect_counts(run, 0);
}
END_TEST

START_TEST(a_deliberate_thread_may_not_deadlock)
{
    struct run *run = run_twin(WAY(_i), "deliberate-deadlock", "leak");
    expect_counts(run, .leaked = 2);
}
END_TEST

static const struct {
    const char *name, *format, *start;
} formats[] = {
    {"text", "FORMAT=0", "threadleak profile: total 1 ("},
    {"debug=1", "FORMAT=1", "threadleak profile: total 1\n1 @ 0x"},
    {"debug=2", "FORMAT=2", "thread 1 "},
    {"json", "FORMAT=3", "{"},
    {"pprof", "FORMAT=4", "\x1f\x8b"},
    {"sarif", "FORMAT=5", "{"},
    {"html", "FORMAT=6", "<!"},
};

START_TEST(a_profile_comes_in_each_format)
{
    const char *const *env = ARGS(formats[ROW(_i)].format);
    struct run *run = RUN(ARGS(FIXTURE("regions"), "profile", "leak"), .env = env, .way = WAY(_i));
    expect(run, g_str_has_prefix(run->err, "1 "), "it did not count one thread");
    expect(run, g_str_has_prefix(run->out, formats[ROW(_i)].start), "the format is wrong");

    run = RUN(ARGS(FIXTURE("regions"), "profile", "clean"), .env = env, .way = WAY(_i));
    expect(run, g_str_equal(run->err, "0 ") && run->out_size, "it is not a clean profile");
    expect_status(run, 0);
}
END_TEST

START_TEST(misuse_is_an_error)
{
    struct run *run = run_twin(NATIVE, "misuse", "clean");
    expect_output(run, "-1 0 -1 -1 -1 -1 ");
    expect_text(run, "the region is not open on this thread");
    expect_text(run, "cannot write the profile to that descriptor");
    expect_text(run, "no such format");
}
END_TEST

START_TEST(a_missing_analyser_is_an_error)
{
    share_with_nobody(BUILT("scopecheck/.libs/libscopecheck.so.0"));
    const char *const *env = ARGS("LD_PRELOAD=./libscopecheck.so.0");
    struct run *run = RUN(ARGS(FIXTURE("regions"), "outlived", "leak"), .env = env, .way = NATIVE);
    expect_output(run, "-1 ");
    expect_text(run, "TEXT scopecheck: not checked: the analyser could not be started");

    run = RUN(ARGS(FIXTURE("regions"), "outlived", "clean"), .env = env, .way = NATIVE);
    expect_output(run, "0 ");
    expect_status(run, 0);
}
END_TEST

START_TEST(a_bad_option_is_an_error)
{
    struct run *run = RUN(ARGS(FIXTURE("regions"), "outlived", "leak"),
                          .env = ARGS("SCOPECHECK_OPTIONS=suppressions=absent"), .way = NATIVE);
    expect_output(run, "-1 ");
    expect_text(run, "TEXT scopecheck: not checked: cannot read suppressions from absent");
    expect_status(run, 125);
}
END_TEST

START_TEST(a_shim_that_was_loaded_late_is_an_error)
{
    struct run *run = RUN(ARGS(FIXTURE("late"), SHIM), .way = NATIVE);
    expect_output(run, "-1 ");
    expect_text(run, "loaded after the C library");
}
END_TEST

static const struct {
    const char *name;
    enum way way;
} runners[] = {{"CK_FORK=yes", NATIVE},
               {"CK_FORK=no", NATIVE},
               {"CK_FORK=yes", LAUNCHER},
               {"CK_FORK=no", LAUNCHER}};

START_TEST(one_line_fails_the_leaking_check_test)
{
    const char *const *env = ARGS(runners[_i].name, "CK_DEFAULT_TIMEOUT=0");
    struct run *run = RUN(ARGS(FIXTURE("suite"), "leak"), .env = env, .way = runners[_i].way);
    expect_status(run, 1);
    const char *const lines[] = {
        ":plain:untidy:0: 1 thread left behind, started by start_helper at ",
        "(outlived region untidy)",
        ":F:plain:wrong:0: its own fault",
        ":P:plain:tidy:",
        ":P:with_fixture:tidy:",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        expect(run, strstr(run->out, lines[i]), "stdout lacks '%s'", lines[i]);

    run = RUN(ARGS(FIXTURE("suite"), "clean"), .env = env, .way = runners[_i].way);
    expect_status(run, 0);
    expect_silence(run);
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS_BOTH_WAYS(tests, the_leaking_twin_is_reported_once, modes);
    ADD_ROWS_BOTH_WAYS(tests, the_clean_twin_passes, modes);
    tcase_add_test(tests, linking_is_enough);
    tcase_add_test(tests, a_thread_that_keeps_starting_its_successor_never_passes);
    add_both_ways(tests, suppressions_apply, 0, "");
    add_both_ways(tests, background_rules_apply, 0, "");
    add_both_ways(tests, a_child_that_the_report_leaves_out_gets_its_answer, 0, "");
    add_both_ways(tests, a_deliberate_thread_may_not_deadlock, 0, "");
    ADD_ROWS_BOTH_WAYS(tests, a_profile_comes_in_each_format, formats);
    tcase_add_test(tests, misuse_is_an_error);
    tcase_add_test(tests, a_missing_analyser_is_an_error);
    tcase_add_test(tests, a_bad_option_is_an_error);
    tcase_add_test(tests, a_shim_that_was_loaded_late_is_an_error);
    ADD_ROWS(tests, one_line_fails_the_leaking_check_test, runners);
}
