/* What an error holds, and panics. */
#include "libscope/common.h"

START_TEST(own_codes_are_no_errno)
{
    const int codes[] = {SCOPE_ECANCELED, SCOPE_ETIMEDOUT, SCOPE_EPANIC};
    for (int i = 0; i < 3; i++) {
        ck_assert_int_gt(abs(codes[i]), 4095);
        assert_contains(scope_strerror(codes[i]), "scope: ");
    }
}

static int wrap_failure(struct scope *s, void *unused)
{
    scope_fail(ENOENT, "open %s", "a\nb");
    return scope_wrap(EPROTO, "load");
}

START_TEST(error_has_message_task_site_and_cause)
{
    char site[256], expected[1024];
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        snprintf(site, sizeof site, "%s:%d", __FILE__, __LINE__ + 1);
        scope_go(s, wrap_failure, NULL);
    }
    const struct scope_error *error = scope_last_error();
    ck_assert_int_eq(error->code, EPROTO);
    ck_assert_str_eq(error->task, "wrap_failure");
    ck_assert_str_eq(error->site, site);
    ck_assert_ptr_eq(scope_error_find(error, ENOENT), error->cause);
    snprintf(expected, sizeof expected,
             "load (wrap_failure at %s)\ncaused by: open a\\x0ab (wrap_failure at %s)\n", site,
             site);
    char *text = error_text(error);
    ck_assert_str_eq(text, expected);
    free(text);
}

static int return_other_code(struct scope *s, void *unused)
{
    scope_fail(ENOENT, "dealt with");
    return EIO;
}

START_TEST(bare_code_is_described_and_takes_no_other_message)
{
    ck_assert_int_eq(scope_run(return_other_code, NULL, SCOPE_OPTIONS(.name = "job")), EIO);
    ck_assert_str_eq(scope_last_error()->message, strerror(EIO));
    ck_assert_str_eq(scope_last_error()->task, "job");
}

START_TEST(long_message_is_whole_and_a_kept_error_outlives_the_next)
{
    scope_fail(EIO, "%5000d", 1);
    const struct scope_error *kept = scope_error_keep(scope_last_error());
    scope_fail(ENOENT, "next");
    ck_assert_uint_eq(strlen(kept->message), 5000);
    scope_error_release(kept);
}

START_TEST(aggregate_prints_each_member)
{
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(SUPERVISE)) {
        for (int i = 0; i < 66; i++)
            scope_go(s, return_code, NUMBER(EIO));
    }
    char *text = error_text(scope_last_error());
    assert_contains(text, "66 failures:\n  failure 5 (return_code at ");
    assert_contains(text, ")\n  and 2 more\n");
    free(text);
}

__attribute__((noinline)) static int deep_culprit(void)
{
    scope_panic("index %d is out of range", 7);
}

static int clean_up_and_panic(struct scope *s, void *counter)
{
    scope_finally(count_call, counter);
    return deep_culprit();
}

START_TEST(panic_is_an_error_with_a_trace_and_runs_cleanups)
{
    atomic_int cleaned = 0;
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        scope_spawn(s, clean_up_and_panic, &cleaned, SCOPE_TASK(.dedicated = _i));
    }
    ck_assert_int_eq(code, SCOPE_EPANIC);
    ck_assert_int_eq(cleaned, 1);
    const struct scope_error *error = scope_last_error();
    ck_assert_str_eq(error->message, "scope: panic recovered: index 7 is out of range");
#if __has_include(<libunwind.h>)
    ck_assert_msg(strncmp(error->trace, "deep_culprit", 12) == 0, "%s", error->trace);
    assert_contains(error->trace, "\nclean_up_and_panic");
#endif
}

static void panic_outside(void)
{
    scope_panic("nobody catches this");
}

static int abort_task(struct scope *s, void *unused)
{
    fputs("aborting\n", stderr);
    abort();
}

static void abort_inside(void)
{
    exit(scope_run(abort_task, NULL, NULL));
}

START_TEST(abort_and_a_panic_outside_any_task_are_fatal)
{
    assert_dies(panic_outside, "nobody catches this");
    assert_dies(abort_inside, "aborting");
}

static int defer_local(struct scope *s, void *finally)
{
    atomic_int local = 0;
    int code = finally ? scope_finally(count_call, &local) : scope_defer(s, count_call, &local);
    ck_assert_int_eq(code, EINVAL);
    ck_assert_int_eq(local, 1);
    return 0;
}

