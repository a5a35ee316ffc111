/* The shim never causes a crash, a hang or a false pass, however awkward the program. */
#include "support/findings.h"

#define ORDEALS FIXTURE("ordeals")

static const struct {
    const char *name, *program, *mode;
} ordeals[] = {
    {"a fork storm", ORDEALS, "fork-storm"},
    {"_Fork", ORDEALS, "unseen-fork"},
    {"exit in a vfork child", ORDEALS, "exit-in-vfork-child"},
    {"cancellation", ORDEALS, "cancellation"},
    {"a handle that its thread frees", ORDEALS, "handle-freed-by-thread"},
    {"the smallest stack", ORDEALS, "minimum-stack"},
    {"a coroutine", ORDEALS, "coroutine"},
    {"no address space left", ORDEALS, "no-address-space"},
    {"no descriptors left", ORDEALS, "no-descriptors"},
    {"dropped privileges", ORDEALS, "drop-privileges"},
    {"seccomp", ORDEALS, "seccomp"},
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
}
END_TEST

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
        RUN(ARGS(ORDEALS, obstacles[ROW(_i)].name, "leak"), .way = WAY(_i), .no_json = true);
    bool launcher_has_room = WAY(_i) == LAUNCHER && ROW(_i) == 0;
    expect_output(run, "survived");
    expect_status(run, launcher_has_room ? 23 : 125);
    expect_text(run, launcher_has_room ? "forget_thread" : "not checked");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS_BOTH_WAYS(tests, it_passes_when_clean, ordeals);
    ADD_ROWS_BOTH_WAYS(tests, its_leak_is_found, ordeals);
    add_both_ways(tests, threads_that_exit_at_once_give_one_report, 0, "");
    ADD_ROWS_BOTH_WAYS(tests, a_check_that_is_prevented_is_no_pass, obstacles);
}
