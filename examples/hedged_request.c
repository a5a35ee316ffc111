/* Asks a second and a third replica if the first is slow, and takes the first good answer. */
#include <errno.h>
#include <scope.h>
#include <stdatomic.h>
#include <stdio.h>

struct replica {
    const char *name;
    int64_t latency;
    bool down;
};

struct attempt {
    const struct replica *replica;
    const char *_Atomic *answer;
};

static int ask(struct scope *s, void *arg)
{
    const struct attempt *attempt = arg;
    if (attempt->replica->down)
        return scope_fail(ECONNREFUSED, "%s is down", attempt->replica->name);
    int code = scope_sleep(attempt->replica->latency);
    if (!code)
        *attempt->answer = attempt->replica->name;
    return code;
}

static int hedge(struct scope *s, void *answer)
{
    static const struct replica replicas[] = {
        {.name = "primary", .latency = SCOPE_SECONDS(600)},
        {.name = "standby", .down = true},
        {.name = "remote", .latency = SCOPE_MS(5)},
    };
    int code = 0;
    for (size_t i = 0; i < sizeof replicas / sizeof *replicas && !code; i++) {
        struct attempt attempt = {&replicas[i], answer};
        scope_go_copy(s, ask, &attempt, sizeof attempt);
        code = scope_sleep(SCOPE_MS(10)); /* an answer ends this too */
    }
    return code;
}

int main(void)
{
    const char *_Atomic answer = NULL;
    if (scope_run(hedge, &answer,
                  SCOPE_OPTIONS(.policy = SCOPE_FIRST_SUCCESS, .timeout = SCOPE_SECONDS(60)))) {
        scope_error_print(scope_last_error(), stderr);
        return 1;
    }
    printf("answered by %s\n", answer);
    return 0;
}
