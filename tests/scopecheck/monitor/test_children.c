/* The whole process tree is checked, and no process in it can tell. */
#include "support/findings.h"

#define CHILDREN FIXTURE("children")
#define LEAKY FIXTURE("exits"), "_exit", "0", "leak"

static const struct {
    const char *name;
    const char *const *argv;
    const char *output;
    int in_parent, in_children; /* threads left behind */
} trees[] = {
    {"fork", ARGS(CHILDREN, "leak-in-child"), "[child: 0]", 0, 1},
    {"fork among threads", ARGS(CHILDREN, "fork-among-threads"), "[child: 0]", 0, 0},
    {"fork and exec", ARGS(CHILDREN, "fork", LEAKY), "[child: 0]", 0, 1},
    {"vfork and exec", ARGS(CHILDREN, "vfork", LEAKY), "[child: 0]", 1, 1},
    {"vfork and _exit", ARGS(CHILDREN, "vfork", "./missing"), "[child: 127]", 1, 0},
    {"posix_spawn", ARGS(CHILDREN, "posix_spawn", LEAKY), "[child: 0]", 0, 1},
    {"exec", ARGS(CHILDREN, "exec", LEAKY), "", 1, 0},
    {"failed exec", ARGS(CHILDREN, "exec", "./missing"), "[exec: ENOENT]", 1, 0},
    {"grandchild", ARGS(CHILDREN, "fork", CHILDREN, "fork", LEAKY), "[child: 0][child: 0]", 0, 1},
    {"pipeline", ARGS("sh", "-c", "\"$@\" | \"$@\" | \"$@\"; echo $?", "sh", LEAKY), "0\n", 0, 3},
    {"no stray child", ARGS(CHILDREN, "childless"), "", 1, 0},
};

START_TEST(every_process_is_checked)
{
    const __typeof__(*trees) *tree = &trees[ROW(_i)];
    struct run *run = RUN(tree->argv, .way = WAY(_i));
    expect_output(run, tree->output);
    expect_counts(run, .outlived = tree->in_parent + tree->in_children);

    bool launcher = WAY(_i) == LAUNCHER;
    expect_status(run, tree->in_parent || tree->in_children ? 23 : 0);
    size_t reports = launcher ? 1 : 1 + tree->in_children;
    expect(run, json_array_size(run->reports) == reports, "not %zu reports", reports);
    if (launcher && run->status)
        expect(run, strstr(run->err, "SUMMARY") == g_strrstr(run->err, "SUMMARY"),
               "more than one summary");
}
END_TEST

START_TEST(children_can_be_left_out)
{
    struct run *run =
        RUN(ARGS(CHILDREN, "fork", LEAKY), ARGS("--trace-children=no"), .way = WAY(_i));
    expect_clean(run);
}
END_TEST

START_TEST(an_explicit_exit_code_reaches_preloaded_children)
{
    struct run *run =
        RUN(ARGS(CHILDREN, "fork", LEAKY), ARGS("--error-exitcode=9"), .way = WAY(_i));
    expect_output(run, WAY(_i) == PRELOAD ? "[child: 9]" : "[child: 0]");
}
END_TEST

START_TEST(an_unchecked_child_is_listed)
{
    struct run *run = RUN(ARGS(CHILDREN, "fork", FIXTURE("exits.static"), "_exit", "0"));
    expect_status(run, 125);
    expect_text(run, "exits.static");
    expect_text(run, "not checked");
}
END_TEST

/* The shell reads until every copy of the pipe is closed, a copy kept by scopecheck too. */
START_TEST(a_daemon_does_not_hold_its_starter)
{
    const char *script = WAY(_i) == LAUNCHER ? "echo $(\"$1\" \"$0\" daemonise 2>&1)"
                                             : "echo $(LD_PRELOAD=$2 \"$0\" daemonise 2>&1)";
    struct run *run = RUN(ARGS("sh", "-c", script, CHILDREN, SCOPECHECK, SHIM), .way = NATIVE);
    expect(run, g_str_has_prefix(run->out, "started"), "it did not start");
}
END_TEST

START_TEST(the_users_preload_stays_first)
{
    struct run *run = RUN(ARGS("printenv", "LD_PRELOAD"), .env = ARGS("LD_PRELOAD=libm.so.6"));
    expect_clean(run);
    expect(run, g_str_has_prefix(run->out, "libm.so.6"), "LD_PRELOAD was replaced");
}
END_TEST

START_TEST(stdin_reaches_the_program)
{
    write_file("input", "one\ntwo\n");
    struct run *run = RUN(ARGS("cat"), .input = "input", .way = WAY(_i));
    expect_clean(run);
    expect_output(run, "one\ntwo\n");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS_BOTH_WAYS(tests, every_process_is_checked, trees);
    add_both_ways(tests, children_can_be_left_out, 0, "");
    add_both_ways(tests, an_explicit_exit_code_reaches_preloaded_children, 0, "");
    tcase_add_test(tests, an_unchecked_child_is_listed);
    add_both_ways(tests, a_daemon_does_not_hold_its_starter, 0, "");
    tcase_add_test(tests, the_users_preload_stays_first);
    add_both_ways(tests, stdin_reaches_the_program, 0, "");
}
