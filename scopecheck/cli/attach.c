/* Checks a process that we did not start, or its core. */
#include "cli/modes.h"
#include "cli/output.h"
#include "cli/session.h"
#include "target/core.h"
#include "target/error.h"
#include "target/procfs.h"

#include <stdlib.h>
#include <unistd.h>

static bool check_core(struct session *session, GError **error)
{
    struct snapshot *snapshot = core_open(session->options->core, error);
    if (!snapshot)
        return false;
    session->root = snapshot->pid;
    struct process_report *found =
        analysis_finish(analysis_new(snapshot, &(struct question){.occasion = OCCASION_REQUEST}));
    core_close(snapshot);
    suppressions_apply(session->rules, found);
    session_add(session, session_member(session, session->root), found);
    return true;
}

static bool check_process(struct session *session, GError **error)
{
    /* The id of any of its threads will do. */
    g_autofree char *status = procfs_read(session->options->pid, "status");
    if (!status) {
        g_set_error(error, SCOPECHECK_ERROR, ERROR_GONE, "no such process: %d",
                    session->options->pid);
        return false;
    }
    session->root = (pid_t)strtol(procfs_field(status, "Tgid"), NULL, 10);

    struct member *member = session_member(session, session->root);
    struct check check = {.inspection = {.fail_if_taken = true, .fail_if_denied = true},
                          .question.occasion = OCCASION_REQUEST};
    struct process_report *found;
    if (!session_check(session, member, &check, &found, error))
        return false;
    session_add(session, member, found);
    return true;
}

int attach(struct options *options)
{
    g_autoptr(GError) error = NULL;
    struct session *session = session_new(options, &error);
    bool checked = session && output_prepare(options, options->pid, &error) &&
                   (options->core ? check_core : check_process)(session, &error);
    if (!checked)
        output_message(STDERR_FILENO, "%s", error->message);
    int status = checked ? session_finish(session) : STATUS_UNCHECKED;
    session_free(session);
    return status;
}
