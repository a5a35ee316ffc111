/*
 * An echo server on a loopback port, which it prints. A worker that fails is restarted (send it
 * "!" to see that), and SIGINT shuts everything down in order.
 */
#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <scope.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum { WORKERS = 4 };

static struct scope_interrupt shutdown_request;

static void request_shutdown(int signal)
{
    scope_interrupt_raise(
        &shutdown_request); /* NOLINT(bugprone-signal-handler): it is signal-safe */
}

static void close_fd(void *fd)
{
    close((int)(intptr_t)fd);
}

static int echo(struct scope *s, void *arg)
{
    int client = (int)(intptr_t)arg;
    int code = scope_finally(close_fd, arg);
    while (!code && !(code = scope_wait_fd(client, POLLIN))) {
        char text[512];
        ssize_t length = read(client, text, sizeof text);
        if (length <= 0)
            break;
        if (text[0] == '!')
            scope_panic("a client asked for it");
        for (ssize_t sent = 0; sent < length && !(code = scope_wait_fd(client, POLLOUT));) {
            ssize_t more = send(client, text + sent, (size_t)(length - sent), MSG_NOSIGNAL);
            if (more < 0)
                return 0; /* the client has gone */
            sent += more;
        }
    }
    return code;
}

static int worker(struct scope *s, void *arg)
{
    int listener = *(int *)arg, code;
    while (!(code = scope_wait_fd(listener, POLLIN))) {
        int client = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
        if (client < 0 && errno != EAGAIN)
            return scope_fail(errno, "accept: %m");
        if (client >= 0 && (code = scope_run(echo, (void *)(intptr_t)client, NULL)))
            break;
    }
    return code;
}

static void report(const struct scope_error *error, void *arg)
{
    printf("a worker failed: %s\n", error->message);
}

static int serve(struct scope *s, void *arg)
{
    int *listener = arg;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    *listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (*listener < 0 || scope_defer(s, close_fd, (void *)(intptr_t)*listener) ||
        bind(*listener, (struct sockaddr *)&address, size) || listen(*listener, SOMAXCONN) ||
        getsockname(*listener, (struct sockaddr *)&address, &size))
        return scope_fail(errno, "cannot listen: %m");
    printf("listening on port %d\n", ntohs(address.sin_port));

    for (int i = 0; i < WORKERS; i++)
        scope_spawn(s, worker, listener, SCOPE_TASK(.restarts = 10, .backoff = SCOPE_MS(10)));
    return 0;
}

int main(void)
{
    setlinebuf(stdout);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = request_shutdown}, NULL);
    int listener;
    int code = scope_run(serve, &listener,
                         SCOPE_OPTIONS(.policy = SCOPE_SUPERVISE, .on_failure = report,
                                       .interrupt = &shutdown_request));
    if (code && code != SCOPE_ECANCELED) {
        scope_error_print(scope_last_error(), stderr);
        return 1;
    }
    puts("stopped");
    return 0;
}
