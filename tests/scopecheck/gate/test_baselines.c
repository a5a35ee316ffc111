/* Rules with limits, and the files that --gen-suppressions keeps. */
#include "support/findings.h"
#include "support/sample.h"

#include "analysis/suppressions/suppressions.h"
#include "base/each.h"
#include "report/baseline.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define LEAKY ARGS(FIXTURE("threads"), "c11-leaks")

static struct suppressions *parsed(const char *rules)
{
    struct suppressions *suppressions = suppressions_new();
    ck_assert(suppressions_parse(suppressions, "rules", rules, strlen(rules), NULL));
    return suppressions;
}

static size_t suppressed_by(const char *rules, struct report *report)
{
    suppressions_apply(parsed(rules), FIRST_PROCESS(report));
    return report_summary(report).suppressed;
}

static const struct {
    const char *name;
    size_t suppressed;
} rules[] = {
    {"thread:lookup_task && max=2", 2},
    {"thread:lookup_task && max=1", 0},
    {"thread:max=3", 3},
    {"thread:lookup_task && max=1\nthread:handle_request && max=1", 2},
    {"thread:main && max=2\nthread:upload && max=1", 3},
    {"thread:main && max=1\nthread:lookup_task", 3},
    {"thread:program=^server$", 3},
    {"thread:program=^./server$", 3},
    {"thread:program=^client$", 0},
    {"thread:test=upload", 0},
};

START_TEST(a_rule_keeps_to_its_limit_and_its_program)
{
    ck_assert_uint_eq(suppressed_by(rules[_i].name, sample_server()), rules[_i].suppressed);
}
END_TEST

static const struct {
    const char *name;
} mistakes[] = {{"thread:a && max=0"},
                {"thread:a && max=many"},
                {"thread:a && max=-1"},
                {"thread:a max=2"},
                {"thread:a && max=1 && max=2"}};

START_TEST(a_bad_limit_is_refused)
{
    GError *error = NULL;
    const char *text = mistakes[_i].name;
    ck_assert(!suppressions_parse(suppressions_new(), "rules", text, strlen(text), &error));
    ck_assert_has(error->message, "max=");
}
END_TEST

START_TEST(a_limit_counts_each_thread_once_over_all_checks)
{
    struct suppressions *suppressions = parsed("thread:work && max=1");
    const pid_t tids[] = {7, 7, 8};
    for (size_t i = 0; i < G_N_ELEMENTS(tids); i++) {
        struct process_report *process = sample_process(report_new(), "./server");
        struct finding *finding = sample_thread(process, VERDICT_OUTLIVED, "read", "work:1", "");
        process->occasion = OCCASION_SCOPE_END;
        finding->tid = tids[i];
        suppressions_apply(suppressions, process);
        ck_assert_int_eq(finding->suppressed, tids[i] == 7);
        ck_assert_int_eq(process->notes->len, tids[i] != 7);
    }
}
END_TEST

static const struct {
    const char *name;
    size_t threads, background, notes;
} crowds[] = {
    {"background:work && max=2", 2, 2, 0},
    {"background:work && max=2", 3, 0, 1},
    {"background:work && max=2\nbackground:work", 3, 3, 0},
    {"background:work && max=2\nthread:work", 3, 0, 0},
};

START_TEST(a_background_limit_counts_the_threads_of_each_check)
{
    struct suppressions *suppressions = parsed(crowds[_i].name);
    for (pid_t check = 0, tid = 1; check < 2; check++) {
        struct report *report = report_new();
        struct process_report *process = sample_process(report, "./server");
        process->occasion = OCCASION_SCOPE_END;
        for (size_t i = 0; i < crowds[_i].threads; i++)
            sample_thread(process, VERDICT_OUTLIVED, "read", "work:1", "")->tid = tid++;
        suppressions_apply(suppressions, process);
        size_t background = 0;
        FOR_EACH (const struct finding, finding, process->findings)
            background += finding->verdict == VERDICT_BACKGROUND;
        ck_assert_uint_eq(background, crowds[_i].background);
        ck_assert_uint_eq(process->notes->len, crowds[_i].notes);
    }
}
END_TEST

