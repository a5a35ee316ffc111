/* Usage: calls MODE leak|clean [PLUGIN]
 * An unmodified program for --scope. It ends by sleeping, inside the call if it is the clean twin.
 */
#include "twins.h"

#include <dlfcn.h>

static char **arguments;

static NOINLINE void rest(void)
{
    await_others_asleep();
    say("resting");
    idle(NULL);
}

static NOINLINE void handle_request(void)
{
    start_helper();
    if (!leaking)
        rest();
}

static inline __attribute__((always_inline)) void handle_inline(void)
{
    start_helper();
    /* Not rest(), which the compiler would merge with the caller's call of it. */
    if (!leaking) {
        await_others_asleep();
        say("resting");
        pause();
    }
}

static void *start_grandchild(void *unused)
{
    start_helper();
    return unused;
}

static NOINLINE void handle_indirectly(void)
{
    pthread_join(start(start_grandchild, NULL), NULL);
    if (!leaking)
        rest();
}

static NOINLINE void handle_on_thread(void)
{
    start_helper();
    if (!leaking)
        idle(NULL);
}

static void *serve(void *unused)
{
    handle_on_thread();
    return unused;
}

#define THEN_REST(name, ...) \
    static void name(void)   \
    {                        \
        __VA_ARGS__;         \
        rest();              \
    }

THEN_REST(direct, handle_request())
THEN_REST(inlined, handle_inline())
THEN_REST(indirect, handle_indirectly())
THEN_REST(on_thread, pthread_detach(start(serve, NULL)))

static void at_exit(void)
{
    if (leaking)
        handle_request();
}

static void load_and_unload(void)
{
    void *plugin = dlopen(arguments[3], RTLD_NOW);
    require(plugin && !dlclose(plugin));
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        {"direct", direct},
        {"inlined", inlined},
        {"indirect", indirect},
        {"on-thread", on_thread},
        {"at-exit", at_exit},
        {"load-and-unload", load_and_unload},
        {0},
    };
    arguments = argv;
    run_twin(modes, argc, argv);
}
