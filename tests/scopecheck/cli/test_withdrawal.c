/* What a later check does to the findings of an earlier one. */
#include "support/sample.h"

enum { FUTEX = 0x1000, ELSEWHERE = 0x2000, ABSENT = 0, GONE = VERDICTS };

/* A check that finds one thread waiting at `futex`, or no thread. */
static struct process_report *check_of(enum verdict verdict, uint64_t futex)
{
    struct process_report *process = sample_process(report_new(), "./server");
    process->lists_all_threads = true;
    if (futex != ABSENT)
        sample_thread(process, verdict, "sem_wait", "work:1", "main:2")->position.futex = futex;
    return process;
}

static struct finding *only(const struct process_report *process)
{
    ck_assert_uint_eq(process->findings->len, 1);
    return process->findings->pdata[0];
}

static const struct {
    const char *name;
    uint64_t later;
    int verdict; /* afterwards */
    enum scope_kind scope;
    bool partial, exited, settled, deliberate;
} courses[] = {
    {"still there, though no longer proven", FUTEX, .verdict = VERDICT_LEAKED},
    {"elsewhere", ELSEWHERE, .verdict = GONE},
    {"ended", ABSENT, .verdict = GONE},
    {"the process left no thread", ABSENT, GONE, .exited = true},
    {"not part of the later check", ABSENT, VERDICT_LEAKED, .partial = true},
    {"elsewhere in a partial check", ELSEWHERE, GONE, .partial = true},
    {"ended by an exec", ABSENT, VERDICT_LEAKED, .exited = true, .settled = true},
    {"outlived a region", ABSENT, VERDICT_OUTLIVED, .scope = SCOPE_KIND_REGION},
    {"was meant to outlive it", ABSENT, GONE, SCOPE_KIND_REGION, .deliberate = true},
};

START_TEST(a_leak_is_withdrawn_if_its_thread_moves_on)
{
    struct process_report *process = check_of(VERDICT_LEAKED, FUTEX);
    struct process_report *later = check_of(VERDICT_LIVE, courses[_i].later);
    only(process)->scope_kind = courses[_i].scope;
    only(process)->settled = courses[_i].settled;
    only(process)->deliberate = courses[_i].deliberate;
    later->lists_all_threads = !courses[_i].partial;

    g_auto(GStrv) lines = process_report_withdraw(process, courses[_i].exited ? NULL : later);
    ck_assert_int_eq(process->findings->len ? only(process)->verdict : GONE, courses[_i].verdict);
    ck_assert_uint_eq(g_strv_length(lines), courses[_i].verdict != VERDICT_LEAKED);
    if (lines[0])
        ck_assert_has(lines[0], "withdrawn: thread 2 was reported as leaked in sem_wait");
}
END_TEST

START_TEST(a_proof_does_not_hide_the_scope_that_was_outlived)
{
    struct process_report *process = check_of(VERDICT_OUTLIVED, FUTEX);
    only(process)->scope_kind = SCOPE_KIND_LIBRARY;
    only(process)->scope.name = "libplugin.so";
    process_report_merge(process, check_of(VERDICT_LEAKED, FUTEX));
    ck_assert_int_eq(only(process)->verdict, VERDICT_LEAKED);
    g_strfreev(process_report_withdraw(process, NULL));
    ck_assert_int_eq(only(process)->verdict, VERDICT_OUTLIVED);
    ck_assert_str_eq(only(process)->scope.name, "libplugin.so");
}
END_TEST

START_TEST(a_leak_that_lasts_to_the_end_stands)
{
    struct process_report *process = check_of(VERDICT_LEAKED, FUTEX);
    struct process_report *at_exec = check_of(VERDICT_LEAKED, FUTEX);
    only(at_exec)->settled = true;
    process_report_merge(process, at_exec);
    g_strfreev(process_report_withdraw(process, NULL));
    ck_assert_int_eq(only(process)->verdict, VERDICT_LEAKED);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, a_leak_is_withdrawn_if_its_thread_moves_on, courses);
    tcase_add_test(tests, a_proof_does_not_hide_the_scope_that_was_outlived);
    tcase_add_test(tests, a_leak_that_lasts_to_the_end_stands);
}
