#include "cli/commands.h"

#include "base/error.h"
#include "cli/output.h"
#include "cli/rules.h"
#include "monitor/check.h"
#include "monitor/listen/listener.h"
#include "monitor/modes/modes.h"
#include "monitor/program.h"
#include "monitor/stream.h"
#include "target/proc/proc_process.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool print_report(const struct session *session, const struct report *report, GError **error)
{
    return output_text(session->outlet.data, report, session->root, session->text_fd, error);
}

static bool log_text(const struct session *session, const GString *text, GError **error)
{
    return output_log(session->outlet.data, text, session->root, session->text_fd, error);
}

static bool save_report(const struct session *session, GError **error)
{
    const struct options *options = session->outlet.data;
    bool saved = output_files(options, session->report, session->root, error);
    g_autoptr(GString) news = g_string_new(options->notices->str);
    saved &= rules_record(options, session->report, session->root, news, saved ? error : NULL);
    stream_write(session->text_fd, news);
    return saved;
}

static bool refresh_report(const struct session *session, GError **error)
{
    return output_refresh(session->outlet.data, session->report, session->root, error);
}

/* Returns NULL, or a whole message. */
static const char *find_misplaced_option(const struct options *options)
{
    bool watching = options->pids && options->settings.every > 0;
    if (options->settings.fail_on_growth && options->settings.every == 0)
        return "--fail-on=growth needs --every";
    if (options->program)
        return NULL;
    if (options->settings.every > 0 && !options->pids)
        return "--every needs a program that scopecheck runs, or --pid";
    if (options->settings.timeout > 0 && !watching)
        return "--timeout needs a program that scopecheck runs, or --pid with --every";
    if (options->settings.on_hang != ON_HANG_DEFAULT)
        return "--on-hang needs a program that scopecheck runs";
    if (options->settings.abort_on_error)
        return "--abort-on-error needs a program that scopecheck runs";
    return NULL;
}

struct session *open_session(struct options *options, GError **error)
{
    const char *refusal = find_misplaced_option(options);
    if (!refusal && !options->core && !proc_process_ids_agree())
        refusal = "/proc is not mounted for this PID namespace";
    if (refusal)
        g_set_error_literal(error, SCOPECHECK_ERROR, ERROR_FAILED, refusal);
    struct suppressions *rules = refusal ? NULL : rules_load(options, error);
    if (!rules) {
        options_free(options);
        return NULL;
    }
    struct outlet outlet = {
        print_report, log_text, save_report, refresh_report, (GDestroyNotify)options_free, options};
    return session_new(&options->settings, rules, outlet);
}

/* As /dev/stdout or /dev/fd/3 would. */
static bool is_destination(const struct session *session, int fd)
{
    const struct options *options = session->outlet.data;
    struct stat open_file, named;
    for (int format = 0; format <= FORMATS; format++) {
        const char *name = format < FORMATS ? options->files[format] : options->log_file;
        if (name && stat(name, &named) == 0 && fstat(fd, &open_file) == 0 &&
            named.st_dev == open_file.st_dev && named.st_ino == open_file.st_ino)
            return true;
    }
    return false;
}

static bool prepare(struct session *session, struct options *options, pid_t pid, GError **error)
{
    return (!options->listen.host || listener_open(session, &options->listen, error)) &&
           output_prepare(options, pid, error);
}

static int check_target(struct session *session, struct options *options, GError **error)
{
    if (options->program) {
        g_autofree char *shim = program_find_shim(error);
        bool ready = shim && prepare(session, options, getpid(), error);
        return ready ? launcher_run(session, options->program, shim, is_destination)
                     : STATUS_UNCHECKED;
    }
    if (options->core)
        session->report->host = NULL; /* a core does not say where it was made */
    pid_t pid = options->pids ? g_array_index(options->pids, pid_t, 0) : 0;
    bool checked = prepare(session, options, pid, error) &&
                   (options->core ? check_core(session, options->core, error)
                                  : attachment_run(session, options->pids, error));
    return checked ? session_finish(session) : STATUS_UNCHECKED;
}

int command_check(struct options *options)
{
    g_autoptr(GError) error = NULL;
    const bool aborts = options->program && options->settings.abort_on_error;
    struct session *session = open_session(options, &error);
    int status = session ? check_target(session, options, &error) : STATUS_UNCHECKED;
    if (error)
        stream_message(STDERR_FILENO, "%s", error->message);
    if (error && aborts)
        launcher_abort();
    listener_close(session);
    session_free(session);
    return status;
}

static void make_own_name(char **file)
{
    if (!*file || strstr(*file, "%p") || g_str_has_prefix(*file, "/dev/"))
        return;
    char *own = g_strconcat(*file, ".%p", NULL);
    g_free(*file);
    *file = own;
}

static struct session *open_preloaded(pid_t pid, bool descendant, GError **error)
{
    struct options *options = options_parse(NULL, error);
    if (!options)
        return NULL;
    for (int format = 0; descendant && format < FORMATS; format++)
        make_own_name(&options->files[format]);
    if (descendant)
        make_own_name(&options->log_file);

    struct session *session = open_session(options, error);
    if (session && !output_prepare(options, pid, error))
        g_clear_pointer(&session, session_free);
    return session;
}

int command_serve(const char *channel)
{
    return service_run(channel, open_preloaded);
}
