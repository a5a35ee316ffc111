/* The page, as headless Chromium lays it out. probe.html does the measuring. */
#include "support/sample.h"

#include <unistd.h>

#define READABLE_CONTRAST 4.5 /* WCAG's level AA */

static json_t *measure(const struct report *report, bool dark)
{
    save_report("report.html", report_html, report);
    write_file("probe.html", read_file(TOP_SRCDIR "/tests/scopecheck/report/probe.html", NULL));
    struct run *run =
        RUN(ARGS("chromium", "--headless", "--disable-gpu", "--no-first-run", "--disable-sync",
                 "--disable-background-networking", "--disable-component-update",
                 "--user-data-dir=profile", "--allow-file-access-from-files",
                 dark ? "--blink-settings=preferredColorScheme=0"
                      : "--blink-settings=preferredColorScheme=1",
                 "--dump-dom", "probe.html", geteuid() == 0 ? "--no-sandbox" : NULL),
            .way = NATIVE);
    const char *start = strstr(run->out, "BEGIN%"), *end = g_strrstr(run->out, "END");
    expect(run, start && end, "the probe measured nothing");
    g_autofree char *text = g_uri_unescape_segment(start + strlen("BEGIN"), end, NULL);
    json_t *facts = json_loads(text, 0, NULL);

    ck_assert_int_eq(json_is_true(json_at(facts, "dark")), dark);
    ck_assert_double_ge(json_number_value(json_at(facts, "contrast")), READABLE_CONTRAST);
    ck_assert(json_is_true(json_at(facts, "folds")));
    ck_assert_json_int(facts, "overflow", 0);
    ck_assert_json_int(facts, "narrowOverflow", 0);
    ck_assert_json_int(facts, "clipped", 0);
    ck_assert_json_int(facts, "foreign", 0);
    ck_assert_json_int(facts, "deadLinks", 0);
    return facts;
}

START_TEST(ten_thousand_threads_stay_readable)
{
    enum { SCREEN = 800, SCREENS = 6 };
    json_t *facts = measure(sample_crowd(), _i);
    ck_assert_int_lt(json_integer_value(json_at(facts, "height")), SCREENS * SCREEN);
    ck_assert_json_int(facts, "groups", 1008);
    ck_assert_json_int(facts, "lines", 8);

    const char *text = json_string_value(json_at(facts, "text"));
    ck_assert_has(text, "5004 leaked");
    ck_assert_has(text, "accept_6 (server.c:6)");
    ck_assert_has(text, "Cycle of 1000");
    ck_assert_has(text, "995 more threads");
    ck_assert_has(text, "Cycle of 2 and 999 more like it");
    ck_assert_has(text, "Abandoned lock");
    ck_assert_has(text, "scope listener (server.c:1) 4000");
}
END_TEST

START_TEST(the_programs_text_stays_text)
{
    const char *text = json_string_value(json_at(measure(sample_hostile(), false), "text"));
    ck_assert_has(text, "why: " HOSTILE_SHOWN);
}
END_TEST

START_TEST(the_source_holds_none_of_the_programs_markup)
{
    save_report("report.html", report_html, sample_hostile());
    const char *page = read_file("report.html", NULL);
    ck_assert(g_utf8_validate(page, -1, NULL));
    ck_assert_has(page, "&lt;img src=x&gt;");
    ck_assert_lacks(page, "<img");
    ck_assert_lacks(page, "\x80\xae");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    tcase_add_test(tests, the_source_holds_none_of_the_programs_markup);
    if (!is_installed("chromium")) {
        add_skipped(tests, ten_thousand_threads_stay_readable->name, "chromium");
        add_skipped(tests, the_programs_text_stays_text->name, "chromium");
        return;
    }
    add_row(tests, ten_thousand_threads_stay_readable, false, "light");
    add_row(tests, ten_thousand_threads_stay_readable, true, "dark");
    tcase_add_test(tests, the_programs_text_stays_text);
}
