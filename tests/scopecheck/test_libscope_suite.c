/* libscope's own tests and examples leave nothing behind, and behave the same when checked. */
#include "support/scopes.h"

#include <stdlib.h>

#define OPTIONS ARGS("--on-hang=kill")

static char **programs;

START_TEST(it_passes_and_is_clean)
{
    g_autofree char *program = g_build_filename(TOP_BUILDDIR, programs[_i], NULL);
    struct run *run = RUN(ARGS(program), OPTIONS, .env = ARGS("SCOPE_TREES=500"));
    /* One test there has its process exit while a task is asleep. */
    bool exits_in_scope = g_str_has_suffix(program, "/test_process");
    expect_counts(run, .outlived = exits_in_scope);
    expect_status(run, exits_in_scope ? 23 : 0);
    expect(run, strstr(run->out, "ok 1 ") && !strstr(run->out, "not ok"), "its tests did not pass");
}
END_TEST

/* Every wait in these ends, so any proof at any moment would be false. */
START_TEST(nothing_is_proven_of_a_program_that_makes_progress)
{
    struct run *run = RUN(ARGS(FIXTURE("busy"), getenv("BUSY_ROUNDS") ?: "300"));
    expect_clean(run);
}
END_TEST

/* The one example that does not use libscope is the only one to be reported. */
START_TEST(the_examples_are_clean)
{
    struct run *run = RUN(ARGS(TOP_SRCDIR "/tests/libscope/test_examples.sh"), OPTIONS,
                          .env = ARGS("top_builddir=" TOP_BUILDDIR));
    expect(run, strstr(run->out, "ok 1 ") && !strstr(run->out, "not ok"), "they did not pass");
    expect(run, json_array_size(run->findings), "the leaking handler was not reported");
    for (size_t i = 0; i < json_array_size(run->findings); i++) {
        json_t *created = json_object_get(json_array_get(run->findings, i), "created");
        expect(run,
               g_str_has_suffix(text_of(json_array_get(created, 0), "file"), "handler_leaky.c"),
               "another example was reported");
    }
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    programs = g_strsplit(LIBSCOPE_TESTS, " ", -1);
    for (int i = 0; programs[i]; i++)
        add_row(tests, it_passes_and_is_clean, i, "%s", programs[i]);
    tcase_add_test(tests, nothing_is_proven_of_a_program_that_makes_progress);
    tcase_add_test(tests, the_examples_are_clean);
}
