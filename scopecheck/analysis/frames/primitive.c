#include "analysis/frames/primitive.h"

#include "analysis/frames/layers.h"
#include "target/symbols/short_name.h"

/* Each turns a short name into what the user wrote. Guards and iterators are left out, so that the
 * lock or the channel behind them is named. */
static const struct {
    const char *pattern, *written;
} primitives[] = {
    {"^std::__basic_future::(wait\\w*)$", "std::future::\\1"},
    {"^std::__atomic_base::wait$", "std::atomic::wait"},
    {"^std::((shared_)?future|(recursive_|shared_)?(timed_)?mutex|condition_variable(_any)?|"
     "latch|barrier|counting_semaphore|atomic(_flag)?|this_thread)::~?[a-z]\\w*$",
     "\\0"},
    {"^std::(j?thread::join|jthread::~jthread|call_once|lock)$", "\\0"},

    {"^std::sync::(?:\\w+::)*((Mutex|RwLock|Condvar|Barrier|Once|OnceLock|LazyLock)::\\w+)$",
     "\\1"},
    {"^std::sync::(mpsc::(Receiver|SyncSender)::\\w+)$", "\\1"},
    {"^std::thread::(?:\\w+::)*((Scoped)?JoinHandle::join)$", "\\1"},
    {"^std::thread::(?:\\w+::)*(sleep|park|park_timeout|scope)$", "thread::\\1"},
    /* Without debug information, only what was not inlined is left of those. */
    {"^std::sys\\w*::.*::((Mutex|RwLock)::(lock|read|write))_contended$", "\\1"},
    {"^std::sys\\w*::.*::(Condvar::wait(_timeout)?)$", "\\1"},
    {"^std::sys\\w*::.*::Thread::join$", "JoinHandle::join"},
    {"^std::sync::mpmc::.*::recv$", "mpsc::Receiver::recv"},
    {"^std::sync::mpmc::.*::send$", "mpsc::SyncSender::send"},
};

static char *as_written(const char *function)
{
    static GRegex *compiled[G_N_ELEMENTS(primitives)];
    g_autofree char *name = short_name(function);
    for (size_t i = 0; i < G_N_ELEMENTS(primitives); i++) {
        if (!compiled[i])
            compiled[i] = g_regex_new(primitives[i].pattern, G_REGEX_RAW, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(compiled[i], name, 0, &match))
            return g_match_info_expand_references(match, primitives[i].written, NULL);
    }
    return NULL;
}

char *stack_primitive(const struct stack *stack)
{
    size_t depth = 0;
    while (depth < stack->count && frame_layer(&stack->frames[depth]) == LAYER_PLUMBING)
        depth++;
    /* One primitive may be built on another, so the outermost is the user's. */
    char *written = NULL;
    while (!written && depth--)
        if (stack->frames[depth].function)
            written = as_written(stack->frames[depth].function);
    return written;
}