START_TEST(threads_that_inherit_a_singletons_name_are_reported)
{
    struct run *run = RUN(ARGS(FIXTURE("namesakes")));
    expect_clean(run);
    run = RUN(ARGS(FIXTURE("namesakes"), "and", "two more"));
    expect_counts(run, .outlived = 3);
    expect_text(run, "allows 1 thread, and more than that match");
}
END_TEST

#define LOOKUP "thread:stack=^lookup_task$ && created=^handle_request$ && program=^server$ && max="
#define UPLOAD "thread:stack=^upload$ && created=^main$ && program=^server$ && max="

static const struct {
    const char *name, *before, *after;
} files[] = {
    {"new", "", LOOKUP "2\n" UPLOAD "1\n"},
    {"covered", "thread:main # ours", "thread:main # ours"},
    {"no last newline", "# ours\r\nleaked:main", "# ours\r\nleaked:main\r\n" UPLOAD "1\r\n"},
    {"grown", "# a\n" LOOKUP "1 # bug 12\n" UPLOAD "9\n",
     "# a\n" LOOKUP "2 # bug 12\n" UPLOAD "9\n"},
};

START_TEST(a_baseline_keeps_what_it_has)
{
    GString *text = g_string_new(files[_i].before);
    ck_assert_int_ge(baseline_extend(text, "rules", sample_server(), NULL), 0);
    ck_assert_str_eq(text->str, files[_i].after);
}
END_TEST

static struct report *leak_in_test(const char *program, const char *created)
{
    struct report *report = report_new();
    sample_thread(sample_process(report, program), VERDICT_OUTLIVED, "read", "", created);
    return report;
}

START_TEST(a_rule_is_tied_to_its_test_but_not_to_a_builds_numbers)
{
    GString *text = g_string_new(NULL);
    baseline_extend(text, "", leak_in_test("a/lt-t", "spawn:1 A_b_Test::TestBody:2"), NULL);
    baseline_extend(text, "", leak_in_test("u-0123456789abcdef", "C_A_T_C_H_T_E_S_T_4:1"), NULL);
    ck_assert(suppressed_by(text->str, leak_in_test("b/t", "spawn:7 A_b_Test::TestBody:8")));
    ck_assert(suppressed_by(text->str, leak_in_test("t", "spawn:7")));
    ck_assert(!suppressed_by(text->str, leak_in_test("t", "spawn:1 A_c_Test::TestBody:2")));
    ck_assert(
        suppressed_by(text->str, leak_in_test("u-fedcba9876543210", "C_A_T_C_H_T_E_S_T_16:1")));
}
END_TEST

static struct report *leak_in_command(const char *command)
{
    struct report *report = leak_in_test("", "spawn:1");
    FIRST_PROCESS(report)->command = g_strsplit(command, " ", -1);
    return report;
}

static struct report *leak_in_numbered_test(const char *argument, const char *created)
{
    struct report *report = leak_in_test("", created);
    FIRST_PROCESS(report)->command = g_strdupv((char **)ARGS("t", argument));
    return report;
}

static const struct {
    const char *name, *recorded, *other, *created;
} numbered_tests[] = {
    {"doctest", "--test-case=old one", "--test-case=old", "DOCTEST_ANON_FUNC_2:1"},
    {"Catch2", "a\\, \\[b\\] = c", "new", "C_A_T_C_H_T_E_S_T_4:1"},
};

