#include "io/shortage.h"

#include "core/core.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* CLOSE_RANGE_UNSHARE, which older headers lack. */
enum { UNSHARE_FIRST = 1 << 1 };

static __thread bool lacked_descriptor __attribute__((tls_model("initial-exec")));

struct retry {
    inquiry_fn *inquiry;
    void *arg;
    bool answer;
};

void *scope__shortage_note(void *opened)
{
    lacked_descriptor |= !opened && errno == EMFILE;
    return opened;
}

/* The limit is on each table of descriptors. A spare one would not do: any thread could take it. */
static void *inquire_with_empty_table(void *arg)
{
    struct retry *retry = arg;
    if (syscall(SYS_close_range, 0, UINT_MAX, UNSHARE_FIRST) == 0)
        retry->answer = retry->inquiry(retry->arg);
    return NULL;
}

bool scope__shortage_overcome(inquiry_fn *inquiry, void *arg)
{
    lacked_descriptor = false;
    struct retry retry = {inquiry, arg, inquiry(arg)};
    pthread_t id;
    if (lacked_descriptor && scope__thread_start(&id, inquire_with_empty_table, &retry, 0) == 0)
        pthread_join(id, NULL);
    return retry.answer;
}
