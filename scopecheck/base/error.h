/* The analyser's one error convention: a GError whose message is a whole line for the user. */
#pragma once

#include <glib.h>

#define SCOPECHECK_ERROR g_quark_from_static_string("scopecheck")

#define HOW_TO_PERMIT                                                                     \
    "run as its user or as root; under Yama set kernel.yama.ptrace_scope to 0, and in a " \
    "container add SYS_PTRACE"

enum scopecheck_error {
    ERROR_FAILED,
    ERROR_GONE,   /* the process has exited */
    ERROR_DENIED, /* the kernel does not let us inspect it */
};
