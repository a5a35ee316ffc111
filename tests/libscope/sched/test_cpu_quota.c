/* The core count under control groups, read from a folder that stands in for /sys/fs/cgroup. */
#include "libscope/common.h"
#include "sched/quota.h"

#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

static const struct {
    const char *groups;
    const char *files[3][2];
    int cores;
} cases[] = {
    {"0::/a/b\n", {{"a/b/cpu.max", "150000 100000\n"}}, 2},
    {"0::/a/b\n", {{"a/b/cpu.max", "max 100000\n"}, {"a/cpu.max", "300000 100000\n"}}, 3},
    {"0::/a/b\n", {{"a/b/cpu.max", "1000 100000\n"}, {"a/cpu.max", "300000 100000\n"}}, 1},
    {"0::/unseen\n", {{"cpu.max", "400000 100000\n"}}, 4},
    {"0::/\n", {{"cpu.max", "max 100000\n"}}, INT_MAX},
    {"2:cpuset:/\n1:cpu,cpuacct:/a\n0::/\n",
     {{"cpu/a/cpu.cfs_quota_us", "250000\n"}, {"cpu/a/cpu.cfs_period_us", "50000\n"}},
     5},
    {"1:cpu:/a\n",
     {{"cpu/a/cpu.cfs_quota_us", "-1\n"}, {"cpu/a/cpu.cfs_period_us", "50000\n"}},
     INT_MAX},
    {"nonsense\n0::/a\n", {{"a/cpu.max", "5 0\n"}}, INT_MAX},
};

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    fclose(file);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    return remove(path);
}

START_TEST(tightest_quota_counts_and_is_rounded_up)
{
    char top[] = P_tmpdir "/scope-quota-XXXXXX";
    ck_assert(mkdtemp(top) && chdir(top) == 0);
    const char *folders[] = {"a", "a/b", "cpu", "cpu/a"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        ck_assert_int_eq(mkdir(folders[i], 0700), 0);
    write_file("groups", cases[_i].groups);
    for (size_t i = 0; cases[_i].files[i][0]; i++)
        write_file(cases[_i].files[i][0], cases[_i].files[i][1]);
    int cores = scope__quota_cores("groups", top);
    nftw(top, remove_entry, 4, FTW_DEPTH);
    ck_assert_int_eq(cores, cases[_i].cores);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, tightest_quota_counts_and_is_rounded_up, 0,
                        sizeof cases / sizeof *cases);
}
