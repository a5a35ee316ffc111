/* scope_sleep(). */
#include "core/core.h"

#include <errno.h>

int scope_sleep(int64_t nanoseconds)
{
    struct thread *self = thread_self();
    if (!self)
        return ENOMEM;
    int64_t until = scope__time_after(nanoseconds);
    if (nanoseconds > 0 && !scope_cancelled()) {
        scope__wait_begin(self, WAIT_CANCELLABLE);
        if (current_node())
            scope__cancel_sleep(current_node(), until);
        else
            while (scope_now() < until)
                scope__park(&self->parker, until);
        scope__wait_end(self);
    }
    /* A sleep never outlasts a deadline unnoticed, even if the watcher is late. */
    if (scope_deadline() <= until && !scope_cancelled())
        scope__alarms_fire();
    return scope_cancelled() ? scope__fail_cancelled() : 0;
}
