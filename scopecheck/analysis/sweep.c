#include "analysis/sweep.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum {
    SLAB_SIZE = 128 * 1024, /* stays in a core's own cache between the copy and the search */
    SLABS_A_WORKER = 32,    /* fewer do not repay starting a thread */
    MAX_WORKERS = 8,
    SPIN_MICROSECONDS = 50,
    OVERLAP = sizeof(uint64_t),
};

struct job {
    const struct memory *memory;
    const GArray *slabs;
    const struct sweep *sweep;
    atomic_uint next, followed;
    atomic_bool incomplete;
    pthread_mutex_t lock;
    pthread_cond_t turn;
};

void slabs_add_page(GArray *slabs, const struct run *run, uint64_t page)
{
    struct slab *last = slabs->len ? &g_array_index(slabs, struct slab, slabs->len - 1) : NULL;
    struct slab slab = {{page, page + CPU_PAGE}, run};
    if (last && last->run == run && last->range.end == page && page - last->range.start < SLAB_SIZE)
        last->range.end = slab.range.end;
    else
        g_array_append_val(slabs, slab);
}

static void follow_in_turn(struct job *job, guint index, const uint8_t *bytes)
{
    /* The wait is usually shorter than a sleep, unless the other worker has lost its core. */
    for (int64_t start = g_get_monotonic_time();
         job->followed != index && g_get_monotonic_time() - start < SPIN_MICROSECONDS;)
        continue;
    pthread_mutex_lock(&job->lock);
    while (job->followed != index)
        pthread_cond_wait(&job->turn, &job->lock);
    job->sweep->follow(&g_array_index(job->slabs, struct slab, index), bytes, job->sweep->data);
    job->followed++;
    pthread_mutex_unlock(&job->lock);
    pthread_cond_broadcast(&job->turn);
}

static void *work(void *argument)
{
    struct job *job = argument;
    const struct sweep *sweep = job->sweep;
    uint8_t *bytes = g_aligned_alloc(1, SLAB_SIZE + CPU_PAGE, CPU_PAGE);
    for (guint index; (index = job->next++) < job->slabs->len;) {
        const struct slab *slab = &g_array_index(job->slabs, struct slab, index);
        size_t size = slab->range.end - slab->range.start;
        size_t wanted = slab->range.end < slab->run->range.end ? size + OVERLAP : size;
        size_t count = memory_read(job->memory, slab->range.start, bytes, wanted);
        memset(bytes + count, 0, size + OVERLAP - count);
        if (count < size)
            job->incomplete = true;

        sweep->examine(slab, bytes, sweep->data);
        if (sweep->follow)
            follow_in_turn(job, index, bytes);
    }
    g_aligned_free(bytes);
    return NULL;
}

bool sweep_slabs(const struct memory *memory, const GArray *slabs, const struct sweep *sweep)
{
    struct job job = {.memory = memory,
                      .slabs = slabs,
                      .sweep = sweep,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .turn = PTHREAD_COND_INITIALIZER};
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
    return !job.incomplete;
}
