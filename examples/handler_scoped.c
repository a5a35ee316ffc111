/* The handler of handler_leaky.c in a scope: the early return cancels its tasks and joins them. */
#include <errno.h>
#include <scope.h>
#include <stdio.h>
#include <string.h>

static int lookup(struct scope *s, void *authorization)
{
    int code = scope_task_join(authorization);
    if (!code)
        puts("looked up");
    return code;
}

static int upload(struct scope *s, void *name)
{
    int code = scope_sleep(SCOPE_SECONDS(60)); /* a slow network */
    if (!code)
        printf("uploaded %s\n", (char *)name);
    return code;
}

static int authorize(struct scope *s, void *user)
{
    int code = scope_sleep(SCOPE_MS(50));
    return code || strcmp(user, "admin") == 0 ? code : EACCES;
}

static int handle_request(struct scope *s, void *user)
{
    struct scope_task *authorization;
    scope_spawn(s, authorize, user, SCOPE_TASK(.handle = &authorization));
    for (int i = 0; i < 2; i++)
        scope_go(s, lookup, authorization);
    scope_go(s, upload, user);

    int code = scope_task_join(authorization);
    if (code)
        return code; /* safe: no task outlives the scope */

    puts("authorized");
    return 0;
}

int main(void)
{
    static char user[] = "guest";
    printf("request from %s: %s\n", user, scope_strerror(scope_run(handle_request, user, NULL)));
    return 0;
}
