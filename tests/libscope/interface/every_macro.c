/* Valid as ISO C11 and as C++. test_interface.sh also builds it with four wrong types. */
#include <scope.h>

#ifndef RESULT
#define RESULT long
#endif
#ifndef AWAITED
#define AWAITED long
#endif
#ifndef SENT
#define SENT long
#endif
#ifndef RECEIVED
#define RECEIVED long
#endif

static int compute(struct scope *s, void *arg, RESULT *result)
{
    *result = 42;
    return !s || arg;
}

static int nothing(struct scope *s, void *arg)
{
    (void)arg;
    return !s;
}

int main(void)
{
    SCOPE_FUTURE(long) future;
    SCOPE_CHANNEL(long) channel;
    AWAITED awaited = 0;
    RECEIVED received = 0;
    int code, limit = 2;
    SCOPE_BLOCK (
        s, &code,
        SCOPE_OPTIONS(.name = "all", .timeout = SCOPE_SECONDS(1000), .max_concurrency = limit)) {
        scope_go(s, nothing, NULL);
        scope_go_copy(s, nothing, &limit, sizeof limit);
        scope_spawn(s, nothing, NULL, SCOPE_TASK(.name = "named", .backoff = SCOPE_MS(1)));
        scope_async(s, &future, compute, NULL, NULL);
        scope_await(future, &awaited);
        const SENT sent = awaited;
        scope_channel_open(s, &channel, 1, NULL);
        scope_send(channel, &sent);
        scope_channel_close(channel);
        scope_receive(channel, &received);
        code = scope_run(nothing, NULL, NULL);
    }
    return code || received != 42;
}
