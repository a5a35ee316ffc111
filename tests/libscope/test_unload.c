/* Loads the shared library by hand, so that dlclose really unloads it. */
#include "support/suite.h"

#include <dlfcn.h>
#include <pthread.h>
#include <scope.h>

/* Callbacks have fixed signatures. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { TASKS = 8 };

static __typeof__(scope_run) *run;
static __typeof__(scope_go) *go;
static pthread_barrier_t barrier;
static pthread_key_t key;
static int started, ended;

static void count_end(void *unused)
{
    __atomic_fetch_add(&ended, 1, __ATOMIC_RELAXED);
}

static int mark_worker(struct scope *s, void *unused)
{
    __atomic_fetch_add(&started, 1, __ATOMIC_RELAXED);
    pthread_setspecific(key, &key);
    pthread_barrier_wait(&barrier);
    return 0;
}

static int occupy_workers(struct scope *s, void *unused)
{
    for (int i = 0; i < TASKS; i++)
        go(s, mark_worker, NULL);
    pthread_barrier_wait(&barrier);
    return 0;
}

START_TEST(dlclose_joins_every_pool_thread)
{
    pthread_key_create(&key, count_end);
    pthread_barrier_init(&barrier, NULL, TASKS + 1);
    for (int round = 1; round <= 10; round++) {
        void *library = dlopen(LIBSCOPE_SO, RTLD_NOW);
        ck_assert_msg(library, "%s", dlerror());
        run = dlvsym(library, "scope_run", "LIBSCOPE_1");
        go = dlvsym(library, "scope_go", "LIBSCOPE_1");
        ck_assert_int_eq(run(occupy_workers, NULL, NULL), 0);
        dlclose(library);
        ck_assert_ptr_null(dlopen(LIBSCOPE_SO, RTLD_NOW | RTLD_NOLOAD));
        ck_assert_int_eq(started, round * TASKS);
        ck_assert_int_eq(ended, started);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, dlclose_joins_every_pool_thread);
}
