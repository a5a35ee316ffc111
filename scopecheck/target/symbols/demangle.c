#include "target/symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <stdbool.h>
#include <string.h>

char *demangle(const char *name)
{
    /* Rust first: its older names are valid C++ ones, with the hash as their last part. */
    char *plain = rust_demangle(name, DMGL_NO_OPTS);
    if (!plain)
        plain = cplus_demangle_v3(name, DMGL_NO_OPTS);
    for (char *tag = plain, *end; tag && (tag = strstr(tag, "[abi:")) && (end = strchr(tag, ']'));)
        memmove(tag, end + 1, strlen(end + 1) + 1);
    return plain;
}

/* Not every dot: Go's names and OpenMP's "main._omp_fn.0" have their own. */
static void cut_compiler_suffix(char *name)
{
    static const char *const suffixes[] = {".cold", ".part",     ".isra",      ".constprop",
                                           ".llvm", ".lto_priv", ".localalias"};
    for (char *dot = name; (dot = strchr(dot, '.')); dot++) {
        bool numbered = dot == strchr(name, '.') && g_ascii_isdigit(dot[1]), known = false;
        size_t length = 1 + strcspn(dot + 1, ".");
        for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
            known |= strlen(suffixes[i]) == length && strncmp(dot, suffixes[i], length) == 0;
        if (dot > name && (numbered || known)) {
            *dot = '\0';
            return;
        }
    }
}

char *demangle_symbol(const char *name)
{
    g_autofree char *bare = g_strndup(name, strcspn(name, "@"));
    char *plain = demangle(bare);
    if (plain)
        return plain;
    cut_compiler_suffix(bare);
    return g_steal_pointer(&bare);
}
