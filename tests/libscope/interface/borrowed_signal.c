/*
 * glibc fills most of a saved action's mask from its own stack. If the library kept those words
 * once it had returned the signal, a stale pointer among them would hide a leak from LeakSanitizer.
 * Link with --wrap for accept4 and sigaction.
 */
#include <scope.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { STALE = 0xa7 };

extern char edata[], end[];
static struct scope *acceptor;
static bool kept_while_borrowed;

static bool has_stale_words(void)
{
    char stale[4 * sizeof(void *)];
    return memmem(edata, (size_t)(end - edata), memset(stale, STALE, sizeof stale), sizeof stale);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
int __real_sigaction(int number, const struct sigaction *action, struct sigaction *old);
int __wrap_sigaction(int number, const struct sigaction *action, struct sigaction *old);
int __wrap_accept4(int listener, struct sockaddr *address, socklen_t *size, int flags);

int __wrap_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    int result = __real_sigaction(number, action, old);
    if (old)
        memset((char *)&old->sa_mask + sizeof(uint64_t), STALE,
               sizeof old->sa_mask - sizeof(uint64_t));
    return result;
}

/* Blocks as it would if another process had taken the client, until the borrowed signal comes. */
int __wrap_accept4(int listener, struct sockaddr *address, socklen_t *size, int flags)
{
    (void)listener, (void)address, (void)size, (void)flags;
    scope_cancel(acceptor, NULL);
    int result = pause();
    kept_while_borrowed = has_stale_words();
    return result;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static int accept_one(struct scope *s, void *listener)
{
    acceptor = s;
    return scope_accept(*(int *)listener, &(int){0});
}

int main(void)
{
    struct sockaddr address = {.sa_family = AF_UNIX};
    socklen_t size = sizeof address;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(listener, &address, sizeof address.sa_family) || listen(listener, 1) ||
        getsockname(listener, &address, &size) ||
        connect(socket(AF_UNIX, SOCK_STREAM, 0), &address, size))
        return 1;
    if (scope_run(accept_one, &listener, NULL) != SCOPE_ECANCELED || !kept_while_borrowed)
        return 2;
    return has_stale_words() ? 3 : 0;
}
