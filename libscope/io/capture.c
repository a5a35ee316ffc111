/* scope_capture(). */
#include "core/core.h"
#include "core/options.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>

enum { FIRST_CAPACITY = 4096 };

struct capture {
    const char *site;
    const char *const *argv;
    const struct scope_buffer *input;
    struct scope_buffer *output;
    struct scope_exec_options options;
    struct scope_process *process;
    size_t capacity; /* of the output */
    bool at_end;
};

/* A program need not read all its input; its status says whether it is content. */
static int feed(struct scope *s, void *arg)
{
    struct capture *capture = arg;
    int code = scope_write(capture->process->in, capture->input->data, capture->input->size);
    if (code && code != EPIPE) {
        /* The end of the input would pass a part off as the whole. */
        scope_cancel(s, "scope_capture: its input could not be written");
        return code;
    }
    scope_close(&capture->process->in);
    return 0;
}

/* Reads once. */
static int collect_some(struct capture *capture)
{
    struct scope_buffer *output = capture->output;
    if (output->size + 1 >= capture->capacity) {
        size_t capacity = capture->capacity ? 2 * capture->capacity : FIRST_CAPACITY;
        char *grown = realloc(output->data, capacity);
        if (!grown)
            return scope_fail(ENOMEM, "scope_capture: no memory for %zu bytes", capacity);
        output->data = grown;
        capture->capacity = capacity;
    }
    size_t count;
    int code = scope_read(capture->process->out, output->data + output->size,
                          capture->capacity - output->size - 1, &count);
    output->size += count;
    output->data[output->size] = '\0';
    capture->at_end = !code && !count;
    return code;
}

static int collect_at_least(size_t size, struct capture *capture)
{
    int code = 0;
    while (!code && !capture->at_end && capture->output->size < size)
        code = collect_some(capture);
    return code;
}

/*
 * A program that is asked to end may write as it does, and would block on a pipe that nobody reads.
 * This stops with the task and not at the pipe's end, which a daemon can put off for ever.
 */
static int collect_last_words(struct capture *capture)
{
    const struct scope_process *process = capture->process;
    for (;;) {
        int chosen;
        scope_select(&chosen, SCOPE_FOREVER, SCOPE_ON_FD(process->out, POLLIN),
                     SCOPE_ON_JOIN(process->task));
        if (chosen != 0)
            break;
        int code = collect_some(capture);
        if (code || capture->at_end)
            return code;
    }
    int unread = 0;
    ioctl(process->out, FIONREAD, &unread);
    return collect_at_least(capture->output->size + (size_t)unread, capture);
}

static int run_and_collect(struct scope *s, void *arg)
{
    struct capture *capture = arg;
    /* A cancelled scope_exec() would wait for the program's end, with nobody reading. */
    int code = scope_shielded(
        scope_exec_(capture->site, s, &capture->process, capture->argv, &capture->options));
    if (code)
        return code;
    if (capture->input)
        code = scope_go_(capture->site, s, feed, capture);
    code = code ? code : collect_at_least(SIZE_MAX, capture);
    if (code == SCOPE_ECANCELED)
        scope_shielded(collect_last_words(capture)); /* the call has failed either way */
    return code;
}

int scope_capture_(const char *site, const char *const *argv, const struct scope_buffer *input,
                   struct scope_buffer *output, const struct scope_exec_options *options)
{
    if (!output || output == input)
        return scope_fail(EINVAL, "scope_capture: `output` is NULL, or is the input");
    *output = (struct scope_buffer){0};
    struct capture capture = {site, argv, input, .output = output};
    struct scope_exec_options *known = &capture.options;
    int code = options ? scope__options_convert(known, sizeof *known, options, "SCOPE_EXEC") : 0;
    if (code)
        return code;
    if (known->out || known->err == SCOPE_PIPE || known->in == SCOPE_PIPE || (known->in && input))
        return scope_fail(EINVAL, "scope_capture: it makes the pipes itself");
    known->size = sizeof *known;
    known->in = input ? SCOPE_PIPE : known->in;
    known->out = SCOPE_PIPE;
    /* Supervised, so that what a program wrote before it failed is still read. */
    return scope_run_(site, run_and_collect, &capture, SCOPE_OPTIONS(.policy = SCOPE_SUPERVISE));
}

int(scope_capture)(const char *const *argv, const struct scope_buffer *input,
                   struct scope_buffer *output, const struct scope_exec_options *options)
{
    return scope_capture_(NO_SITE, argv, input, output, options);
}
