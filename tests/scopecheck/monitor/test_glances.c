/* A healthy process is never stopped as a whole, and a leak costs one pause. Any stop makes a
 * thread run, so a bystander whose activity stays the same has not been touched. */
#include "analysis/analysis.h"
#include "analysis/proof/history.h"
#include "support/running.h"
#include "support/sample.h"
#include "target/live/process.h"
#include "target/live/sightings.h"
#include "target/proc/proc_thread.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define UNREACHABLE "-byte heap block of this wait"

enum { CHECKS = 4 };

struct service {
    struct run *run;
    pid_t bystander;
};

static pid_t thread_called(const struct run *run, const char *word)
{
    g_autofree char *said = read_file(format("%s/stdout", run->folder), NULL);
    return (pid_t)strtol(strstr(said, word) + strlen(word), NULL, 10);
}

static struct service start_service(const char *program, const char *mode)
{
    struct run *run = target_start(ARGS(program, mode));
    return (struct service){run, thread_called(run, "bystander")};
}

static struct run *start_stranded(const char *mode)
{
    struct run *run = start_service(FIXTURE("healthy"), mode).run;
    kill(run->pid, SIGUSR1);
    run_await(run, "stranded");
    return run;
}

static uint64_t activity_of(struct service service)
{
    struct thread thread = {.tid = service.bystander};
    WHILE (service.run, proc_thread_peek(service.run->pid, &thread) != PROC_THREAD_BLOCKED)
        continue;
    uint64_t activity = proc_thread_activity(service.run->pid, service.bystander);
    ck_assert(activity);
    return activity;
}

static json_int_t leaked_after(const struct run *watch, int checks)
{
    json_t *report = await_checks(watch, checks);
    json_int_t leaked = json_integer_value(json_at(report, "summary/leaked"));
    json_decref(report);
    return leaked;
}

static const struct {
    const char *name, *why;
} keepers[] = {
    {"tree", UNREACHABLE},     {"list", UNREACHABLE},
    {"long", UNREACHABLE},     {"freed", UNREACHABLE},
    {"churn", UNREACHABLE},    {"stack", UNREACHABLE},
    {"register", UNREACHABLE}, {"mapping", "memory that has been freed"},
    {"table", UNREACHABLE},
};

START_TEST(only_a_new_leak_stops_the_process)
{
    struct service service = start_service(FIXTURE("healthy"), keepers[_i].name);
    uint64_t before = activity_of(service);
    struct run *watch = START_CHECK(service.run->pid, "--every=0.01");
    json_decref(await_checks(watch, CHECKS));
    expect(watch, activity_of(service) == before, "a healthy process was stopped");

    kill(service.run->pid, SIGUSR1);
    run_await(service.run, "stranded");
    expect(watch, leaked_after(watch, 2) == 1, "two checks have not found the leak");
    uint64_t after = activity_of(service);
    expect(watch, after != before, "the leak was proven without a stop");

    json_decref(await_checks(watch, CHECKS));
    kill(watch->pid, SIGINT);
    run_finish(watch);
    expect(watch, activity_of(service) == after, "the leak was proven again");
    expect_counts(watch, .leaked = 1);
    expect_text(watch, keepers[_i].why);
}
END_TEST

START_TEST(the_last_check_relies_on_no_partial_path)
{
    struct service service = start_service(FIXTURE("healthy"), "long");
    struct run *watch = START_CHECK(service.run->pid, "--every=1h");
    run_await(watch, "watching");
    kill(service.run->pid, SIGUSR1);
    run_await(service.run, "stranded");
    kill(watch->pid, SIGINT);
    run_finish(watch);
    expect_counts(watch, .leaked = 1);
}
END_TEST

/* On a loaded machine a check may never see it anywhere but on its way to the handler. */
START_TEST(a_deadlock_is_found_although_signals_keep_waking_it)
{
    struct run *watch = START_CHECK(start_stranded("profiled")->pid, "--every=0.01");
    WHILE (watch, leaked_after(watch, 0) != 1)
        continue;
}
END_TEST

