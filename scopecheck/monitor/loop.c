#include "monitor/loop.h"

struct source {
    GSource base;
    loop_handler *handler;
    void *data;
};

static gboolean dispatch(GSource *base, G_GNUC_UNUSED GSourceFunc callback,
                         G_GNUC_UNUSED void *data)
{
    const struct source *source = (struct source *)base;
    loop_set_timer(base, LOOP_NEVER);
    source->handler(source->data);
    return G_SOURCE_CONTINUE;
}

static GSource *add_source(loop_handler *handler, void *data)
{
    static GSourceFuncs functions = {.dispatch = dispatch};
    struct source *source = (struct source *)g_source_new(&functions, sizeof *source);
    source->handler = handler;
    source->data = data;
    g_source_attach(&source->base, NULL);
    return &source->base;
}

GSource *loop_add_fd(int fd, loop_handler *handler, void *data)
{
    GSource *source = add_source(handler, data);
    g_source_add_unix_fd(source, fd, G_IO_IN);
    return source;
}

GSource *loop_add_timer(int64_t time, loop_handler *handler, void *data)
{
    GSource *source = add_source(handler, data);
    loop_set_timer(source, time);
    return source;
}

void loop_set_timer(GSource *timer, int64_t time)
{
    g_source_set_ready_time(timer, time == LOOP_NEVER ? -1 : time);
}

void loop_remove(GSource *source)
{
    if (!source)
        return;
    g_source_destroy(source);
    g_source_unref(source);
}

void loop_run(const bool *done)
{
    while (!*done)
        g_main_context_iteration(NULL, TRUE);
}
