/* A watch keeps nothing of the threads, names and libraries that have gone. */
#include "support/running.h"

#include "cli/commands.h"
#include "monitor/occasions/watch.h"

#include <malloc.h>
#include <signal.h>

/* Keeping one name a round would take more than the slack. */
enum { ROUNDS = 100, SLACK_BYTES = 8 * ROUNDS, WATCHES = 12 };

struct footprint {
    size_t heap, libraries;
};

static size_t count_mapped_libraries(void)
{
    g_autofree char *maps = read_file("/proc/self/maps", NULL);
    g_auto(GStrv) pieces = g_strsplit(maps, "/code-", -1);
    return g_strv_length(pieces) - 1;
}

static struct run *target;

static void *watch_generations(void *session)
{
    static int generation;
    struct watch *watch = watch_new(session);
    for (int round = 0; round < ROUNDS; round++, generation++) {
        g_autofree char *line = g_strdup_printf("generation %d.", generation);
        g_autofree char *path = g_build_filename(target->folder, "stdout", NULL);
        for (bool begun = false; !begun; g_usleep(200)) {
            g_autofree char *said = read_file(path, NULL);
            begun = strstr(said, line);
            if (run_has_ended(target))
                expect(target, false, "it has ended");
        }
        if (!watch_round(watch, (struct inspection){0}, NULL))
            ck_abort_msg("round %d failed", generation);
        kill(target->pid, SIGUSR1);
    }
    watch_end(watch);
    return NULL;
}

/* On a thread of its own, whose cache of free blocks ends with it, and without the samples, whose
 * limit is too far off for this test. */
static struct footprint measure_watch(struct session *session)
{
    g_thread_join(g_thread_new(NULL, watch_generations, session));
    g_array_set_size(session->report->samples, 0);
    return (struct footprint){mallinfo2().uordblks, count_mapped_libraries()};
}

START_TEST(memory_stays_level)
{
    target = START(ARGS(FIXTURE("churn"), FIXTURE("guest.so")), .way = PRELOAD);
    const char *const *arguments = ARGS("", format("--pid=%d", target->pid), "--every=1", "-q");
    struct session *session = open_session(options_parse((char **)arguments, NULL), NULL);
    session->root = target->pid;
    session_member(session, target->pid);

    /* Tables and GLib's caches grow for a while, but a leak would show in every watch. */
    struct footprint early, late = measure_watch(session);
    int watches = 1;
    do {
        early = late;
        late = measure_watch(session);
    } while (late.heap > early.heap + SLACK_BYTES && ++watches < WATCHES);
    ck_assert_uint_gt(late.libraries, 0);
    ck_assert_uint_le(late.libraries, early.libraries + 1);
    ck_assert_uint_le(late.heap, early.heap + SLACK_BYTES);
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    tcase_add_test(tests, memory_stays_level);
}
