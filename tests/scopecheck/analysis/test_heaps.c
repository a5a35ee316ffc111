/* A heap that cannot be understood limits the proofs; it never makes a false one. */
#include "support/running.h"

#define HEAPS FIXTURE("heaps")
#define JEMALLOC "libjemalloc.so.2"
#define LIMITED "proofs were limited"

static void expect_cycle_alone(const struct run *run, int outlived)
{
    expect_counts(run, .leaked = 2, .outlived = outlived);
    expect_status(run, 23);
    expect(run, has_function(finding_with(run, "verdict", "leaked"), "stack", "lock_both"),
           "the cycle was not found");
}

START_TEST(a_sound_heap_has_no_limits)
{
    struct run *run = RUN(ARGS(HEAPS, "with-lost-waiter"), .way = WAY(_i));
    expect_counts(run, .leaked = 3, .outlived = 1);
    expect_no_text(run, LIMITED);
}
END_TEST

START_TEST(a_heap_that_was_never_used_has_no_limits)
{
    struct run *program = START(ARGS(FIXTURE("relock")), .way = NATIVE);
    struct run *run = CHECK(program->pid);
    WHILE (run, run->status != 23)
        run = CHECK(program->pid);
    expect_no_text(run, LIMITED);
}
END_TEST

START_TEST(verbose_says_what_keeps_a_waiter_reachable)
{
    struct run *run = RUN(ARGS(HEAPS, "intact"), ARGS("-v"));
    expect_cycle_alone(run, 1);
    expect_text(run, "not proven: ");
    expect_text(run, "holder");
}
END_TEST

static const struct {
    const char *name;
} damages[] = {{"huge-size"}, {"zero-size"}, {"odd-size"}, {"cleared-flag"}};

START_TEST(a_corrupt_heap_limits_proofs)
{
    struct run *run = RUN(ARGS(HEAPS, damages[ROW(_i)].name), .way = WAY(_i));
    expect_cycle_alone(run, 1);
    expect_text(run, LIMITED);
}
END_TEST

START_TEST(jemalloc_limits_proofs)
{
    struct run *run =
        RUN(ARGS(HEAPS, "with-lost-waiter"), .way = WAY(_i),
            .env = ARGS("LD_PRELOAD=" JEMALLOC, "MALLOC_CONF=background_thread:true"));
    expect_cycle_alone(run, 2);
    expect(run, summary_count(run, "background") > 0, "jemalloc's threads are not background");
    expect_text(run, LIMITED);
}
END_TEST

START_TEST(untouched_pages_stay_untouched)
{
    struct run *program = START(ARGS(HEAPS, "untouched"), .way = NATIVE);
    run_await(program, "ready");
    g_autofree char *option = g_strdup_printf("--pid=%d", program->pid);
    struct run *check = RUN(NULL, ARGS(option));
    expect_counts(check, .leaked = 3);
    write_file("checked", "");
    run_finish(program);
    expect_output(program, "ready\n0 touched");
}
END_TEST

static bool has_jemalloc(void)
{
    g_autofree char *complaint = NULL;
    return g_spawn_command_line_sync("env LD_PRELOAD=" JEMALLOC " true", NULL, &complaint, NULL,
                                     NULL) &&
           !*complaint;
}

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    add_both_ways(tests, a_sound_heap_has_no_limits, 0, "");
    tcase_add_test(tests, a_heap_that_was_never_used_has_no_limits);
    tcase_add_test(tests, verbose_says_what_keeps_a_waiter_reachable);
    ADD_ROWS_BOTH_WAYS(tests, a_corrupt_heap_limits_proofs, damages);
    if (has_jemalloc())
        add_both_ways(tests, jemalloc_limits_proofs, 0, "");
    else
        add_skipped(tests, jemalloc_limits_proofs->name, JEMALLOC);
    tcase_add_test(tests, untouched_pages_stay_untouched);
}
