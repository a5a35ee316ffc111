#include "cli/output.h"

#include "base/error.h"
#include "cli/destination.h"
#include "monitor/stream.h"

#include <errno.h>
#include <unistd.h>

static bool cannot_write(const char *name, const char *cause, GError **error)
{
    /* The first failure is the one to tell. */
    if (error && !*error)
        g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED, "cannot write %s: %s", name, cause);
    return false;
}

static bool overwrites_input(const struct destination *destination, const struct options *options)
{
    for (guint i = 0; i < options->suppressions->len; i++)
        if (destination_is(destination, options->suppressions->pdata[i]))
            return true;
    g_autofree char *program = options->program ? g_find_program_in_path(*options->program) : NULL;
    return (program && destination_is(destination, program)) ||
           (options->core && destination_is(destination, options->core));
}

bool output_prepare(const struct options *options, pid_t pid, GError **error)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)destination_free);
    for (enum format format = 0; format < FORMATS; format++)
        if (options->files[format])
            g_ptr_array_add(all, destination_new(options->files[format], pid));
    if (options->log_file)
        g_ptr_array_add(all, destination_new(options->log_file, pid));

    for (guint i = 0; i < all->len; i++) {
        const struct destination *destination = all->pdata[i];
        if (!destination_is_writable(destination))
            return cannot_write(destination->name, g_strerror(errno), error);
        if (overwrites_input(destination, options))
            return cannot_write(destination->name, "it is one of this run's inputs", error);
        for (guint earlier = 0; earlier < i; earlier++)
            if (destination_is(all->pdata[earlier], destination->path))
                return cannot_write(destination->name, "it is named for two reports", error);
    }
    for (guint i = 0; i < all->len; i++) {
        const struct destination *destination = all->pdata[i];
        if (!destination_clear(destination))
            return cannot_write(destination->name, g_strerror(errno), error);
    }
    return true;
}

static bool wants_color(enum color color, int fd)
{
    if (color != COLOR_AUTO)
        return color == COLOR_ALWAYS;
    return !*(g_getenv("NO_COLOR") ?: "") && g_strcmp0(g_getenv("TERM"), "dumb") != 0 && isatty(fd);
}

bool output_log(const struct options *options, const GString *text, pid_t pid, int fd,
                GError **error)
{
    if (!options->log_file)
        return stream_write(fd, text) || cannot_write("the report", g_strerror(errno), error);

    g_autoptr(Destination) log = destination_new(options->log_file, pid);
    int log_fd = destination_open(log);
    bool written = log_fd >= 0 && stream_write(log_fd, text);
    if (!written)
        cannot_write(log->name, g_strerror(errno), error);
    if (log_fd >= 0)
        close(log_fd);
    return written;
}

bool output_text(const struct options *options, const struct report *report, pid_t pid, int fd,
                 GError **error)
{
    struct text_style style = options->settings.style;
    style.color = wants_color(options->color, options->log_file ? -1 : fd);
    g_autoptr(GString) text = g_string_new(NULL);
    report_text(text, report, &style);
    return output_log(options, text, pid, fd, error);
}

bool output_files(const struct options *options, const struct report *report, pid_t pid,
                  GError **error)
{
    bool all_written = true;
    for (enum format format = 0; format < FORMATS; format++) {
        if (!options->files[format])
            continue;
        g_autoptr(Destination) destination = destination_new(options->files[format], pid);
        g_autoptr(GString) text = g_string_new(NULL);
        formats[format].write(text, report);
        if (!destination_replace(destination, text))
            all_written = cannot_write(destination->name, g_strerror(errno), error);
    }
    return all_written;
}
