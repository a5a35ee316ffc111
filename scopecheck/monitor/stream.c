#include "monitor/stream.h"

#include "base/signal_set.h"
#include "report/common/escape.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

bool stream_write(int fd, const GString *text)
{
    struct sigaction ignore = {.sa_handler = SIG_IGN}, on_pipe, on_size;
    sigaction(SIGPIPE, &ignore, &on_pipe);
    sigaction(SIGXFSZ, &ignore, &on_size);
    size_t done = 0;
    while (done < text->len) {
        ssize_t written = write(fd, text->str + done, text->len - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            break;
    }
    sigaction(SIGPIPE, &on_pipe, NULL);
    sigaction(SIGXFSZ, &on_size, NULL);
    return done == text->len;
}

void stream_message(int fd, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autoptr(GString) line = g_string_new("scopecheck: ");
    escape_append(line, message, ESCAPE_CONTROLS);
    stream_write(fd, g_string_append_c(line, '\n'));
}
