/* Suppression files, as people write and save them. */
#include "support/findings.h"

/* One thread of each verdict, all created by c11_leaks. */
#define PROGRAM ARGS(FIXTURE("threads"), "c11-leaks")

static const struct {
    const char *name, *text;
    struct counts left;
} files[] = {
    {"empty", "", {1, 1, 1}},
    {"no match", "leaked:no_such_function\n", {1, 1, 1}},
    {"one verdict", "leaked:c11_leaks\n", {0, 1, 1}},
    {"its own stack", "outlived:c11_idle\n", {1, 1, 0}},
    {"another verdict's stack", "leaked:c11_idle\n", {1, 1, 1}},
    {"wildcard and anchors", "leaked:^c11_*_twice$\noutlived:^11_idle\n", {0, 1, 1}},
    {"source file", "unjoined:threads.c\n", {1, 0, 1}},
    {"TSan's syntax", "race:other\nthread:c11_leaks\n", {0, 0, 0}},
    {"CRLF", "# note\r\nleaked:c11_leaks$\r\noutlived:c11_idle$\r\n", {0, 1, 0}},
    {"BOM", "\xef\xbb\xbfleaked:c11_leaks\n", {0, 1, 1}},
    {"stray space", "\n\n  leaked: c11_leaks \t\n \n\toutlived:c11_idle", {0, 1, 0}},
};

START_TEST(rules_excuse_what_they_name)
{
    struct counts left = files[ROW(_i)].left;
    int faults = left.leaked + left.unjoined + left.outlived;
    write_file("rules", files[ROW(_i)].text);
    struct run *run = RUN(PROGRAM, ARGS("--suppressions=rules"), .way = WAY(_i));
    expect_counts_at(__FILE__, __LINE__, run, left);
    expect(run, summary_count(run, "suppressed") == 3 - faults, "wrong count of suppressed");
    expect_status(run, faults ? 23 : 0);
}
END_TEST

START_TEST(several_files_add_up)
{
    write_file("first", "leaked:c11_leaks\n");
    write_file("second", "unjoined:c11_leaks\noutlived:c11_leaks\n");
    struct run *run =
        RUN(PROGRAM, ARGS("--suppressions=first", "--suppressions=second"), .way = WAY(_i));
    expect_clean(run);
}
END_TEST

START_TEST(a_relative_path_survives_chdir)
{
    write_file("rules", "outlived:forget_thread\n");
    struct run *run = RUN(ARGS(FIXTURE("exits"), "chdir-clearenv", "0", "leak"),
                          ARGS("--suppressions=rules"), .way = WAY(_i));
    expect_clean(run);
}
END_TEST

START_TEST(generated_rules_excuse_their_findings_alone)
{
    struct run *run = RUN(PROGRAM, ARGS("--gen-suppressions"));
    expect_status(run, 23);
    const char *start = strstr(run->err, "# Suppressions");
    const char *end = start ? strstr(start, "\n\n") : NULL;
    expect(run, end, "no rules were printed");
    g_autofree char *rules = g_strndup(start, end - start);
    write_file("rules", rules);

    run = RUN(PROGRAM, ARGS("--suppressions=rules"));
    expect_clean(run);
    run = RUN(ARGS(FIXTURE("exits"), "return", "0", "leak"), ARGS("--suppressions=rules"));
    expect_counts(run, .outlived = 1);
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS_BOTH_WAYS(tests, rules_excuse_what_they_name, files);
    add_both_ways(tests, several_files_add_up, 0, "");
    add_both_ways(tests, a_relative_path_survives_chdir, 0, "");
    tcase_add_test(tests, generated_rules_excuse_their_findings_alone);
}
