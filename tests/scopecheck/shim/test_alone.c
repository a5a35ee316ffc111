/* The shim clears a process by itself exactly when no thread of the program's is left. A copy of it
 * that has no analyser shows when it would have asked for one. */
#include "support/findings.h"
#include "support/running.h"

static const struct {
    const char *name;
    bool asks;
} modes[] = {{"io_uring", false}, {"no-proc", false}, {"clone", true}, {"clone-no-proc", true}};

static struct run *run_without_analyser(const char *const *argv, const char *behind_shim)
{
    g_autofree char *preload = g_strconcat("LD_PRELOAD=./libscopecheck.so:", behind_shim, NULL);
    struct run *copy = RUN(ARGS("cp", SHIM, "."), .way = NATIVE);
    expect_status(copy, 0);
    return RUN(argv, .env = ARGS(preload), .way = NATIVE);
}

START_TEST(it_asks_only_about_the_programs_threads)
{
    enum { NO_IO_URING = 77 };
    struct run *run = run_without_analyser(ARGS(FIXTURE("other_threads"), modes[_i].name), "");
    if (modes[_i].asks)
        expect_text(run, "not checked: the analyser could not be started");
    else
        expect_silence(run);
    if (run->status != NO_IO_URING)
        expect_status(run, modes[_i].asks ? 125 : 0);
}
END_TEST

START_TEST(an_unchecked_descendant_keeps_its_status)
{
    const char *program = FIXTURE("other_threads");
    struct run *run =
        run_without_analyser(ARGS("sh", "-c", "\"$0\" clone; printf $?", program), "");
    expect_text(run, "not checked");
    expect_output(run, "0");
    expect_status(run, 125);
}
END_TEST

#define ELSEWHERE "(cd /; \"$0\" return 0 $1); echo its status is $? >&2"
#define HERE "\"$0\" return 0 leak"

/* The suppression file cannot be found from the descendant's folder. */
static const struct {
    const char *name, *script, *mode, *option;
    int status;
} strays[] = {
    {"leak", ELSEWHERE, "leak", .status = 125},
    {"no-thread-left", ELSEWHERE, "", .status = 0},
    {"children-not-traced", ELSEWHERE, "leak", "--trace-children=no", .status = 0},
    {"findings-before", HERE "; " ELSEWHERE, "leak", .status = 23},
    {"findings-after", ELSEWHERE "; " HERE, "leak", .status = 23},
};

START_TEST(a_descendant_whose_check_fails_fails_the_first_process)
{
    write_file("local.supp", "thread:libvendor.so\n");
    struct run *run = RUN(ARGS("sh", "-c", strays[_i].script, FIXTURE("exits"), strays[_i].mode),
                          ARGS("--suppressions=local.supp", strays[_i].option), .way = PRELOAD);
    expect_text(run, "its status is 0");
    expect_status(run, strays[_i].status);
    if (strays[_i].status == 125)
        expect_text(run, "was not checked");
}
END_TEST

/* In each of these a program cannot read its ancestors' mappings. */
static const struct {
    const char *name, *command;
    bool lacks_proc; /* which the fixture needs */
} hideouts[] = {
    {"user",
     .command = "setpriv --reuid=65534 --inh-caps=+dac_override --ambient-caps=+dac_override"},
    {"user-namespace", .command = "unshare -Ur"},
    {"pid-namespace", .command = "unshare -Urpf --mount-proc"},
    {"no-proc", .command = "unshare -Urm sh -c 'mount -t tmpfs none /proc && \"$@\"; exit $?' sh",
     .lacks_proc = true},
};

START_TEST(a_descendant_that_cannot_see_its_ancestors_keeps_its_status)
{
    const char *hideout = hideouts[_i].command;
    g_autofree char *script = g_strdup_printf(
        "%s \"$0\" clone; printf $?; %s env | grep -c DESCENDANT", hideout, hideout);
    const char *program = hideouts[_i].lacks_proc ? "true" : FIXTURE("other_threads");
    struct run *run = RUN(ARGS("sh", "-c", script, program), .way = PRELOAD);
    expect_text(run, "scopecheck: ");
    expect_output(run, "00\n");
}
END_TEST

START_TEST(the_first_process_is_still_the_first_in_a_sandbox)
{
    expect_status(
        RUN(ARGS("unshare", "-Ur", FIXTURE("exits"), "return", "0", "leak"), .way = PRELOAD), 23);
}
END_TEST

START_TEST(an_unchecked_program_keeps_its_own_failure)
{
    struct run *run = run_without_analyser(ARGS(FIXTURE("exits"), "return", "7", "leak"), "");
    expect_text(run, "not checked");
    expect_status(run, 7);
}
END_TEST

START_TEST(a_join_finds_the_latest_thread_with_its_handle)
{
    struct run *run = run_without_analyser(ARGS(FIXTURE("overtaken")), FIXTURE("overtaken.so"));
    expect_silence(run);
    expect_status(run, 0);
}
END_TEST

/* --scope has the process checked at its exec too. */
START_TEST(the_report_is_that_of_the_last_program_in_the_process)
{
    struct run *run = RUN(ARGS("env", FIXTURE("exits"), "return", "0", "leak"),
                          ARGS("--scope=main"), .way = PRELOAD);
    expect_status(run, 23);
    expect_counts(run, .outlived = 1);
    expect_no_text(run, "another run");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS(tests, it_asks_only_about_the_programs_threads, modes);
    tcase_add_test(tests, an_unchecked_program_keeps_its_own_failure);
    tcase_add_test(tests, a_join_finds_the_latest_thread_with_its_handle);
    tcase_add_test(tests, an_unchecked_descendant_keeps_its_status);
    ADD_ROWS(tests, a_descendant_whose_check_fails_fails_the_first_process, strays);
    for (int i = 0; i < (int)G_N_ELEMENTS(hideouts); i++) {
        g_autofree char *probe = g_strconcat(hideouts[i].command, " true", NULL);
        if (command_works(probe))
            add_row(tests, a_descendant_that_cannot_see_its_ancestors_keeps_its_status, i, "%s",
                    hideouts[i].name);
        else
            add_skipped(tests, hideouts[i].name, "root or user namespaces");
    }
    add_unless(tests, the_first_process_is_still_the_first_in_a_sandbox, 0,
               command_works("unshare -Ur true") ? NULL : "user namespaces");
    tcase_add_test(tests, the_report_is_that_of_the_last_program_in_the_process);
}
