/*
 * Usage: echo_client SERVER [ARGUMENT...]. Starts the server with a loopback listener, keeps one
 * message in flight on each connection, and prints the time for each round trip and a checksum.
 */
#include "workload.h"

#include "../clock.h"

#include <err.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TRIPS = 300, STATUS_NOT_FOUND = 127 };

static void send_number(int connection, uint64_t number)
{
    if (write(connection, &number, sizeof number) != sizeof number)
        err(1, "write");
}

/* Each message counts the trips that its connection has left. */
static uint64_t converse(const struct sockaddr_in *address)
{
    struct pollfd connections[CONNECTIONS];
    for (int i = 0; i < CONNECTIONS; i++) {
        connections[i] = (struct pollfd){.fd = socket(AF_INET, SOCK_STREAM, 0), .events = POLLIN};
        if (connect(connections[i].fd, (const struct sockaddr *)address, sizeof *address))
            err(1, "connect");
        send_number(connections[i].fd, TRIPS);
    }
    uint64_t sum = 0;
    for (int open = CONNECTIONS; open && poll(connections, CONNECTIONS, -1) > 0;) {
        for (struct pollfd *each = connections; each < connections + CONNECTIONS; each++) {
            if (!each->revents)
                continue;
            uint64_t left;
            if (recv(each->fd, &left, sizeof left, MSG_WAITALL) != sizeof left)
                errx(1, "the server hung up");
            sum += left;
            if (left > 1) {
                send_number(each->fd, left - 1);
            } else {
                close(each->fd);
                each->fd = -1;
                open--;
            }
        }
    }
    return sum;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: echo_client SERVER [ARGUMENT...]");
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) ||
        listen(listener, CONNECTIONS) ||
        getsockname(listener, (struct sockaddr *)&address, &size) || dup2(listener, LISTENER) < 0)
        err(1, "cannot listen");
    pid_t server;
    if (posix_spawn(&server, argv[1], NULL, NULL, argv + 1, environ))
        return STATUS_NOT_FOUND;
    /* So that connections fail, and do not hang, if the server dies. */
    close(LISTENER);
    if (listener != LISTENER)
        close(listener);

    double start = now_ns();
    uint64_t sum = converse(&address);
    printf("%.3f %" PRIu64 "\n", (now_ns() - start) / (CONNECTIONS * TRIPS), sum);
    int status;
    return waitpid(server, &status, 0) != server || status;
}
