/* A wrapper calls the version of its function that the program was linked with. */
#include "support/running.h"

#include <sys/stat.h>

static const struct {
    const char *name;
} functions[] = {{"posix_spawn"}, {"posix_spawnp"}, {"quick_exit"}};

START_TEST(each_version_does_as_it_does_natively)
{
    write_file("script", "echo ran\n");
    ck_assert(!chmod("script", 0755));
    const char *const programs[] = {FIXTURE("old_versions-OLD"), FIXTURE("old_versions")};
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        struct run *native = RUN(ARGS(programs[i], functions[_i].name), .way = NATIVE);
        expect_status(native, 0);
        struct run *run = RUN(ARGS(programs[i], functions[_i].name));
        expect_status(run, 0);
        expect_output(run, native->out);
    }
}
END_TEST

START_TEST(a_library_keeps_its_own_daemon)
{
    const char *preload = format("LD_PRELOAD=%s %s", SHIM, FIXTURE("own_daemon.so"));
    struct run *run = RUN(ARGS("true"), .env = ARGS(preload), .way = NATIVE);
    expect_status(run, 0);
    expect_output(run, "own\n");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS(tests, each_version_does_as_it_does_natively, functions);
    tcase_add_test(tests, a_library_keeps_its_own_daemon);
}
