/* Under Landlock a program such as xz can neither connect to the launcher nor start an analyser.
 * It must give up new privileges first, and so that is when the shim makes its connection. */
#include "shim/client.h"

#include <stdarg.h>

EXPORT int prctl(int option, ...)
{
    unsigned long arguments[4];
    va_list rest;
    va_start(rest, option);
    for (size_t i = 0; i < sizeof arguments / sizeof *arguments; i++)
        arguments[i] = va_arg(rest, unsigned long);
    va_end(rest);

    if (option == PR_SET_NO_NEW_PRIVS && ledger_is_ours())
        client_open_line();
    return next()->prctl(option, arguments[0], arguments[1], arguments[2], arguments[3]);
}
