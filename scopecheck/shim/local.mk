lib_LTLIBRARIES += scopecheck/libscopecheck.la
pkgconfig_DATA += scopecheck/scopecheck.pc

scopecheck_libscopecheck_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/scopecheck $(ARCH_CPPFLAGS) \
	$(LIBSCOPE_CPPFLAGS) -include $(srcdir)/scopecheck/shim/prelude.h \
	-DLIBDIR_TO_BINDIR='"$(LIBDIR_TO_BINDIR)"'
scopecheck_libscopecheck_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fasynchronous-unwind-tables \
	$(ARCH_SHIM_CFLAGS)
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

scopecheck_libscopecheck_la_SOURCES += \
	scopecheck/shim/client/analyser.h \
	scopecheck/shim/client/client.c \
	scopecheck/shim/client/client.h \
	scopecheck/shim/client/environment.h \
	scopecheck/shim/client/lineage.c \
	scopecheck/shim/client/lineage.h \
	scopecheck/shim/client/socket.h \
	scopecheck/shim/client/stand_in.c \
	scopecheck/shim/client/stand_in.h \
	scopecheck/shim/ledger/arenas.h \
	scopecheck/shim/ledger/context.c \
	scopecheck/shim/ledger/context.h \
	scopecheck/shim/ledger/deliberate.c \
	scopecheck/shim/ledger/deliberate.h \
	scopecheck/shim/ledger/handles.c \
	scopecheck/shim/ledger/handles.h \
	scopecheck/shim/ledger/ledger.h \
	scopecheck/shim/ledger/pile.h \
	scopecheck/shim/ledger/records.c \
	scopecheck/shim/ledger/records.h \
	scopecheck/shim/ledger/regions.c \
	scopecheck/shim/ledger/regions.h \
	scopecheck/shim/ledger/self.c \
	scopecheck/shim/ledger/self.h \
	scopecheck/shim/ledger/slots.c \
	scopecheck/shim/ledger/slots.h \
	scopecheck/shim/ledger/unrecorded.c \
	scopecheck/shim/ledger/unrecorded.h \
	scopecheck/shim/ledger/wakers.c \
	scopecheck/shim/ledger/wakers.h \
	scopecheck/shim/prelude.h \
	scopecheck/shim/python/caller.c \
	scopecheck/shim/python/caller.h \
	scopecheck/shim/python/interpreter.c \
	scopecheck/shim/python/interpreter.h \
	scopecheck/shim/python/lost.c \
	scopecheck/shim/python/lost.h \
	scopecheck/shim/python/shutdown.c \
	scopecheck/shim/python/shutdown.h \
	scopecheck/shim/shim.h \
	scopecheck/shim/sys/clocks.h \
	scopecheck/shim/sys/kernel.c \
	scopecheck/shim/sys/kernel.h \
	scopecheck/shim/sys/libc.c \
	scopecheck/shim/sys/libc.h \
	scopecheck/shim/sys/lock.h \
	scopecheck/shim/sys/modules.c \
	scopecheck/shim/sys/modules.h \
	scopecheck/shim/sys/next.c \
	scopecheck/shim/sys/next.h \
	scopecheck/shim/sys/proc.c \
	scopecheck/shim/sys/proc.h \
	scopecheck/shim/sys/readable.c \
	scopecheck/shim/sys/readable.h \
	scopecheck/shim/sys/sanitizers.c \
	scopecheck/shim/sys/sanitizers.h \
	scopecheck/shim/sys/valgrind.h \
	scopecheck/shim/unload/footprints.c \
	scopecheck/shim/unload/footprints.h \
	scopecheck/shim/unload/stacks.h \
	scopecheck/shim/unload/unwind.c \
	scopecheck/shim/unload/unwind.h \
	scopecheck/shim/unload/users.c \
	scopecheck/shim/unload/users.h \
	scopecheck/shim/wrap/api.c \
	scopecheck/shim/wrap/closes.c \
	scopecheck/shim/wrap/closes.h \
	scopecheck/shim/wrap/exec.c \
	scopecheck/shim/wrap/exec.h \
	scopecheck/shim/wrap/exit.c \
	scopecheck/shim/wrap/exit.h \
	scopecheck/shim/wrap/foreign.c \
	scopecheck/shim/wrap/foreign.h \
	scopecheck/shim/wrap/hang_ups.c \
	scopecheck/shim/wrap/interrupt.c \
	scopecheck/shim/wrap/interrupt.h \
	scopecheck/shim/wrap/kill.c \
	scopecheck/shim/wrap/kill.h \
	scopecheck/shim/wrap/libscope.c \
	scopecheck/shim/wrap/process.c \
	scopecheck/shim/wrap/process.h \
	scopecheck/shim/wrap/sandbox.c \
	scopecheck/shim/wrap/spawn_folder.c \
	scopecheck/shim/wrap/spawn_folder.h \
	scopecheck/shim/wrap/threads.c \
	scopecheck/shim/wrap/threads.h \
	scopecheck/shim/wrap/timers.c \
	scopecheck/shim/wrap/timers.h \
	scopecheck/shim/wrap/unload.c
# These have large buffers. Linked last, they leave the variables that every process touches in
# one page, which makes each start cheaper.
scopecheck_libscopecheck_la_SOURCES += \
	scopecheck/shim/client/environment.c \
	scopecheck/shim/client/analyser.c \
	scopecheck/shim/unload/stacks.c \
	scopecheck/shim/wrap/shell.c

man_MANS += docs/man/scopecheck.3
aclocaldir = $(datadir)/aclocal
dist_aclocal_DATA = scopecheck/scopecheck.m4