START_TEST(a_rule_is_tied_to_the_test_that_the_command_names)
{
    const char *recorded = numbered_tests[_i].recorded, *created = numbered_tests[_i].created;
    GString *text = g_string_new(NULL);
    baseline_extend(text, "", leak_in_numbered_test(recorded, created), NULL);
    ck_assert(!suppressed_by(text->str, leak_in_numbered_test(numbered_tests[_i].other, created)));
    const char *const wider[] = {recorded, NULL, "", "-s", "[tag]", "~new", "a,b", "-tc=o*"};
    for (size_t i = 0; i < G_N_ELEMENTS(wider); i++)
        ck_assert(suppressed_by(text->str, leak_in_numbered_test(wider[i], created)));
}
END_TEST

static const struct {
    const char *name, *same, *other;
} scripts[] = {
    {"java -cp a Old", "/bin/java -ea @more -cp b Old 7", "java -cp a New"},
    {"java -jar t-20260101_3.jar", "java -jar b/t-20260202_1.jar", "java -jar u.jar"},
    {"perl5.36 -I lib t/01.t", "perl5.36 -w 01.t", "perl5.36 -I lib t/02.t"},
    {"perl -e", "perl -e 1", "ruby -e"},
    {"perlish a", "perlish b", "other a"},
};

START_TEST(a_rule_is_tied_to_an_interpreters_script)
{
    GString *text = g_string_new(NULL);
    baseline_extend(text, "", leak_in_command(scripts[_i].name), NULL);
    ck_assert(suppressed_by(text->str, leak_in_command(scripts[_i].same)));
    ck_assert(!suppressed_by(text->str, leak_in_command(scripts[_i].other)));
}
END_TEST

static struct report *worker_with(enum reason reason)
{
    struct report *report = report_new();
    sample_thread(sample_process(report, "./server"), reason ? VERDICT_LEAKED : VERDICT_OUTLIVED,
                  "futex", "work:1", "main:2")
        ->reason = reason;
    return report;
}

START_TEST(a_baseline_excuses_a_deadlock_only_if_it_has_recorded_one)
{
    GString *text = g_string_new(NULL);
    baseline_extend(text, "", worker_with(REASON_NONE), NULL);
    ck_assert(suppressed_by(text->str, worker_with(REASON_UNREACHABLE)));
    ck_assert(!suppressed_by(text->str, worker_with(REASON_CYCLE)));
    ck_assert(!suppressed_by(text->str, worker_with(REASON_DEAD_OWNER)));

    ck_assert_int_eq(baseline_extend(text, "", worker_with(REASON_CYCLE), NULL), 1);
    ck_assert(suppressed_by(text->str, worker_with(REASON_CYCLE)));
    ck_assert(suppressed_by("thread:work", worker_with(REASON_CYCLE)));
}
END_TEST

START_TEST(recording_passes_and_so_does_the_next_run)
{
    const char *const *both = ARGS("--suppressions=rules", "--gen-suppressions=rules");
    struct run *run = RUN(LEAKY, both, .way = WAY(_i));
    expect_status(run, 0);
    expect_text(run, "wrote 3 rules to rules");
    run = RUN(LEAKY, both, .way = WAY(_i));
    expect_no_text(run, "wrote");
    run = RUN(LEAKY, ARGS("--suppressions=rules"), .way = WAY(_i));
    expect_clean(run);
}
END_TEST

START_TEST(a_file_that_is_no_baseline_is_left_alone)
{
    write_file("main.c", "int main;\n");
    struct run *run = RUN(LEAKY, ARGS("--gen-suppressions=main.c"));
    expect_status(run, 125);
    expect_text(run, "main.c:1: ");
    ck_assert_str_eq(read_file("main.c", NULL), "int main;\n");
}
END_TEST

