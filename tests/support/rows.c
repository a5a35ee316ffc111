#include "support/rows.h"

#include <fnmatch.h>
#include <glib.h>

void add_row(TCase *tests, const TTest *test, int row, const char *name_format, ...)
{
    va_list arguments;
    va_start(arguments, name_format);
    g_autofree char *row_name = g_strdup_vprintf(name_format, arguments);
    va_end(arguments);

    g_autofree char *name = g_strdup_printf("%s: %s", test->name, row_name);
    const char *wanted = g_getenv("TEST_ROWS");
    if (wanted && fnmatch(wanted, name, 0) != 0)
        return;

    /* Check keeps the pointers, not copies. */
    static GPtrArray *kept;
    if (!kept)
        kept = g_ptr_array_new();
    TTest *named = g_memdup2(test, sizeof *test);
    named->name = g_intern_string(name);
    g_ptr_array_add(kept, named);
    tcase_add_loop_test(tests, named, row, row + 1);
}

START_TEST(skipped)
{
}
END_TEST

/* Check has no skips, but it prints the name on the TAP line, where the driver sees the directive.
 */
void add_skipped(TCase *tests, const char *name, const char *needs)
{
    add_row(tests, skipped, 0, "%s # SKIP needs %s", name, needs);
}

void add_unless(TCase *tests, const TTest *test, int row, const char *missing)
{
    if (missing)
        add_skipped(tests, test->name, missing);
    else
        add_row(tests, test, row, "%d", row);
}
