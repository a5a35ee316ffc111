/* A user's Check suite, in which one test leaks and one fails for a reason of its own. */
#include "twins.h"

#include <check.h>
#include <scopecheck.h>

static struct helper *shared;

static void set_up(void)
{
    shared = start_helper();
}

static void tear_down(void)
{
    stop_helper(shared);
}

START_TEST(tidy)
{
    stop_helper(start_helper());
}
END_TEST

START_TEST(untidy)
{
    stop_unless_leaking(start_helper());
}
END_TEST

START_TEST(wrong)
{
    ck_assert_msg(!leaking, "its own fault");
}
END_TEST

int main(int argc, char **argv)
{
    leaking = argc == 2 && strcmp(argv[1], "leak") == 0;
    TCase *plain = tcase_create("plain"), *with_fixture = tcase_create("with_fixture");
    scopecheck_tcase(plain);
    tcase_add_test(plain, untidy);
    tcase_add_test(plain, wrong);
    tcase_add_test(plain, tidy);
    scopecheck_tcase(with_fixture);
    tcase_add_checked_fixture(with_fixture, set_up, tear_down);
    tcase_add_test(with_fixture, tidy);

    Suite *suite = suite_create("user");
    suite_add_tcase(suite, plain);
    suite_add_tcase(suite, with_fixture);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_VERBOSE);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
