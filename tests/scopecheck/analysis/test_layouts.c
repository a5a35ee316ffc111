/* Each part of glibc's layout is read rightly, and a glibc that is not as the table says proves
 * nothing false. `make check-platforms` repeats this on other versions. */
#include "analysis/glibc/glibc.h"
#include "support/findings.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#define ALLOCATIONS FIXTURE("allocations")
#define LIMITED "proofs were limited"
#define HUGE_PAGES "GLIBC_TUNABLES=glibc.malloc.hugetlb=2"

static const struct {
    const char *name, *reason;
    int leaked;
} places[] = {
    {"main-heap", "unreachable", 1},     {"other-heap", "unreachable", 1},
    {"big-chunk", "unreachable", 1},     {"thread-cache", "freed", 1},
    {"beyond-thread-cache", "freed", 1}, {"join", "behind", 3},
    {"relock", "dead-owner", 1},
};

static void expect_exact(int place, const char *const *environment)
{
    struct run *run = RUN(ARGS(ALLOCATIONS, places[place].name), .env = environment);
    expect_counts(run, .leaked = places[place].leaked, .outlived = 1);
    finding_with(run, "reason", places[place].reason);
    expect_no_text(run, LIMITED);
}

START_TEST(the_layout_is_read)
{
    expect_exact(_i, NULL);
}
END_TEST

START_TEST(it_is_read_with_huge_pages)
{
    expect_exact(_i, ARGS(HUGE_PAGES));
}
END_TEST

START_TEST(a_heap_in_pieces_is_not_called_corrupt)
{
    struct run *run = RUN(ARGS(ALLOCATIONS, "long-heap"), .env = ARGS(HUGE_PAGES));
    expect_counts(run, .leaked = 1, .outlived = 1);
    expect_no_text(run, "corrupt");
}
END_TEST

/* Runs the program on a copy of our own glibc that claims to be another release. */
static struct run *run_with_version(const char *mode, unsigned release)
{
    Dl_info libc;
    size_t size;
    ck_assert(dladdr(gnu_get_libc_version(), &libc));
    g_autofree char *file = read_file(libc.dli_fname, &size);
    static const char before[] = "release version 2.";
    char *banner = memmem(file, size, before, strlen(before));
    ck_assert_ptr_nonnull(banner);
    banner[strlen(before)] = (char)('0' + release / 10);
    banner[strlen(before) + 1] = (char)('0' + release % 10);
    ck_assert(g_file_set_contents("libc.so.6", file, (gssize)size, NULL));
    return RUN(ARGS(ALLOCATIONS, mode), .env = ARGS("LD_LIBRARY_PATH=."));
}

START_TEST(a_newer_version_proves_nothing)
{
    unsigned release = glibc_layouts[glibc_layout_count - 1].last + 1;
    struct run *run = run_with_version(places[_i].name, release);
    expect_counts(run, .outlived = places[_i].leaked + 1);
    g_autofree char *cause = g_strdup_printf("glibc 2.%u are unknown", release);
    expect_text(run, cause);
}
END_TEST

/* As when a distribution has backported a change. */
START_TEST(the_wrong_row_is_noticed)
{
    const struct glibc_layout *real = glibc_layout_of(gnu_get_libc_version());
    const struct glibc_layout *claimed = &glibc_layouts[_i];
    struct run *run = run_with_version("other-heap", claimed->first);
    if (claimed->fast_bins == real->fast_bins && claimed->heap_header == real->heap_header) {
        expect_counts(run, .leaked = 1, .outlived = 1);
    } else {
        expect_counts(run, .outlived = 2);
        expect_text(run, "the heap is not laid out as it is in glibc");
    }
}
END_TEST

START_TEST(a_snapshot_needs_a_row_for_both_its_neighbours)
{
    ck_assert_ptr_nonnull(glibc_layout_of("2.39"));
    ck_assert_ptr_eq(glibc_layout_of("2.39.9000"), glibc_layout_of("2.39"));
    for (const char *const *version = ARGS("2.41.9000", "2.42.9000", "2.33", "3.36", "2.", "");
         *version; version++)
        ck_assert_msg(!glibc_layout_of(*version), "%s has a row", *version);
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS(tests, the_layout_is_read, places);
    ADD_ROWS(tests, it_is_read_with_huge_pages, places);
    tcase_add_test(tests, a_heap_in_pieces_is_not_called_corrupt);
    ADD_ROWS(tests, a_newer_version_proves_nothing, places);
    tcase_add_loop_test(tests, the_wrong_row_is_noticed, 0, (int)glibc_layout_count);
    tcase_add_test(tests, a_snapshot_needs_a_row_for_both_its_neighbours);
}
