/* Each macro that interface.sh defines adds a mistake, which must not get past the C++ compiler. */
#include <scope.h>
#include <string>

static int fail(struct scope *, void *)
{
    return 1;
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
    return code != 1;
}
