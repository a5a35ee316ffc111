/* Bad input gets one line that names the cause, and a status that is never 0. */
#include "support/findings.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define CLEAN_PROGRAM ARGS(FIXTURE("exits"), "return", "0")

static void expect_refusal(const struct run *run, int status, const char *cause)
{
    expect_status(run, status);
    expect_text(run, cause);
    const char *end = strchr(run->err, '\n');
    expect(run, g_str_has_prefix(run->err, "scopecheck: ") && end && !end[1],
           "stderr is not one line from scopecheck");
}

static const struct {
    const char *name, *cause;
} bad_options[] = {
    {"--no-such-option=1", "no-such-option"},
    {"--timeout=soon", "soon"},
    {"--timeout=-1", "timeout"},
    {"--error-exitcode=256", "256"},
    {"--fail-on=leaks", "leaks"},
    {"--on-hang=maybe", "maybe"},
    {"--debug=3", "debug"},
    {"--num-callers=0", "num-callers"},
    {"--json=missing/report.json", "missing/report.json"},
    {"--json=folder", "folder"},
    {"--log-file=missing/log", "missing/log"},
    {"--suppressions=missing.supp", "missing.supp"},
    {"--suppressions=folder", "folder"},
    {"--suppressions=bad.supp", "bad.supp:3"},
};

START_TEST(a_bad_option_is_refused)
{
    ck_assert_int_eq(mkdir("folder", 0755), 0);
    write_file("bad.supp", "# fine\nleaked:fine\nthis is no rule\n");
    struct run *run =
        RUN(CLEAN_PROGRAM, ARGS(bad_options[ROW(_i)].name), .way = WAY(_i), .no_json = true);
    expect_refusal(run, 125, bad_options[ROW(_i)].cause);
    if (WAY(_i) == LAUNCHER)
        expect(run, !*run->out, "the program was run for nothing");
}
END_TEST

START_TEST(a_report_in_a_closed_folder_is_refused)
{
    ck_assert_int_eq(mkdir("closed", 0555), 0);
    struct run *run =
        RUN(ARGS("true"), ARGS("--json=closed/report.json"), .no_json = true, .unprivileged = true);
    expect_refusal(run, 125, "closed/report.json");
}
END_TEST

START_TEST(the_launcher_reads_the_environment_too)
{
    expect_refusal(RUN(CLEAN_PROGRAM, .env = ARGS("SCOPECHECK_OPTIONS=bogus=1")), 125, "bogus");

    const char *const *leaky = ARGS(FIXTURE("exits"), "return", "0", "leak");
    const char *const *env = ARGS("SCOPECHECK_OPTIONS=error-exitcode=9");
    struct run *run = RUN(leaky, .env = env);
    expect_status(run, 9);
    run = RUN(leaky, ARGS("--error-exitcode=8"), env);
    expect_status(run, 8);
}
END_TEST

START_TEST(no_program_is_an_error)
{
    struct run *run = RUN(NULL, .no_json = true);
    expect_status(run, 125);
    expect_text(run, "--help");
}
END_TEST

START_TEST(options_after_the_program_are_its_own)
{
    struct run *run = RUN(ARGS(SCOPECHECK, "echo", "-v", "--json=x", "--", ""), .way = NATIVE);
    expect_status(run, 0);
    expect_output(run, "-v --json=x -- \n");
}
END_TEST

static const struct {
    const char *name;
    int status;
} bad_programs[] = {
    {"./missing", 127},    {"missing-from-the-path", 127}, {"./folder", 126},
    {"./plain-file", 126}, {"./lost-interpreter", 127},
};

START_TEST(a_program_that_cannot_run_fails_as_in_env)
{
    ck_assert_int_eq(mkdir("folder", 0755), 0);
    write_file("plain-file", "");
    write_file("lost-interpreter", "#!/no/such/shell\n");
    ck_assert_int_eq(chmod("lost-interpreter", 0755), 0);
    expect_refusal(RUN(ARGS(bad_programs[_i].name), .env = ARGS("PATH=/usr/bin:/bin")),
                   bad_programs[_i].status, bad_programs[_i].name);
}
END_TEST

START_TEST(a_static_program_is_no_pass)
{
    ck_assert_int_eq(symlink(FIXTURE("exits.static"), "program"), 0);
    expect_refusal(RUN(ARGS("./program", "return", "0")), 125, "static");
}
END_TEST

START_TEST(becoming_a_static_program_is_no_pass)
{
    struct run *run =
        RUN(ARGS(FIXTURE("children"), "exec", FIXTURE("exits.static"), "return", "0"));
    expect_refusal(run, 125, "not checked");
}
END_TEST

START_TEST(a_setuid_program_is_no_pass)
{
    enum { NOBODY = 65534 };
    const char *program = share_with_nobody(FIXTURE("exits"));
    ck_assert(!chown(program, NOBODY, NOBODY) && !chmod(program, S_ISUID | 0755));
    expect_refusal(RUN(ARGS(program, "return", "0")), 125, "setuid");
}
END_TEST

static bool can_make_setuid_program(void)
{
    struct statvfs mount;
    return geteuid() == 0 && !statvfs(g_get_tmp_dir(), &mount) && !(mount.f_flag & ST_NOSUID);
}

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS_BOTH_WAYS(tests, a_bad_option_is_refused, bad_options);
    tcase_add_test(tests, a_report_in_a_closed_folder_is_refused);
    tcase_add_test(tests, the_launcher_reads_the_environment_too);
    tcase_add_test(tests, no_program_is_an_error);
    tcase_add_test(tests, options_after_the_program_are_its_own);
    ADD_ROWS(tests, a_program_that_cannot_run_fails_as_in_env, bad_programs);
    tcase_add_test(tests, a_static_program_is_no_pass);
    tcase_add_test(tests, becoming_a_static_program_is_no_pass);
    if (can_make_setuid_program())
        tcase_add_test(tests, a_setuid_program_is_no_pass);
    else
        add_skipped(tests, a_setuid_program_is_no_pass->name, "root, and setuid in TMPDIR");
}
