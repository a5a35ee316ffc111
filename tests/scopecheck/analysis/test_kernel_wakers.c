/* A wait that the kernel could end is not proven, though no pointer leads to it. */
#include "support/running.h"

#define PLAIN FIXTURE("kernel_wakers")
#define RAW FIXTURE("kernel_wakers-RAW")

static const struct {
    const char *name, *program;
    int leaked, outlived;
} at_exit[] = {
    {"own-child", PLAIN, 0, 1},
    {"anothers-child", PLAIN, 1, 0},
    {"input", PLAIN, 0, 1},
    {"real-time-input", PLAIN, 0, 1},
    {"own-death-signal", PLAIN, 0, 1},
    {"anothers-death-signal", PLAIN, 1, 0},
    {"changed", RAW, 1, 0},
    {"requeued", RAW, 0, 1},
    {"requeued-and-unmapped", RAW, 0, 1},
    {"cleared-at-exit", RAW, 0, 2},
};

START_TEST(the_wait_is_judged_at_exit)
{
    struct run *run = RUN(ARGS(at_exit[_i].program, at_exit[_i].name));
    expect_counts(run, .leaked = at_exit[_i].leaked, .outlived = at_exit[_i].outlived);
}
END_TEST

static const struct {
    const char *name, *program;
} unshimmed[] = {
    {"own-child", PLAIN},    {"own-death-signal", PLAIN}, {"requeued", RAW},
    {"in-file", RAW},        {"cleared-at-exit", RAW},    {"shared-timer", PLAIN},
    {"shared-epoll", PLAIN},
};

START_TEST(nothing_is_proven_without_the_shim)
{
    ck_assert(g_file_set_contents("word", "\0\0\0", 4, NULL));
    struct run *program =
        START(ARGS(unshimmed[_i].program, unshimmed[_i].name, "stay"), .way = NATIVE);
    run_await(program, "resting");
    struct run *run = CHECK(program->pid);
    kill(program->pid, SIGKILL);
    expect_counts(run, .leaked = 0);
    expect_status(run, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS(tests, the_wait_is_judged_at_exit, at_exit);
    ADD_ROWS(tests, nothing_is_proven_without_the_shim, unshimmed);
}
