/* The analyser's one error convention: a GError whose message is a whole line for the user. */
#pragma once

#include <glib.h>

#define SCOPECHECK_ERROR g_quark_from_static_string("scopecheck")

enum scopecheck_error {
    ERROR_FAILED,
    ERROR_GONE,   /* the process has exited */
    ERROR_DENIED, /* the kernel does not let us inspect it */
};
