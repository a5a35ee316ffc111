/* A descriptor that moves between a listing of /proc and the reading of its entries is not lost. */
#include "base/each.h"
#include "support/running.h"
#include "target/tree/holdings.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct stat watched; /* a folder in /proc */
static void (*move)(void);
static int moves_left, end;
static pid_t holder;

/* Stands in for the C library's, to move the descriptor after each listing of the folder. */
int closedir(DIR *folder) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    struct stat its;
    if (moves_left && !fstat(dirfd(folder), &its) && its.st_dev == watched.st_dev &&
        its.st_ino == watched.st_ino) {
        moves_left--;
        move();
    }
    return ((int (*)(DIR *))dlsym(RTLD_NEXT, "closedir"))(folder);
}

/* Returns the pipe's name. The folder stays open, so that it keeps its inode. */
static char *start_moving(const char *folder, void (*how)(void), int times)
{
    int ends[2];
    ck_assert(!fstat(open(folder, O_RDONLY), &watched) && !pipe(ends) && !close(ends[0]));
    end = ends[1];
    move = how;
    move();
    moves_left = times;
    return holdings_object_of(getpid(), end);
}

static void renumber(void)
{
    int next = fcntl(end, F_DUPFD, end + 10);
    ck_assert(next >= 0 && !close(end));
    end = next;
}

static void end_holder(void)
{
    ck_assert(!holder || (!kill(holder, SIGKILL) && waitpid(holder, NULL, 0) == holder));
    holder = 0;
}

static void hand_on(void)
{
    end_holder();
    holder = fork();
    ck_assert_int_ge(holder, 0);
    if (!holder) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
        _exit(0);
    }
}

static bool holds(const struct holdings *holdings, pid_t pid, const char *object)
{
    FOR_EACH (const struct holding, holding, holdings_of(holdings, object))
        if (holding->pid == pid)
            return true;
    return false;
}

START_TEST(a_descriptor_is_followed_to_its_new_number)
{
    g_autofree char *object = start_moving("/proc/self/fd", renumber, 3);
    struct holdings *holdings = holdings_new();
    ck_assert(holdings_add(holdings, getpid(), getpid()));
    ck_assert_int_eq(moves_left, 0);
    ck_assert_uint_eq(holdings_of(holdings, object)->len, 1);
    holdings_free(holdings);
}
END_TEST

START_TEST(a_descriptor_is_followed_to_its_new_holder)
{
    g_autofree char *object = start_moving("/proc", hand_on, 10);
    struct holdings *holdings = holdings_new();
    g_autoptr(GArray) hidden = holdings_add_all(holdings);
    ck_assert_int_eq(moves_left, 0);
    ck_assert(holds(holdings, holder, object));
    holdings_free(holdings);
    end_holder();
}
END_TEST

START_TEST(a_search_that_never_catches_up_says_so)
{
    g_free(start_moving("/proc", hand_on, INT_MAX));
    struct holdings *holdings = holdings_new();
    ck_assert_ptr_null(holdings_add_all(holdings));
    moves_left = 0;
    holdings_free(holdings);
    end_holder();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_descriptor_is_followed_to_its_new_number);
    tcase_add_test(tests, a_descriptor_is_followed_to_its_new_holder);
    tcase_add_test(tests, a_search_that_never_catches_up_says_so);
}
