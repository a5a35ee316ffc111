lib_LTLIBRARIES += scopecheck/libscopecheck.la
include_HEADERS += scopecheck/scopecheck.h
pkgconfig_DATA += scopecheck/scopecheck.pc

scopecheck_libscopecheck_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/scopecheck \
	-include $(srcdir)/scopecheck/shim/prelude.h \
	-DLIBDIR_TO_BINDIR='"$(LIBDIR_TO_BINDIR)"'
scopecheck_libscopecheck_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fasynchronous-unwind-tables
# initfirst puts our exit handler under all others. `now` keeps the lazy binder, which needs
# kilobytes of stack, out of signal handlers and small threads.
scopecheck_libscopecheck_la_LDFLAGS = -shared -version-info 0:0:0 -no-undefined \
	-Wl,-z,initfirst,-z,nodelete,-z,now,-z,noseparate-code -Wl,-Bsymbolic-functions \
	-Wc,-nolibc -Wl,--push-state,--no-as-needed,$(EMPTY_LIBC),--pop-state -Wl,-z,undefs

# The shim is linked against an empty library that has the C library's name. The real one would give
# each import a version, and a loader that lacks one of those refuses to start the program.
EMPTY_LIBC = scopecheck/shim/empty-libc.so
EXTRA_scopecheck_libscopecheck_la_DEPENDENCIES = $(EMPTY_LIBC)
CLEANFILES += $(EMPTY_LIBC)
$(EMPTY_LIBC):
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -shared -nostdlib -Wl,-soname,libc.so.6 -o $@ -xc /dev/null

scopecheck_libscopecheck_la_SOURCES = scopecheck/channel.h scopecheck/ledger.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/analyser.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/arenas.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/checks.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/checks.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/client.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/client.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/context.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/context.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/cpu.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/digits.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/environment.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/excused.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/excused.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/exec.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/exit.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/exit.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/foreign.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/foreign.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/handles.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/handles.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/interrupt.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/interrupt.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/kill.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/kernel.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/kernel.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/libc.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/libc.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/lock.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/modules.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/modules.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/next.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/prelude.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/proc.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/proc.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/process.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/process.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/records.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/records.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/regions.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/regions.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/sandbox.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/shim.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/slots.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/slots.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/socket.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/stacks.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/stderr.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/threads.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/threads.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/unload.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/unwind.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/unwind.h
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/users.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/users.h
# These have large buffers. Linked last, they leave the variables that every process touches in
# one page, which makes each start cheaper.
include scopecheck/shim/descendants.mk
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/analyser.c
scopecheck_libscopecheck_la_SOURCES += scopecheck/shim/stacks.c

man_MANS += docs/man/scopecheck.3
aclocaldir = $(datadir)/aclocal
dist_aclocal_DATA = scopecheck/scopecheck.m4