START_TEST(parallel_runs_lose_no_rule)
{
    enum { RUNS = 8 };
    struct run *runs[RUNS];
    write_file("rules", "# ours\n");
    ck_assert(chmod("rules", S_IRUSR | S_IWUSR) == 0);
    for (int i = 0; i < RUNS; i++) {
        const char *name = g_strdup_printf("./test%d", i);
        ck_assert(symlink(FIXTURE("threads"), name) == 0);
        runs[i] = START(ARGS(name, "c11-leaks"), ARGS("--gen-suppressions=rules"));
    }
    for (int i = 0; i < RUNS; i++)
        run_finish(runs[i]);
    struct stat status;
    ck_assert_uint_eq(g_strv_length(g_strsplit(read_file("rules", NULL), "\n", -1)), 2 + 3 * RUNS);
    ck_assert(stat("rules", &status) == 0 && !(status.st_mode & S_IRWXO));
}
END_TEST

START_TEST(runs_that_overlap_keep_both_their_reports)
{
    ck_assert(mkfifo("gate", S_IRWXU) == 0);
    struct run *first = START(ARGS("sh", "-c", "echo up; cat gate"), ARGS("--sarif=shared"));
    run_await(first, "up");
    struct run *second = RUN(LEAKY, ARGS("--sarif=shared"));
    ck_assert(close(open("gate", O_WRONLY | O_CLOEXEC)) == 0);
    run_finish(first);
    expect_silence(first);
    expect_text(second, "another run has shared");
    ck_assert_lacks(read_file("shared", NULL), "c11_leaks");
    ck_assert_has(read_file(g_strdup_printf("shared.%d", second->pid), NULL), "c11_leaks");
}
END_TEST

START_TEST(so_do_the_tests_of_one_suite)
{
    write_file("CTestTestfile.cmake",
               g_strdup_printf("add_test(leaky [[%s]] --sarif=shared [[%s]] c11-leaks)\n"
                               "add_test(clean [[%s]] --sarif=shared true)\n",
                               SCOPECHECK, FIXTURE("threads"), SCOPECHECK));
    write_file("shared", "from an earlier day");
    ck_assert(utimensat(AT_FDCWD, "shared", (struct timespec[2]){0}, 0) == 0);
    struct run *run = RUN(ARGS("ctest", "--verbose"), .way = NATIVE);
    ck_assert_has(run->out, "2: scopecheck: another run has shared");
    ck_assert_has(read_file("shared", NULL), "c11_leaks");
}
END_TEST

/* The second test begins first, and runs scopecheck twice once the other has done so. */
START_TEST(and_tests_that_run_through_a_shell)
{
    bool can_sign = setxattr(".", "user.probe", "", 0, 0) == 0;
    ck_assert(mkfifo("gate", S_IRWXU) == 0);
    write_file("CTestTestfile.cmake",
               g_strdup_printf("add_test(leaky sh -c [[exec 3>gate; \"$0\" --sarif=shared \"$1\" "
                               "c11-leaks; true]] [[%s]] [[%s]])\n"
                               "add_test(clean sh -c [[cat gate; \"$0\" --sarif=shared true; "
                               "\"$0\" --sarif=shared true; true]] [[%s]])\n",
                               SCOPECHECK, FIXTURE("threads"), SCOPECHECK));
    struct run *run = RUN(ARGS("ctest", "--verbose", "-j2"), .way = NATIVE);
    ck_assert_lacks(read_file("shared", NULL), "c11_leaks");
    glob_t kept = {0};
    (void)glob("shared.*", 0, NULL, &kept);
    ck_assert_uint_eq(kept.gl_pathc, can_sign);
    if (can_sign) {
        ck_assert_has(run->out, "2: scopecheck: another test wrote shared, which is now");
        ck_assert_has(read_file(kept.gl_pathv[0], NULL), "c11_leaks");
    }
}
END_TEST

/* Under one name, since rules are tied to it. */
static struct run *run_shuffled(const char *fixture, const char *option, const char *variable)
{
    unlink("suite");
    ck_assert(symlink(fixture, "suite") == 0);
    return RUN(ARGS("./suite"), ARGS(option, "--grace=0.1"), .env = ARGS(variable));
}

