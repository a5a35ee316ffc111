/* Each macro that test_interface.sh defines adds a mistake, which must not go unnoticed. */
#include <scope.h>
#include <string>
#if defined LOST_CODES || defined DERIVED_ERROR
#include <scope.hpp>
#endif

static int fail(struct scope *, void *)
{
    return 1;
}

static std::string shared;

static int spawn_string(struct scope *s, void *copy)
{
    return scope_spawn(s, fail, &shared, SCOPE_TASK(.copy = copy ? sizeof shared : 0));
}

static int async_string(struct scope *s, void *copy)
{
    SCOPE_FUTURE(int) future;
    int (*compute)(struct scope *, void *, int *) = [](struct scope *, void *, int *) { return 1; };
    return scope_async(s, &future, compute, &shared, SCOPE_TASK(.copy = copy ? sizeof shared : 0));
}

int main(int argc, char **)
{
    std::string text;
    int code;
#if defined IN_CHANNEL
    SCOPE_CHANNEL(std::string) channel;
#elif defined IN_FUTURE
    SCOPE_FUTURE(std::string) future;
#elif defined IGNORED
    scope_run(fail, NULL, NULL);
#elif defined DERIVED_ERROR
    struct own_error : scoped::error {
    };
#elif defined LOST_CODES
    scoped::run([] { return scope_sleep(0); });
    scoped::group().go([] { return scope_sleep(0); });
    scoped::parallel_for(1, [](size_t) { return scope_sleep(0); });
    scoped::select(scoped::forever, scoped::on_shutdown([] { return scope_sleep(0); }));
#endif
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(.policy = SCOPE_AGGREGATE)) {
#ifdef IN_COPY
        scope_go_copy(s, fail, &text, sizeof text);
#endif
        void *untyped = &argc;
        scope_go_copy(s, fail, untyped, sizeof argc);
        scope_go_copy(s, fail, "an array", 3);
        scope_go_copy(s, fail, static_cast<struct incomplete *>(untyped), sizeof argc);
    }
    for (scope_fn *body : {spawn_string, async_string})
        if (scope_run(body, NULL, NULL) != 1 || scope_run(body, &text, NULL) != SCOPE_EPANIC)
            return 1;
    return code != 1;
}
