/* A task waits on a channel that nobody sends to or closes, so its scope never returns. */
#include <scope.h>

typedef SCOPE_CHANNEL(int) numbers;

static int consume(struct scope *s, void *channel)
{
    int number;
    return scope_receive(*(numbers *)channel, &number);
}

static int pipeline(struct scope *s, void *channel)
{
    int code = scope_channel_open(s, (numbers *)channel, 1, NULL);
    if (!code)
        scope_go(s, consume, channel); /* the bug: no producer is started */
    return code;
}

int main(void)
{
    numbers channel;
    return scope_run(pipeline, &channel, NULL) != 0;
}
