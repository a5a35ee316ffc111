#include "shim/sys/sanitizers.h"

#include "abi/channel.h"
#include "shim/shim.h"
#include "shim/sys/libc.h"

/* ASan refuses to start behind another library, lest that hide its malloc. Ours does not. */
EXPORT const char *__asan_default_options(void);
EXPORT const char *__asan_default_options(void)
{
    return CHANNEL_ASAN_OPTIONS;
}

__attribute__((weak)) void __asan_init(void);

/* The program may define that function too, and hide ours. ASan goes by the name of the first
 * library in the loader's list, so the shim takes ASan's name while it starts. */
void sanitizers_start_asan(void)
{
    struct link_map *shim = __asan_init ? (struct link_map *)shim_module() : NULL;
    if (!shim)
        return;
    char *name = shim->l_name;
    shim->l_name = (char *)"libasan.so";
    __asan_init();
    shim->l_name = name;
}

/* gcc's TSan starts when one of its functions is called, but clang's leaves that to the program's
 * .preinit_array, and until then calls through null pointers. */
void sanitizers_start_tsan(void)
{
    if (__tsan_init)
        __tsan_init();
}
