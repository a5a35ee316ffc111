/* A parent waits for its child before it reads the child's output, so neither ever ends. */
#include <sys/wait.h>
#include <unistd.h>

static char output[2 << 20]; /* more than a pipe holds */

int main(void)
{
    int ends[2];
    if (pipe(ends) != 0)
        return 1;
    pid_t child = fork();
    if (child < 0)
        return 1;
    if (child == 0) {
        close(ends[0]);
        return write(ends[1], output, sizeof output) < 0;
    }

    close(ends[1]);
    waitpid(child, NULL, 0); /* the bug: this should come after the reads */
    while (read(ends[0], output, sizeof output) > 0)
        continue;
    return 0;
}
