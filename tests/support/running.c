#include "support/running.h"

#include <glob.h>
#include <signal.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60, POLL_MICROSECONDS = 1000 };

pid_t run_await_pid(struct run *run)
{
    run_await(run, "ready ");
    g_autofree char *out = read_file(format("%s/stdout", run->folder), NULL);
    pid_t pid = (pid_t)strtol(out + strlen("ready "), NULL, 10);
    ck_assert_int_gt(pid, 1);
    return pid;
}

struct run *target_start(const char *const *argv)
{
    struct run *target = START(argv, .way = NATIVE);
    run_await(target, "ready\n");
    return target;
}

void target_finish(struct run *target)
{
    write_file("done", "");
    run_finish(target);
    expect_status(target, 0);
}

const char *format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_intern_string(text);
}

/* Each check writes the report anew. One may be under way already. */
json_t *await_checks(const struct run *watch, int count)
{
    const char *report = format("%s/report.json", watch->folder);
    for (int i = 0; i <= count; i++) {
        unlink(report);
        run_await_report(watch);
    }
    return json_load_file(report, 0, NULL);
}

int number_from_environment(const char *name, int otherwise)
{
    const char *text = g_getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

bool keep_trying(const struct run *run, gint64 since, const char *condition)
{
    g_usleep(POLL_MICROSECONDS);
    expect(run, g_get_monotonic_time() - since < PATIENCE_SECONDS * G_TIME_SPAN_SECOND,
           "for ever: %s", condition);
    return true;
}

const char *thread_states(pid_t pid)
{
    g_autoptr(GString) states = g_string_new(NULL);
    g_autoptr(GDir) tasks = g_dir_open(format("/proc/%d/task", pid), 0, NULL);
    for (const char *tid; tasks && (tid = g_dir_read_name(tasks));) {
        g_autofree char *line = NULL;
        if (g_file_get_contents(format("/proc/%d/task/%s/stat", pid, tid), &line, NULL, NULL))
            g_string_append_c(states, strrchr(line, ')')[2]);
    }
    return g_intern_string(states->str);
}

bool is_wholly_stopped(pid_t pid)
{
    const char *states = thread_states(pid);
    return *states && !states[strspn(states, "T")];
}

void expect_refusal(const struct run *run, const char *text)
{
    expect_status(run, 125);
    expect_text(run, text);
    expect(run, strchr(run->err, '\n') == strrchr(run->err, '\n'), "more than one line");
    expect(run, !run->json, "it wrote a report");
}

bool command_works(const char *command_line)
{
    g_autofree char *out = NULL, *err = NULL;
    int status = -1;
    g_spawn_command_line_sync(command_line, &out, &err, &status, NULL);
    return status == 0;
}

const char *dumper_needs(enum dumper dumper)
{
    if (dumper == GCORE)
        return is_installed("gcore") ? NULL : "gcore";
    return command_works(
               "sh -c 'grep -x core /proc/sys/kernel/core_pattern && ulimit -c unlimited'")
               ? NULL
               : "core dumps in the working directory";
}

/* It stays in the test's process group, which Check kills. */
struct run *target_start_dumpable(const char *const *argv)
{
    struct run *target = g_new0(struct run, 1);
    target->folder = g_get_current_dir();
    target->command_line = g_strjoinv(" ", (char **)argv);
    write_file("stdout", "");
    write_file("stderr", "");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "sh", "-c",
                            "ulimit -c $(ulimit -Hc); exec \"$@\" >stdout 2>stderr", "sh", NULL);
    g_strv_builder_addv(builder, (const char **)argv);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    ck_assert(g_spawn_async(NULL, words, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                            NULL, NULL, &target->pid, NULL));
    run_await(target, "ready\n");
    return target;
}

struct run *check_dump(const struct run *target, pid_t pid, enum dumper dumper)
{
    if (dumper == GCORE) {
        struct run *gcore =
            RUN(ARGS("gcore", format("%d", pid)), .way = NATIVE, .env = ARGS("DEBUGINFOD_URLS="));
        expect_status(gcore, 0);
    } else {
        kill(pid, SIGABRT);
        WHILE (target, strspn(thread_states(pid), "Z") < strlen(thread_states(pid)))
            continue;
    }
    glob_t cores;
    expect(target, glob("core*", 0, NULL, &cores) == 0, "no core was dumped");
    struct run *run = RUN(NULL, .options = ARGS(format("--core=%s", cores.gl_pathv[0])));
    unlink(cores.gl_pathv[0]);
    globfree(&cores);
    return run;
}
