#include "abi/channel.h"
#include "cli/commands.h"
#include "monitor/stream.h"

#include <fcntl.h>
#include <unistd.h>

/* Else one of our own files would take the number of a closed stream, and get what is meant for it.
 * The program still finds the stream closed. */
static void reserve_standard_streams(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close(fd);
}

int main(int argc, char **argv)
{
    reserve_standard_streams();
    const char *channel = g_getenv(CHANNEL_SERVE_VARIABLE);
    if (channel && argc == 1)
        return command_serve(channel);

    g_autoptr(GError) error = NULL;
    struct options *options = options_parse(argv, &error);
    if (!options) {
        stream_message(STDERR_FILENO, "%s", error->message);
        return STATUS_UNCHECKED;
    }
    return command_check(options);
}
