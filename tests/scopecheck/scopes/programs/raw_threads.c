/* Usage: raw_threads MODE leak|clean
 * Starts raw threads in libscope's scopes. A leaked one is stopped later, before the exit. */
#include "twins.h"

#include <scope.h>
#include <scopecheck.h>

#define REQUEST SCOPE_OPTIONS(.name = "request")

static struct helper *helper;

static int use_helper(struct scope *s, void *unused)
{
    helper = start_helper();
    stop_unless_leaking(helper);
    return 0;
}

static void in_body(void)
{
    require(scope_run(use_helper, NULL, REQUEST) == 0);
}

static void in_block(void)
{
    int code;
    SCOPE_BLOCK (s, &code, REQUEST) {
        use_helper(s, NULL);
    }
}

static sem_t done;

static int use_helper_and_post(struct scope *s, void *unused)
{
    use_helper(s, NULL);
    return sem_post(&done);
}

/* Waiting keeps the owner from running the task itself. */
static int spawn_on_worker(struct scope *s, void *dedicated)
{
    scope_spawn(s, use_helper_and_post, NULL, SCOPE_TASK(.dedicated = dedicated));
    return sem_wait(&done);
}

static void in_task(void)
{
    require(scope_run(spawn_on_worker, NULL, REQUEST) == 0);
}

static void in_dedicated_task(void)
{
    require(scope_run(spawn_on_worker, &done, REQUEST) == 0);
}

static int open_request(struct scope *s, void *unused)
{
    struct helper *own = start_helper();
    in_task();
    stop_helper(own);
    return 0;
}

static void nested(void)
{
    require(scope_run(open_request, NULL, SCOPE_OPTIONS(.name = "server")) == 0);
}

static void stop_at_end(void *unused)
{
    stop_unless_leaking(helper);
}

static int defer_stop(struct scope *s, void *unused)
{
    helper = start_helper();
    return scope_defer(s, stop_at_end, NULL);
}

static void deferred(void)
{
    require(scope_run(defer_stop, NULL, REQUEST) == 0);
}

static int tell_to_stop(struct scope *s, void *unused)
{
    helper = start_helper();
    require(leaking || (!pthread_detach(helper->thread) && write(helper->pipe[1], "", 1) == 1));
    return 0;
}

static void stopping(void)
{
    require(scope_run(tell_to_stop, NULL, REQUEST) == 0);
}

/* The pool's threads start in the region, and are still there at its end. */
static void in_region(void)
{
    struct scopecheck_region *region = scopecheck_begin("test");
    in_task();
    require(scopecheck_end(region, NULL) == leaking);
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        {"in-body", in_body},
        {"in-block", in_block},
        {"in-task", in_task},
        {"in-dedicated-task", in_dedicated_task},
        {"nested", nested},
        {"deferred", deferred},
        {"in-region", in_region},
        {"stopping", stopping},
        {0},
    };
    sem_init(&done, 0, 0);
    run_twin(modes, argc, argv);
    stop_if_leaking(helper);
}