START_TEST(an_excuse_is_told_of_and_ends_with_its_thread)
{
    enum { ENOUGH_FOR_A_LONG_EXCUSE = 20 };
    struct run *service = start_service(FIXTURE("healthy"), "vector").run;
    struct run *watch = START_CHECK(service->pid, "--every=0.01");
    ck_assert_int_eq(leaked_after(watch, ENOUGH_FOR_A_LONG_EXCUSE), 0);
    WHILE (watch, !strstr(json_dumps(await_checks(watch, 0), 0), "only a stop can tell"))
        continue;
    kill(service->pid, SIGUSR1);
    run_await(service, "stranded");
    expect(watch, leaked_after(watch, 2) == 1, "two checks have not found the leak");
}
END_TEST

/* The signal stays pending while job control holds the process. */
START_TEST(a_pending_signal_hides_no_deadlock)
{
    struct run *service = start_stranded("deadlock");
    kill(service->pid, SIGSTOP);
    WHILE (service, !is_wholly_stopped(service->pid))
        continue;
    ck_assert(tgkill(service->pid, thread_called(service, "deadlocked"), SIGPROF) == 0);
    expect_counts(CHECK(service->pid), .leaked = 1);
}
END_TEST

START_TEST(a_thread_that_is_mostly_in_malloc_hides_no_leak)
{
    struct run *service = start_stranded("arena"), *check;
    WHILE (service, !strstr((check = CHECK(service->pid))->err, "1 leaked"))
        expect_no_text(check, "stopped inside malloc");
}
END_TEST

/* Such code is unwound by its frame pointer, which /proc does not show. */
START_TEST(unoptimised_stacks_are_whole_without_a_stop)
{
    struct service service = start_service(FIXTURE("healthy.unoptimised"), "tree");
    uint64_t before = activity_of(service);
    struct run *check = CHECK(service.run->pid, "-v");
    expect(check, activity_of(service) == before, "it was stopped");
    expect(check,
           g_regex_match_simple("\\[sem_wait\\]:\ntake_job\\(\\)\n.*\nwork\\(\\)\n.*\nwho",
                                check->err, 0, 0),
           "the worker's stack is not whole");
    expect_no_text(check, "...");
    expect_text(check, "the global root leads to what it waits on");
}
END_TEST

START_TEST(a_register_clears_a_suspect_although_nothing_has_run)
{
    struct service service = start_service(FIXTURE("healthy"), "sleeper");
    uint64_t before = activity_of(service);
    struct run *check = CHECK(service.run->pid);
    expect(check, activity_of(service) == before, "it was stopped");
    expect_counts(check, .leaked = 0);
    expect_no_text(check, "not seen to stay");
}
END_TEST

/* A copy would keep open what the program closes meanwhile. */
START_TEST(a_glance_copies_no_idle_descriptor)
{
    struct run *service = start_service(FIXTURE("healthy"), "descriptors").run;
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pidfd_getfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {G_N_ELEMENTS(code), code};
    ck_assert(!prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L));
    ck_assert(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    struct run *check = CHECK(service->pid, "-v");
    expect_status(check, 0);
    expect_text(check, "the global root leads to what it waits on");
}
END_TEST

START_TEST(a_stop_finds_the_pointer_in_a_pipe)
{
    struct run *service = start_service(FIXTURE("healthy"), "pipe").run;
    struct run *check = CHECK(service->pid, "-v");
    expect_counts(check, .leaked = 0);
    expect_text(check, "unread data");
    kill(service->pid, SIGUSR1);
    run_await(service, "stranded");
    expect_counts(CHECK(service->pid), .leaked = 1);
}
END_TEST

START_TEST(a_lease_is_not_broken)
{
    struct run *service = start_service(FIXTURE("healthy"), "lease").run;
    struct run *check = CHECK(service->pid);
    expect_counts(check, .leaked = 0);
    expect_text(check, "may hold pointers that cannot be read");
    kill(service->pid, SIGUSR1);
    run_await(service, "stranded");
}
END_TEST

struct spy {
    struct history *history;
    struct memory *real;
    bool searched;
};