START_TEST(rules_hold_through_tail_calls_and_in_another_order)
{
    const char *const builds[] = {FIXTURE("shuffled.unoptimised"), FIXTURE("shuffled")};
    struct run *run = run_shuffled(builds[_i], "--gen-suppressions=rules", "FORWARDS=1");
    expect_text(run, "wrote 4 rules");
    run = run_shuffled(builds[!_i], "--suppressions=rules", "BACKWARDS=1");
    expect_clean(run);
    run = run_shuffled(builds[!_i], "--suppressions=rules", "PLANTED=1");
    expect_status(run, 23);
    expect_text(run, "leaks_anew");
}
END_TEST

START_TEST(a_singletons_rule_keeps_its_test_where_arguments_may_pick_one)
{
    RUN(ARGS(FIXTURE("shuffled"), "one"), ARGS("--gen-suppressions=rules", "--grace=0.1"));
    ck_assert_has(read_file("rules", NULL), "test=^uses_singletons$");
}
END_TEST

START_TEST(recording_keeps_the_programs_own_failure)
{
    struct run *run = RUN(ARGS(FIXTURE("exits"), "return", "3", "leak"),
                          ARGS("--gen-suppressions=rules"), .way = WAY(_i));
    expect_text(run, "wrote 1 rule");
    expect_status(run, 3);
}
END_TEST

START_TEST(the_first_releases_syntax_loads_whole)
{
    enum { OUR_RULES = 14 };
    const char *text = read_file(TOP_SRCDIR "/tests/scopecheck/gate/fixtures/released.supp", NULL);
    const GArray *list = suppressions_rules(parsed(text))->list;
    ck_assert_uint_eq(list->len, OUR_RULES);
    for (guint i = 0; i < list->len; i++) {
        const struct rule *rule = &g_array_index(list, struct rule, i);
        ck_assert_has(text, g_strconcat(strchr(rule->source, ':') + 1, "\n", NULL));
        ck_assert_uint_eq(rule->limit, 0);
    }
    ck_assert_uint_eq(suppressed_by(text, sample_server()), 3);
    GString *extended = g_string_new(text);
    ck_assert_int_eq(baseline_extend(extended, "rules", sample_server(), NULL), 0);
    ck_assert_str_eq(extended->str, text);
}
END_TEST

static void build(const char *compiler, const char *folder)
{
    const char *source = TOP_SRCDIR "/tests/scopecheck/gate/fixtures/rebuilt.cc";
    struct run *run =
        RUN(ARGS("sh", "-c", "mkdir $1 && $0 -g -o $1/program \"$2\"", compiler, folder, source),
            .way = NATIVE);
    expect_status(run, 0);
}

START_TEST(rules_hold_in_another_build_until_a_leak_grows)
{
    const char *const programs[] = {"gcc/program", "clang/program"};
    build("g++ -O0", "gcc");
    build("clang++ -O2 -DEDITED", "clang");
    for (int i = 0; i < 2; i++) {
        write_file("rules", "");
        struct run *run = RUN(ARGS(programs[i], "1"), ARGS("--gen-suppressions=rules"));
        expect_text(run, "[std::future::get (");
        expect_text(run, "created by spawn in thread 1");
        expect_text(run, "\ntest_that_leaks()\n");
        expect_no_text(run, "<");
        run = RUN(ARGS(programs[!i], "1"), ARGS("--suppressions=rules"));
        expect_clean(run);
        run = RUN(ARGS(programs[!i], "2"), ARGS("--suppressions=rules"));
        expect_status(run, 23);
        expect_text(run, "allows 1 thread, and more than that match");
    }
}
END_TEST

static void build_scattered(const char *compiler, const char *folder)
{
    const char *script =
        "mkdir $1 && cd $1 && cc=\"$0 -D_GNU_SOURCE -fPIC -I$2/tests\" && "
        "source=$2/tests/scopecheck/gate/fixtures/scattered.c && "
        "for part in 0 1 2 3; do $cc -c -DPART=$part $source -o $part.o || exit; done && "
        "$cc -shared 3.o -o libpart.so && $cc 0.o 1.o 2.o -L. -lpart -Wl,-rpath,$PWD -o suite";
    struct run *run = RUN(ARGS("sh", "-c", script, compiler, folder, TOP_SRCDIR), .way = NATIVE);
    expect_status(run, 0);
}

