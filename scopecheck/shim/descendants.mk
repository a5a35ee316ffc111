# The parts of the shim that follow a program into its descendants, and through its timers.
scopecheck_libscopecheck_la_SOURCES += scopecheck/obstacle.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/obstacle.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/environment.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/exec.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/shell.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/timers.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/timers.h