static size_t read_real(void *spy, uint64_t address, void *buffer, size_t size)
{
    return memory_read(((struct spy *)spy)->real, address, buffer, size);
}

/* Only a search of all memory asks this. */
static bool note_search(void *context, const struct mapping *mapping, struct range part,
                        GArray *ranges)
{
    struct spy *spy = context;
    spy->searched = true;
    return memory_written(spy->real, mapping, part, ranges);
}

static void leave_open(void *spy G_GNUC_UNUSED)
{
}

static void analyse_under_spy(struct snapshot *snapshot, void *data)
{
    static const struct memory_source source = {read_real, note_search, leave_open};
    struct spy *spy = data;
    spy->real = snapshot->memory;
    snapshot->memory = memory_new(&source, spy, g_array_ref((GArray *)memory_mappings(spy->real)));
    process_report_free(
        analysis_finish(analysis_new(snapshot, &(struct question){.history = spy->history})));
    memory_free(snapshot->memory);
    snapshot->memory = spy->real;
}

static bool glance_searches(pid_t pid, struct sightings *sightings, struct history *history)
{
    struct spy spy = {.history = history};
    struct inspection inspection = {.pid = pid, .glance = sightings};
    ck_assert(process_inspect(&inspection, analyse_under_spy, &spy, NULL));
    ck_assert_uint_eq(history_suspects(history)->len, 1);
    history_begin_another_glance(history, false);
    return spy.searched;
}

/* Makes one thread run, and go back to its wait. */
static void stir(pid_t tid)
{
    ck_assert(ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0);
    ck_assert(ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0);
    ck_assert_int_eq(waitpid(tid, NULL, __WALL), tid);
    ck_assert(ptrace(PTRACE_DETACH, tid, NULL, NULL) == 0);
}

START_TEST(a_glance_searches_again_only_if_a_thread_has_run)
{
    struct run *service = start_stranded("stack");
    struct sightings *sightings = sightings_new();
    struct history *history = history_new();
    history_begin_check(history, RELY_NEVER);
    ck_assert(glance_searches(service->pid, sightings, history));
    WHILE (service, glance_searches(service->pid, sightings, history))
        continue;

    stir(service->pid);
    ck_assert(glance_searches(service->pid, sightings, history));
    history_free(history);
    sightings_free(sightings);
}
END_TEST

START_TEST(a_stop_by_another_tool_clears_no_suspect)
{
    struct run *service = start_stranded("stack");
    struct sightings *sightings = sightings_new();
    struct history *history = history_new();
    history_begin_check(history, RELY_NEVER);
    glance_searches(service->pid, sightings, history);

    struct service waiter = {service,
                             g_array_index(history_suspects(history), struct suspect, 0).tid};
    stir(waiter.bystander);
    activity_of(waiter); /* which waits until it sleeps again */
    glance_searches(service->pid, sightings, history);
    ck_assert(g_array_index(history_suspects(history), struct suspect, 0).restless);
    history_free(history);
    sightings_free(sightings);
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS(tests, only_a_new_leak_stops_the_process, keepers);
    tcase_add_test(tests, the_last_check_relies_on_no_partial_path);
    tcase_add_test(tests, a_deadlock_is_found_although_signals_keep_waking_it);
    tcase_add_test(tests, an_excuse_is_told_of_and_ends_with_its_thread);
    tcase_add_test(tests, a_pending_signal_hides_no_deadlock);
    tcase_add_test(tests, a_thread_that_is_mostly_in_malloc_hides_no_leak);
    tcase_add_test(tests, unoptimised_stacks_are_whole_without_a_stop);
    tcase_add_test(tests, a_register_clears_a_suspect_although_nothing_has_run);
    tcase_add_test(tests, a_glance_copies_no_idle_descriptor);
    tcase_add_test(tests, a_stop_finds_the_pointer_in_a_pipe);
    tcase_add_test(tests, a_lease_is_not_broken);
    tcase_add_test(tests, a_glance_searches_again_only_if_a_thread_has_run);
    tcase_add_test(tests, a_stop_by_another_tool_clears_no_suspect);
}
