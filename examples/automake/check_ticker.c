#include "ticker.h"

#include <check.h>
#include <scopecheck.h>

START_TEST(it_ticks)
{
    struct ticker *ticker = ticker_start();
    ck_assert_ptr_nonnull(ticker);
    ticker_await(ticker, 3);
    ticker_stop(ticker);
}
END_TEST

START_TEST(it_restarts)
{
    struct ticker *ticker = ticker_start();
    ck_assert(ticker && ticker_restart(ticker));
    ticker_await(ticker, 3);
    ticker_stop(ticker);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("ticker");
    scopecheck_tcase(tests);
    tcase_add_test(tests, it_ticks);
    tcase_add_test(tests, it_restarts);

    Suite *suite = suite_create("ticker");
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_VERBOSE);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
