#include "analysis/reach/disguises.h"

/* A language lets a handle be shifted, split, rounded to a double or printed into a string, so
 * reading its usual form of integer would not be enough. */
#define LANGUAGE(name) name " can keep a pointer as a number or a string, which cannot be followed"

/* Each is known by a function that it exports, which also finds a copy linked into the program. */
static const struct {
    const char *function, *why;
} disguises[] = {
    {"PyLong_FromVoidPtr", LANGUAGE("Python")},
    {"PyPyLong_FromVoidPtr", LANGUAGE("PyPy")},
    {"rb_int2inum", LANGUAGE("Ruby")},
    {"Perl_newSViv", LANGUAGE("Perl")},
    {"lua_pushnumber", LANGUAGE("Lua")},
    {"Tcl_CreateInterp", LANGUAGE("Tcl")},
    {"zend_register_functions", LANGUAGE("PHP")},
    {"Rf_allocVector", LANGUAGE("R")},
    {"JNI_CreateJavaVM", LANGUAGE("Java")},
    {"coreclr_initialize", LANGUAGE(".NET")},
    {"mono_jit_init", LANGUAGE("Mono")},
    {"napi_create_double", LANGUAGE("JavaScript")},               /* Node.js, Deno and Bun */
    {"_ZN2v86Number3NewEPNS_7IsolateEd", LANGUAGE("JavaScript")}, /* V8 */
    {"_Z11JS_ShutDownv", LANGUAGE("JavaScript")},                 /* SpiderMonkey */
    {"JSValueMakeNumber", LANGUAGE("JavaScript")},                /* JavaScriptCore */
    {"JS_NewRuntime", LANGUAGE("JavaScript")},                    /* QuickJS */
    {"caml_alloc_string", LANGUAGE("OCaml")},
    {"enif_make_double", LANGUAGE("Erlang")},
    {"scm_init_guile", LANGUAGE("Guile")},
    {"Sscheme_init", LANGUAGE("Scheme")}, /* Chez, and so Racket */
    {"call_into_lisp", LANGUAGE("Lisp")}, /* SBCL */
    {"PL_initialise", LANGUAGE("Prolog")},
    {"GC_malloc", "Boehm's collector hides pointers from conservative marking"},
    {"fuse_session_loop", "the kernel keeps the pointers that FUSE uses as file handles"},
    {"ibv_open_device", "a device keeps the pointers that name RDMA requests"},
};

const char *disguises_find(const struct modules *modules)
{
    for (size_t row = 0; row < G_N_ELEMENTS(disguises); row++)
        for (size_t i = 0; i < modules_count(modules); i++) {
            const struct module *module = modules_nth(modules, i);
            if (!module->unloaded && module_lookup(module, disguises[row].function))
                return disguises[row].why;
        }
    return NULL;
}
