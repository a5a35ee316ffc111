/* The table can be trusted: its ratios are right, and unequal work fails the run. */
#include "support/run.h"

static const struct {
    const char *name, *peer, *shown;
    int status;
} cases[] = {
    {"a target that is met", "peer = echo 8 sum\nmax peer = 0.5", "0.250  <= 0.5   met", 0},
    {"a target that is missed", "peer = echo 1 sum\nmax peer = 0.5", "2.000  <= 0.5   MISSED", 0},
    {"a target of our own", "max = 1", "<= 1     MISSED", 0},
    {"a variable", "peer = FIGURE=4 sh -c 'echo $FIGURE sum'", "0.500", 0},
    {"a missing peer", "peer = ./missing", "skipped", 0},
    {"a peer that hangs", "peer = sleep 1000\ntimeout = 2", "hangs", 0},
    {"another checksum", "peer = echo 8 other", "WRONG WORK", 1},
    {"other work by design", "peer = echo 8 other\nsame work = false", "0.250", 0},
    {"no checksum", "peer = echo 8", "FAILED", 1},
    {"a peer that fails", "peer = false", "FAILED", 1},
    {"a target without its peer", "max nobody = 1", "", 1},
};

START_TEST(a_row_is_judged)
{
    g_autofree char *rows = g_strdup_printf(
        "[unwanted]\nunit = ns\nours = false\n[wanted]\nunit = ns\nours = echo 2 sum\n%s\n",
        cases[_i].peer);
    write_file("rows.ini", rows);
    struct run *run = RUN(ARGS(BUILT("tests/bench/bench"), "want*", "rows.ini"), .way = NATIVE);
    expect_status(run, cases[_i].status);
    expect(run, strstr(run->out, cases[_i].shown), "the table lacks '%s'", cases[_i].shown);
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS(tests, a_row_is_judged, cases);
}
