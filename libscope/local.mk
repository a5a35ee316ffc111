lib_LTLIBRARIES += libscope/libscope.la
include_HEADERS += libscope/include/scope.h
pkgconfig_DATA += libscope/libscope.pc
EXTRA_DIST += libscope/libscope.sym

libscope_libscope_la_SOURCES = \
	libscope/alarm.c libscope/alarm.h libscope/backlog.h \
	libscope/callback.c libscope/callback.h \
	libscope/cancel.c libscope/cancel.h libscope/channel.c libscope/checker.c \
	libscope/checker.h libscope/dedicated.c libscope/dedicated.h libscope/detail.c \
	libscope/detail.h libscope/error.c libscope/error.h libscope/fp_mode.h libscope/handle.c \
	libscope/job.c libscope/job.h libscope/join.c libscope/join.h libscope/landing.c libscope/landing.h \
	libscope/limit.c \
	libscope/limit.h libscope/list.h libscope/options.c libscope/options.h libscope/pool.c \
	libscope/pool.h libscope/print.c libscope/process.c libscope/process.h libscope/queue.c \
	libscope/queue.h libscope/quota.c libscope/quota.h libscope/ring.c libscope/ring.h \
	libscope/scope.c libscope/settings.c libscope/settings.h libscope/spawn.c libscope/state.h \
	libscope/stopping.c libscope/stopping.h libscope/sync.c libscope/sync.h libscope/task.c \
	libscope/task.h libscope/thread.c libscope/thread.h libscope/trace.h libscope/verdict.c \
	libscope/verdict.h libscope/wait.c libscope/wait.h libscope/watcher.c libscope/watcher.h \
	libscope/worker.c libscope/worker.h libscope/include/scope_ledger.h
if HAVE_UNWIND
libscope_libscope_la_SOURCES += libscope/trace.c
else
libscope_libscope_la_SOURCES += libscope/trace_none.c
endif
libscope_libscope_la_CPPFLAGS = $(AM_CPPFLAGS) $(LIBSCOPE_CPPFLAGS) $(UNWIND_CFLAGS)
# -fexceptions runs cleanup attributes when pthread_exit() unwinds a task.
# -fPIC lets libscope.a link into a plugin.
# Vectorising would undo job_copy().
libscope_libscope_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fexceptions -fPIC -fno-plt \
	-fno-tree-slp-vectorize -include libscope/prefixes.h
libscope_libscope_la_LDFLAGS = -version-info 1:0:1 -Wl,-Bsymbolic-functions \
	-Wl,--version-script=$(srcdir)/libscope/libscope.sym
libscope_libscope_la_LIBADD = $(FENV_LIBS)
EXTRA_libscope_libscope_la_DEPENDENCIES = libscope/libscope.sym

# A static library cannot hide its internal names, so the linker sees each as scope__NAME.
BUILT_SOURCES += libscope/prefixes.h
CLEANFILES += libscope/prefixes.h
$(libscope_libscope_la_OBJECTS): libscope/prefixes.h
libscope/prefixes.h: $(filter-out %_ledger.h,$(filter %.h,$(libscope_libscope_la_SOURCES)))
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) -En -e '/^[a-z]/!d; /^(static|typedef) /d' \
		-e 's/^extern [^(]*[ *]([a-z]\w*)(\[.*| __attribute__.*)?;.*/\1/; t name' \
		-e 's/^[a-z][^(]*[ *]([a-z]\w*)\(.*/\1/; t name' \
		-e 'd; :name' -e 's/.*/#pragma redefine_extname & scope__&/p' $^ >$@

# For the programs in this tree that use the library.
LIBSCOPE_CPPFLAGS = -I$(srcdir)/libscope/include
LIBSCOPE_LIBS = libscope/libscope.la

man_MANS += docs/man/libscope.7 docs/man/scope_await.3 docs/man/scope_cancel.3 \
	docs/man/scope_fail.3 docs/man/scope_go.3 docs/man/scope_run.3 docs/man/scope_send.3