START_TEST(cleanup_of_a_dying_local_runs_at_once_and_fails_the_scope)
{
    ck_assert_int_eq(scope_run(defer_local, NUMBER(_i), NULL), EINVAL);
}

START_TEST(negated_errno_is_described)
{
    ck_assert_str_eq(scope_strerror(-EIO), strerror(EIO));
}

START_TEST(repeated_panic_has_the_same_trace)
{
    const struct scope_error *errors[2];
    for (int i = 0; i < 2; i++) {
        ck_assert_int_eq(scope_run(panic_task, NULL, NULL), SCOPE_EPANIC);
        errors[i] = scope_error_keep(scope_last_error());
    }
#if __has_include(<libunwind.h>)
    assert_contains(errors[0]->trace, "panic_task");
    ck_assert_str_eq(errors[0]->trace, errors[1]->trace);
#endif
    scope_error_release(errors[0]);
    scope_error_release(errors[1]);
}

START_TEST(failing_with_a_code_of_zero_still_fails)
{
    ck_assert_int_eq(scope_fail(0, "truncated"), SCOPE_EFAILED);
    ck_assert_int_eq(scope_wrap(0, "load"), SCOPE_EFAILED);
    ck_assert_str_eq(scope_last_error()->cause->message, "truncated");
    assert_contains(scope_strerror(SCOPE_EFAILED), "scope: ");
}

static int open_missing(void)
{
    return access("/nonexistent", F_OK) ? scope_fail(errno, "optional") : 0;
}

static int fail_after_handling(struct scope *s, void *way)
{
    ck_assert_int_eq(open_missing(), ENOENT);
    switch ((intptr_t)way) {
    case 0:
        return access("/nonexistent", F_OK) ? errno : 0;
    case 1:
        return access("/nonexistent", F_OK) ? scope_wrap(errno, "required") : 0;
    case 2:
        return close(-1) ? scope_wrap(errno, "required") : 0;
    default:
        scope_error_clear();
        return ENOENT;
    }
}

START_TEST(handled_failure_attaches_to_no_later_error)
{
    ck_assert_int_eq(scope_run(fail_after_handling, NUMBER(_i), NULL), _i == 2 ? EBADF : ENOENT);
    char *text = error_text(scope_last_error());
    ck_assert_msg(!strstr(text, "optional"), "%s", text);
    free(text);
}

static int fail_with_negated_errno(struct scope *s, void *passed_on)
{
    ck_assert(access("/nonexistent", F_OK));
    ck_assert_int_eq(scope_fail(-errno, "optional"), -ENOENT);
    return passed_on || access("/nonexistent", F_OK) ? -errno : 0;
}

START_TEST(negated_errno_gets_only_its_own_message)
{
    ck_assert_int_eq(scope_run(fail_with_negated_errno, NUMBER(_i), NULL), -ENOENT);
    ck_assert_str_eq(scope_last_error()->message, _i ? "optional" : strerror(ENOENT));
}

static int pass_failure_on(struct scope *s, void *as_errno)
{
    int code = open_missing();
    if (as_errno)
        return errno;
    close(-1); /* a cleanup that fails in another way */
    return code;
}

START_TEST(failure_that_is_passed_on_keeps_its_message)
{
    ck_assert_int_eq(scope_run(pass_failure_on, NUMBER(_i), NULL), ENOENT);
    ck_assert_str_eq(scope_last_error()->message, "optional");
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, own_codes_are_no_errno);
    tcase_add_test(tests, error_has_message_task_site_and_cause);
    tcase_add_test(tests, bare_code_is_described_and_takes_no_other_message);
    tcase_add_test(tests, long_message_is_whole_and_a_kept_error_outlives_the_next);
    tcase_add_test(tests, aggregate_prints_each_member);
    tcase_add_loop_test(tests, panic_is_an_error_with_a_trace_and_runs_cleanups, 0, 2);
    tcase_add_test(tests, abort_and_a_panic_outside_any_task_are_fatal);
    tcase_add_loop_test(tests, cleanup_of_a_dying_local_runs_at_once_and_fails_the_scope, 0, 2);
    tcase_add_test(tests, negated_errno_is_described);
    tcase_add_test(tests, repeated_panic_has_the_same_trace);
    tcase_add_test(tests, failing_with_a_code_of_zero_still_fails);
    tcase_add_loop_test(tests, handled_failure_attaches_to_no_later_error, 0, 4);
    tcase_add_loop_test(tests, negated_errno_gets_only_its_own_message, 0, 2);
    tcase_add_loop_test(tests, failure_that_is_passed_on_keeps_its_message, 0, 2);
}