static const struct {
    const char *name;
} optimisers[] = {{"gcc -O2 -g"}, {"gcc -Os -fno-plt"}};

START_TEST(rules_hold_through_tail_calls_across_files_and_libraries)
{
    const char *const suites[] = {"plain/suite", "optimised/suite"};
    const char *const leaky_tests[] = {"0", "1"};
    build_scattered("gcc -O0 -g", "plain");
    build_scattered(optimisers[_i].name, "optimised");
    for (size_t test = 0; test < G_N_ELEMENTS(leaky_tests); test++) {
        write_file("rules", "");
        RUN(ARGS(suites[0], leaky_tests[test]), ARGS("--gen-suppressions=rules"));
        ck_assert_has(read_file("rules", NULL),
                      test ? "created=^library_start$ && program=" : "created=^start_server$");
        struct run *run = RUN(ARGS(suites[1], leaky_tests[test]), ARGS("--suppressions=rules"));
        expect_clean(run);
        run = RUN(ARGS(suites[1], "2"), ARGS("--suppressions=rules"));
        expect_status(run, 23);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    for (int row = 0; row < (int)G_N_ELEMENTS(rules); row++)
        add_row(tests, a_rule_keeps_to_its_limit_and_its_program, row, "%d", row);
    ADD_ROWS(tests, a_bad_limit_is_refused, mistakes);
    tcase_add_test(tests, a_limit_counts_each_thread_once_over_all_checks);
    for (int row = 0; row < (int)G_N_ELEMENTS(crowds); row++)
        add_row(tests, a_background_limit_counts_the_threads_of_each_check, row, "%d", row);
    tcase_add_test(tests, threads_that_inherit_a_singletons_name_are_reported);
    ADD_ROWS(tests, a_baseline_keeps_what_it_has, files);
    tcase_add_test(tests, a_rule_is_tied_to_its_test_but_not_to_a_builds_numbers);
    ADD_ROWS(tests, a_rule_is_tied_to_the_test_that_the_command_names, numbered_tests);
    for (int row = 0; row < (int)G_N_ELEMENTS(scripts); row++)
        add_row(tests, a_rule_is_tied_to_an_interpreters_script, row, "%d", row);
    tcase_add_test(tests, a_baseline_excuses_a_deadlock_only_if_it_has_recorded_one);
    add_both_ways(tests, recording_passes_and_so_does_the_next_run, 0, "");
    tcase_add_test(tests, a_file_that_is_no_baseline_is_left_alone);
    tcase_add_test(tests, parallel_runs_lose_no_rule);
    tcase_add_test(tests, runs_that_overlap_keep_both_their_reports);
    if (is_installed("ctest")) {
        tcase_add_test(tests, so_do_the_tests_of_one_suite);
        tcase_add_test(tests, and_tests_that_run_through_a_shell);
    } else {
        add_skipped(tests, so_do_the_tests_of_one_suite->name, "cmake");
    }
    tcase_add_loop_test(tests, rules_hold_through_tail_calls_and_in_another_order, 0, 2);
    ADD_ROWS(tests, rules_hold_through_tail_calls_across_files_and_libraries, optimisers);
    tcase_add_test(tests, a_singletons_rule_keeps_its_test_where_arguments_may_pick_one);
    add_both_ways(tests, recording_keeps_the_programs_own_failure, 0, "");
    tcase_add_test(tests, the_first_releases_syntax_loads_whole);
    if (is_installed("clang++"))
        tcase_add_test(tests, rules_hold_in_another_build_until_a_leak_grows);
    else
        add_skipped(tests, rules_hold_in_another_build_until_a_leak_grows->name, "clang");
}
