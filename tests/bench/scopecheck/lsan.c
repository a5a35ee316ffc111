/* Usage: lsan MEGABYTES ordered|shuffled [tree|list [NODE-BYTES [ARENAS]]]
 * Times one scan by LeakSanitizer of the tree and of one lost block. */
#include "../clock.h"
#include "tree.h"

#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int __lsan_do_recoverable_leak_check(void);

/* On a thread of its own, so that no stale copy of the pointer stays behind. */
static void *lose_block(void *unused)
{
    static void *volatile block;
    block = malloc(1);
    block = NULL;
    return block ? block : unused;
}

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: lsan MEGABYTES ordered|shuffled [tree|list [NODE-BYTES [ARENAS]]]");
    size_t nodes = tree_grow(&(struct tree_shape){.megabytes = number(argv[1]),
                                                  .shuffled = !strcmp(argv[2], "shuffled"),
                                                  .list = argc > 3 && !strcmp(argv[3], "list"),
                                                  .node_bytes = argc > 4 ? number(argv[4]) : 0,
                                                  .arenas = argc > 5 ? number(argv[5]) : 0});
    pthread_t thread;
    if (pthread_create(&thread, NULL, lose_block, NULL) || pthread_join(thread, NULL))
        errx(1, "cannot run a thread");
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);

    double start = now_ns();
    int found = __lsan_do_recoverable_leak_check();
    dprintf(STDOUT_FILENO, "%f nodes=%zu,found=%d\n", (now_ns() - start) / 1e6, nodes, found);
    _exit(0); /* exit would scan again */
}
