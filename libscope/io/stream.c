/* scope_read() and scope_write(). */
#include "io/turn.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    /* How much can be written without blocking once poll() says so; for a pipe it is PIPE_BUF. */
    TERMINAL_ROOM = 128,
    /* A disk never makes a task wait, so a long write looks for cancellation this often. */
    DISK_PIECE = 16 << 20,
};

struct piece {
    struct iovec bytes;
    bool writing;
    int flags; /* of preadv2() and pwritev2() */
    size_t moved;
    const struct stat *file; /* during a turn */
};

static int note_result(struct piece *piece, ssize_t result)
{
    piece->moved = result < 0 ? 0 : (size_t)result;
    return result < 0 ? errno : 0;
}

/* The signal goes to the thread that writes, which takes it back unless one was there before. */
static int write_without_sigpipe(int fd, struct piece *piece)
{
    sigset_t sigpipe, mask, pending;
    sigemptyset(&sigpipe);
    sigaddset(&sigpipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe, &mask);
    bool blocked = sigismember(&mask, SIGPIPE);
    bool was_pending = blocked && sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE);
    int code = note_result(piece, pwritev2(fd, &piece->bytes, 1, -1, piece->flags));
    /* A write that the last reader leaves halfway through gets both a count and the signal. */
    if (!was_pending && piece->moved < piece->bytes.iov_len)
        while (sigtimedwait(&sigpipe, NULL, &(struct timespec){0}) < 0 && errno == EINTR)
            continue;
    if (!blocked)
        pthread_sigmask(SIG_UNBLOCK, &sigpipe, NULL);
    return code;
}

static int move_bytes(int fd, void *arg)
{
    struct piece *piece = arg;
    return piece->writing ? write_without_sigpipe(fd, piece)
                          : note_result(piece, preadv2(fd, &piece->bytes, 1, -1, piece->flags));
}

static int move_at_most(size_t limit, int fd, struct piece *piece)
{
    if (piece->writing)
        piece->bytes.iov_len = MIN(piece->bytes.iov_len, limit);
    return move_bytes(fd, piece);
}

static int move_in_turn(int fd, void *arg)
{
    struct piece *piece = arg;
    int code = scope__turn_use_twin(fd, piece->file, move_bytes, piece);
    if (code != EOPNOTSUPP)
        return code;
    size_t room = S_ISFIFO(piece->file->st_mode) ? PIPE_BUF : isatty(fd) ? TERMINAL_ROOM : SIZE_MAX;
    return move_at_most(room, fd, piece);
}

static int attempt_on_file(int fd, struct piece *piece)
{
    struct stat file;
    if (fstat(fd, &file))
        return errno;
    short events = piece->writing ? POLLOUT : POLLIN;
    /* There, RWF_NOWAIT would refuse what is not in memory, which poll() cannot wait for. But some
     * files in /proc do make their readers wait. */
    if (S_ISREG(file.st_mode) || S_ISBLK(file.st_mode))
        return scope__poll_one(fd, events) ?: move_at_most(DISK_PIECE, fd, piece);
    piece->flags = RWF_NOWAIT;
    int code = move_bytes(fd, piece);
    piece->flags = 0;
    if (code != EOPNOTSUPP)
        return code;
    piece->file = &file;
    code = scope__turn_take(fd, &file, events, move_in_turn, piece);
    piece->file = NULL;
    return code;
}

static int attempt_piece(int fd, void *arg)
{
    struct piece *piece = arg;
    void *bytes = piece->bytes.iov_base;
    size_t size = piece->bytes.iov_len;
    int code =
        note_result(piece, piece->writing ? send(fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                                          : recv(fd, bytes, size, MSG_DONTWAIT));
    return code == ENOTSOCK ? attempt_on_file(fd, piece) : code;
}

int scope_read(int fd, void *buffer, size_t size, size_t *count)
{
    if (count)
        *count = 0;
    if (unlikely(!buffer || !size || !count))
        return scope_fail(EINVAL, "scope_read: %s",
                          count ? "the buffer is NULL or empty" : "`count` is NULL");
    struct piece piece = {{buffer, size}, .writing = false};
    int code = scope__io_repeat(
        &(struct operation){"scope_read", fd, POLLIN, attempt_piece, .arg = &piece});
    *count = piece.moved;
    return code || piece.moved ? code : scope__unless_cancelled(0);
}

int scope_write(int fd, const void *buffer, size_t size)
{
    if (unlikely(size && !buffer))
        return scope_fail(EINVAL, "scope_write: the buffer is NULL");
    const char *next = size ? buffer : "";
    do {
        struct piece piece = {{(void *)next, size}, .writing = true};
        int code = scope__io_repeat(
            &(struct operation){"scope_write", fd, POLLOUT, attempt_piece, .arg = &piece});
        if (unlikely(code))
            return code;
        if (unlikely(size && !piece.moved))
            return scope__io_fail("scope_write", fd, ENOSPC);
        next += piece.moved;
        size -= piece.moved;
    } while (size);
    return 0;
}
