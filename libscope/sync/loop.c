/*
 * scope_for(). The caller starts on the loop at once, with one helper queued. A loop that ends
 * before a core is free for the helper never leaves its thread. Each helper that does start queues
 * the next, and all take their chunks from one counter.
 */
#include "core/core.h"
#include "core/options.h"

#include <errno.h>
#include <sys/param.h>

/* Long enough to hide the counter's cost, and short enough that a loop stops promptly. */
#define CHUNK_TIME MICROSECONDS(50)
/* Beside chunks shorter than this, even the clock is too slow to read each time. */
#define TINY_CHUNK 250 /* nanoseconds */

enum {
    /* However cheap the first indices are, the last may be dear, so no chunk takes a large share.
     */
    CHUNKS_PER_RUNNER = 8,
    MAX_GROWTH = 32,
    UNTIMED_CHUNKS = 15,
};

struct loop {
    size_t count, max_chunk;
    scope_range_fn *body;
    void *arg;
    const char *site;
    int max_runners;
    atomic_size_t next;
    atomic_int runners; /* that have started */
};

/* How much one runner takes at a time. */
struct pace {
    size_t chunk;
    int64_t timed_from;
    int untimed, to_skip;
};

static void adjust_pace(struct pace *pace, const struct loop *loop)
{
    if (pace->untimed++ < pace->to_skip)
        return;
    int64_t now = scope_now(), took = (now - pace->timed_from) / pace->untimed;
    size_t chunk = pace->chunk;
    if (took > 2 * CHUNK_TIME)
        chunk = MAX(chunk / (size_t)(took / CHUNK_TIME), 1);
    else if (__builtin_mul_overflow(
                 chunk, took < CHUNK_TIME / MAX_GROWTH ? MAX_GROWTH : MAX(CHUNK_TIME / took, 1),
                 &chunk))
        chunk = SIZE_MAX;
    bool steady = chunk >= loop->max_chunk && took < TINY_CHUNK;
    *pace = (struct pace){MIN(chunk, loop->max_chunk), now, .to_skip = steady ? UNTIMED_CHUNKS : 0};
}

/* Returns false once there is nothing left. Chunks shrink at the end, so runners finish together.
 */
static inline bool take_chunk(struct loop *loop, size_t wanted, size_t *begin, size_t *end)
{
    *begin = load_relaxed(&loop->next);
    do {
        size_t left = loop->count - *begin, runners = (size_t)load_relaxed(&loop->runners);
        if (!left)
            return false;
        size_t share = runners > 1 ? left / (2 * runners) + 1 : left;
        *end = *begin + MIN(wanted, share);
    } while (!atomic_compare_exchange_weak_explicit(&loop->next, begin, *end, memory_order_relaxed,
                                                    memory_order_relaxed));
    return true;
}

/* One task runs many chunks. The cleanups and the cancel callback of each must end with it. */
static int end_chunk(struct task *runner)
{
    if (task_ended_plainly(runner, 0))
        return 0;
    struct outcome panic = scope__task_conclude(runner, 0);
    return panic.code ? scope__fail_with(panic) : 0;
}

static int run_chunks(struct scope *s, void *arg)
{
    struct loop *loop = arg;
    size_t begin, end;
    if (!take_chunk(loop, 1, &begin, &end))
        return 0;
    int runners = atomic_fetch_add_explicit(&loop->runners, 1, memory_order_relaxed) + 1;
    if (runners < loop->max_runners && end < loop->count)
        scope_go_(loop->site, s, run_chunks, loop);
    struct pace pace = {.chunk = 1, .timed_from = scope_now()};
    struct task *runner = current_task();
    do {
        if (unlikely(cancel_cause(&s->node)))
            return scope__fail_cancelled();
        int code = loop->body(begin, end, loop->arg) ?: end_chunk(runner);
        /* The rest of the chunk is undone, which a shutdown must not turn into success. */
        if (unlikely(code))
            return code == SCOPE_ESHUTDOWN ? scope_wrap(SCOPE_EFAILED, "scope_for: shut down")
                                           : code;
        adjust_pace(&pace, loop);
    } while (take_chunk(loop, pace.chunk, &begin, &end));
    return 0;
}

int scope_for_(const char *site, size_t count, scope_range_fn *body, void *arg,
               const struct scope_options *options)
{
    if (unlikely(!body))
        return scope_fail(EINVAL, "scope_for: the body is NULL");
    if (unlikely(!thread_self()))
        return ENOMEM;
    int runners = scope__pool_cores();
    struct scope_options known;
    if (options) {
        int code = scope__options_convert(&known, sizeof known, options, "SCOPE_OPTIONS");
        if (code)
            return code;
        if (known.policy == SCOPE_SUPERVISE || known.policy == SCOPE_FIRST_SUCCESS)
            return scope_fail(EINVAL, "scope_for: .policy must stop at the first error");
        if (known.max_concurrency > 0) {
            runners = known.max_concurrency;
            known.max_concurrency = 0;
        }
        known.size = sizeof known;
        options = &known;
    }
    size_t max_chunk = count / (CHUNKS_PER_RUNNER * (size_t)runners) + 1;
    struct loop loop = {count, max_chunk, body, arg, site, .max_runners = runners};
    return scope_run_(site, run_chunks, &loop, options);
}

int(scope_for)(size_t count, scope_range_fn *body, void *arg, const struct scope_options *options)
{
    return scope_for_(NO_SITE, count, body, arg, options);
}
