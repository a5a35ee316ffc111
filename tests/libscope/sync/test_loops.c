/* scope_for(). */
#include "libscope/common.h"

enum { MOST = 100003 };
static const size_t counts[] = {0, 1, 2, 17, 1000, MOST};
static unsigned char visits[MOST];
static atomic_int arrived;

static int visit(size_t begin, size_t end, void *unused)
{
    if (begin >= end)
        return EDOM;
    for (size_t i = begin; i < end; i++)
        visits[i]++;
    return 0;
}

START_TEST(each_index_is_visited_once)
{
    size_t count = counts[_i / 2], right = 0;
    ck_assert_int_eq(scope_for(count, visit, NULL, SCOPE_OPTIONS(.max_concurrency = _i % 2 * 5)),
                     0);
    for (size_t i = 0; i < MOST; i++)
        right += visits[i] == (i < count);
    ck_assert_uint_eq(right, MOST);
}

static int add_length(size_t begin, size_t end, void *total)
{
    *(atomic_size_t *)total += end - begin;
    return 0;
}

START_TEST(the_largest_count_does_not_overflow)
{
    atomic_size_t total = 0;
    ck_assert_int_eq(scope_for(SIZE_MAX, add_length, &total, NULL), 0);
    ck_assert_uint_eq(total, SIZE_MAX);
}

static int meet(size_t begin, size_t end, void *unused)
{
    arrived++;
    wait_until(&arrived, 4);
    return 0;
}

START_TEST(even_the_first_indices_run_side_by_side)
{
    ck_assert_int_eq(scope_for(4, meet, NULL, SCOPE_OPTIONS(.max_concurrency = 4)), 0);
}

static int crawl(size_t begin, size_t end, void *fails_at)
{
    for (size_t i = begin; i < end; i++, usleep(100))
        if (i == (size_t)fails_at)
            return scope_fail(EDOM, "index %zu", i);
    return 0;
}

START_TEST(an_error_or_a_deadline_stops_an_endless_loop)
{
    ck_assert_int_eq(scope_for(SIZE_MAX, crawl, NUMBER(20), NULL), EDOM);
    ck_assert_str_eq(scope_last_error()->message, "index 20");
    ck_assert_str_eq(scope_last_error()->task, "crawl");
    ck_assert_int_eq(scope_for(SIZE_MAX, crawl, NUMBER(-1), SCOPE_OPTIONS(.timeout = SCOPE_MS(2))),
                     SCOPE_ETIMEDOUT);
    ck_assert_int_eq(scope_for(1, crawl, NULL, SCOPE_OPTIONS(SUPERVISE)), EINVAL);
    ck_assert_int_eq(scope_for(1, NULL, NULL, NULL), EINVAL);
}

static int shut_down(size_t begin, size_t end, void *scope)
{
    scope_shutdown(scope, SCOPE_FOREVER);
    return scope_fail(SCOPE_ESHUTDOWN, "stopping");
}

START_TEST(a_loop_that_a_shutdown_leaves_unfinished_fails)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        code = scope_for(10, shut_down, s, NULL);
    }
    ck_assert_int_eq(code, SCOPE_EFAILED);
    ck_assert_ptr_nonnull(scope_error_find(scope_last_error(), SCOPE_ESHUTDOWN));
}

static int add_rows(size_t begin, size_t end, void *total)
{
    int code = 0;
    for (size_t row = begin; row < end && !code; row++)
        code = scope_for(row, add_length, total, NULL);
    return code;
}

START_TEST(loops_nest)
{
    atomic_size_t total = 0;
    ck_assert_int_eq(scope_for(1000, add_rows, &total, NULL), 0);
    ck_assert_uint_eq(total, 999 * 1000 / 2);
}

static struct scope_mutex total_lock;

static void unlock(void *mutex)
{
    scope_mutex_unlock(mutex);
}

static int add_under_lock(size_t begin, size_t end, void *total)
{
    int code = scope_mutex_lock(&total_lock) ?: scope_finally(unlock, &total_lock);
    return code ? code : add_length(begin, end, total);
}

START_TEST(a_cleanup_runs_when_its_range_ends)
{
    atomic_size_t total = 0;
    ck_assert_int_eq(scope_for(1000, add_under_lock, &total, NULL), 0);
    ck_assert_uint_eq(total, 1000);
}

static int listen_then_cancel(size_t begin, size_t end, void *calls)
{
    if (begin == 0)
        return scope_on_cancel(count_call, calls);
    scope_cancel(scope_value(calls), NULL);
    return SCOPE_ECANCELED;
}

START_TEST(a_cancel_callback_ends_with_its_range)
{
    atomic_int calls = 0;
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        code = scope_for(2, listen_then_cancel, &calls,
                         SCOPE_OPTIONS(.max_concurrency = 1, .key = &calls, .value = s));
    }
    ck_assert_int_eq(code, SCOPE_ECANCELED);
    ck_assert_int_eq(calls, 0);
}

static void panic_in_cleanup(void *calls)
{
    count_call(calls);
    panic_task(NULL, NULL);
}

static int leave_panicking_cleanup(size_t begin, size_t end, void *calls)
{
    return scope_finally(panic_in_cleanup, calls);
}

START_TEST(a_panic_in_a_cleanup_stops_the_loop)
{
    atomic_int calls = 0;
    ck_assert_int_eq(
        scope_for(1000, leave_panicking_cleanup, &calls, SCOPE_OPTIONS(.max_concurrency = 1)),
        SCOPE_EPANIC);
    assert_contains(scope_last_error()->message, "index 7 is out of range");
    ck_assert_int_eq(calls, 1);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_cleanup_runs_when_its_range_ends);
    tcase_add_test(tests, a_cancel_callback_ends_with_its_range);
    tcase_add_test(tests, a_panic_in_a_cleanup_stops_the_loop);
    tcase_add_loop_test(tests, each_index_is_visited_once, 0, 2 * sizeof counts / sizeof *counts);
    tcase_add_test(tests, the_largest_count_does_not_overflow);
    tcase_add_test(tests, even_the_first_indices_run_side_by_side);
    tcase_add_test(tests, an_error_or_a_deadline_stops_an_endless_loop);
    tcase_add_test(tests, a_loop_that_a_shutdown_leaves_unfinished_fails);
    tcase_add_test(tests, loops_nest);
}
