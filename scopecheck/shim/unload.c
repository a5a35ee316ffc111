/* Checks for threads that survive the dlclose of their code.
 *
 * Such a thread may crash the moment that the code is unmapped, so the check comes just before: a
 * module's last act is to call __cxa_finalize. Another module's destructor may yet stop the thread,
 * so anything found is checked again once dlclose has returned. */
#include "shim/client.h"
#include "shim/context.h"
#include "shim/threads.h"

static THREAD_LOCAL unsigned closing;
static THREAD_LOCAL bool suspicious;

EXPORT void __cxa_finalize(void *module)
{
    next()->__cxa_finalize(module);
    struct reply reply;
    if (closing && ledger_is_ours() && (other_threads_exist() || client_wants_modules()) &&
        client_request(REQUEST_UNLOADING, (uintptr_t)module, &reply))
        suspicious |= reply.findings != 0;
    if (closing)
        context_unloading(module);
}

EXPORT int dlclose(void *handle)
{
    closing++;
    int result = next()->dlclose(handle);
    if (--closing == 0 && suspicious) {
        struct reply reply;
        suspicious = false;
        client_request(REQUEST_UNLOADED, 0, &reply);
    }
    return result;
}
