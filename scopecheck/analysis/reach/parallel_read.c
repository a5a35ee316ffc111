#include "analysis/reach/parallel_read.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum {
    SLABS_A_WORKER = 32, /* fewer do not repay starting a thread */
    MAX_WORKERS = 8,
    MAX_AHEAD = 64, /* slabs that have been taken and not yet followed */
    OVERLAP = sizeof(uint64_t),
};

struct job {
    const struct memory *memory;
    const GArray *slabs;
    const struct slab_visitor *visitor;
    atomic_bool incomplete;

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t caught_up;
    guint next, followed, spares;
    uint8_t *examined[MAX_AHEAD]; /* by the slab's index, until they are followed */
    uint8_t *spare[MAX_AHEAD];
};

void parallel_read_add_page(GArray *slabs, const struct run *run, uint64_t page)
{
    struct slab *last = slabs->len ? &g_array_index(slabs, struct slab, slabs->len - 1) : NULL;
    struct slab slab = {{page, page + INDEX_PAGE}, run};
    if (last && last->run == run && last->range.end == page && page - last->range.start < SLAB_SIZE)
        last->range.end = slab.range.end;
    else
        g_array_append_val(slabs, slab);
}

/* Returns a buffer, and the index of the slab to fill it with; or NULL if none is left. */
static uint8_t *take_slab(struct job *job, guint *index)
{
    while (job->next < job->slabs->len && job->next - job->followed >= MAX_AHEAD)
        pthread_cond_wait(&job->caught_up, &job->lock);
    if (job->next == job->slabs->len)
        return NULL;
    *index = job->next++;
    /* The latest is the likeliest to be in this core's cache. */
    return job->spares ? job->spare[--job->spares]
                       : g_aligned_alloc(1, SLAB_SIZE + INDEX_PAGE, INDEX_PAGE);
}

static void examine(struct job *job, const struct slab *slab, uint8_t *bytes)
{
    size_t size = slab->range.end - slab->range.start;
    size_t wanted = slab->range.end < slab->run->range.end ? size + OVERLAP : size;
    size_t count = memory_read(job->memory, slab->range.start, bytes, wanted);
    memset(bytes + count, 0, size + OVERLAP - count);
    if (count < size)
        job->incomplete = true;
    job->visitor->examine(slab, bytes, job->visitor->data);
}

/* A worker never waits for its turn, since the one before it may have lost its core. It leaves the
 * slab for whoever follows that one. */
static void follow_examined(struct job *job)
{
    for (uint8_t *bytes; (bytes = g_steal_pointer(&job->examined[job->followed % MAX_AHEAD]));) {
        const struct slab *slab = &g_array_index(job->slabs, struct slab, job->followed);
        pthread_mutex_unlock(&job->lock);
        job->visitor->follow(slab, bytes, job->visitor->data);
        pthread_mutex_lock(&job->lock);
        job->spare[job->spares++] = bytes;
        job->followed++;
    }
    pthread_cond_broadcast(&job->caught_up);
}

static void *work(void *argument)
{
    struct job *job = argument;
    guint index;
    pthread_mutex_lock(&job->lock);
    for (uint8_t *bytes; (bytes = take_slab(job, &index));) {
        pthread_mutex_unlock(&job->lock);
        examine(job, &g_array_index(job->slabs, struct slab, index), bytes);
        pthread_mutex_lock(&job->lock);
        if (job->visitor->follow) {
            job->examined[index % MAX_AHEAD] = bytes;
            follow_examined(job);
        } else {
            job->spare[job->spares++] = bytes;
            job->followed++;
        }
    }
    pthread_mutex_unlock(&job->lock);
    return NULL;
}

bool parallel_read(const struct memory *memory, const GArray *slabs,
                   const struct slab_visitor *visitor)
{
    struct job job = {.memory = memory,
                      .slabs = slabs,
                      .visitor = visitor,
                      .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                      .caught_up = PTHREAD_COND_INITIALIZER};
    cpu_set_t cores;
    guint wanted = MIN(slabs->len / SLABS_A_WORKER, MAX_WORKERS), started = 0;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        wanted = MIN(wanted, (guint)CPU_COUNT(&cores));

    pthread_t helpers[MAX_WORKERS];
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, work, &job) == 0)
        started++;
    work(&job);
    while (started)
        pthread_join(helpers[--started], NULL);
    while (job.spares)
        g_aligned_free(job.spare[--job.spares]);
    return !job.incomplete;
}
