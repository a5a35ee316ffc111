# docs/libscope-scheduler.md shows how the folders fit together.

lib_LTLIBRARIES += libscope/libscope.la
include_HEADERS += libscope/include/scope.h libscope/include/scope.hpp \
	libscope/include/scope_internal.h
pkgconfig_DATA += libscope/libscope.pc
EXTRA_DIST += libscope/libscope.sym

libscope_libscope_la_SOURCES = \
	libscope/arch/aarch64.h \
	libscope/arch/generic.h \
	libscope/arch/processor.h \
	libscope/arch/x86_64.h \
	libscope/base/atomics.c \
	libscope/base/atomics.h \
	libscope/base/basics.c \
	libscope/base/basics.h \
	libscope/base/clock.c \
	libscope/base/clock.h \
	libscope/base/list.h \
	libscope/base/parker.c \
	libscope/base/parker.h \
	libscope/base/spinlock.c \
	libscope/base/spinlock.h \
	libscope/cancel/cancel.c \
	libscope/cancel/cancel.h \
	libscope/cancel/poller.c \
	libscope/cancel/poller.h \
	libscope/cancel/wait.c \
	libscope/cancel/wait.h \
	libscope/core/alarm.c \
	libscope/core/alarm.h \
	libscope/core/await.c \
	libscope/core/callback.c \
	libscope/core/callback.h \
	libscope/core/checker.h \
	libscope/core/core.h \
	libscope/core/dedicated.c \
	libscope/core/handle.c \
	libscope/core/handle.h \
	libscope/core/holder.c \
	libscope/core/join.c \
	libscope/core/join.h \
	libscope/core/limit.c \
	libscope/core/limit.h \
	libscope/core/options.c \
	libscope/core/options.h \
	libscope/core/result.c \
	libscope/core/result.h \
	libscope/core/run.c \
	libscope/core/run.h \
	libscope/core/scope.c \
	libscope/core/spawn.c \
	libscope/core/stopping.c \
	libscope/core/task.c \
	libscope/core/task.h \
	libscope/debug/debug.h \
	libscope/debug/dump.c \
	libscope/debug/ledger.c \
	libscope/errors/errors.c \
	libscope/errors/errors.h \
	libscope/errors/landing.c \
	libscope/errors/landing.h \
	libscope/errors/last_error.c \
	libscope/errors/last_error.h \
	libscope/errors/print.c \
	libscope/errors/sites.c \
	libscope/errors/trace.h \
	libscope/include/scope_ledger.h \
	libscope/io/breakout.c \
	libscope/io/breakout.h \
	libscope/io/capture.c \
	libscope/io/exec.c \
	libscope/io/family.c \
	libscope/io/family.h \
	libscope/io/io.h \
	libscope/io/ready.c \
	libscope/io/shortage.c \
	libscope/io/shortage.h \
	libscope/io/socket.c \
	libscope/io/start.c \
	libscope/io/start.h \
	libscope/io/stream.c \
	libscope/io/turn.c \
	libscope/io/turn.h \
	libscope/library.c \
	libscope/sched/backlog.h \
	libscope/sched/client.h \
	libscope/sched/imports.c \
	libscope/sched/imports.h \
	libscope/sched/job.h \
	libscope/sched/pool.c \
	libscope/sched/pool.h \
	libscope/sched/process.c \
	libscope/sched/queue.c \
	libscope/sched/queue.h \
	libscope/sched/quota.c \
	libscope/sched/quota.h \
	libscope/sched/ring.c \
	libscope/sched/ring.h \
	libscope/sched/sched.h \
	libscope/sched/settings.c \
	libscope/sched/settings.h \
	libscope/sched/sigmask.c \
	libscope/sched/sigmask.h \
	libscope/sched/thread.c \
	libscope/sched/thread.h \
	libscope/sched/watcher.c \
	libscope/sched/watcher.h \
	libscope/sched/worker.c \
	libscope/sched/worker.h \
	libscope/sync/channel.c \
	libscope/sync/channel.h \
	libscope/sync/cond.c \
	libscope/sync/loop.c \
	libscope/sync/mutex.c \
	libscope/sync/mutex.h \
	libscope/sync/rendezvous.c \
	libscope/sync/select.c \
	libscope/sync/semaphore.c \
	libscope/sync/sleep.c
if HAVE_UNWIND
libscope_libscope_la_SOURCES += libscope/errors/trace.c
else
libscope_libscope_la_SOURCES += libscope/errors/trace_none.c
endif
LIBSCOPE_INTERNAL_CPPFLAGS = $(LIBSCOPE_CPPFLAGS) -iquote $(srcdir)/libscope \
	-DARCH_HEADER='"arch/$(LIBSCOPE_ARCH).h"'
libscope_libscope_la_CPPFLAGS = $(AM_CPPFLAGS) $(LIBSCOPE_INTERNAL_CPPFLAGS) $(UNWIND_CFLAGS)
# -fexceptions runs cleanup attributes when pthread_exit() unwinds a task.
# -fPIC lets libscope.a link into a plugin.
# Vectorising would undo job_copy().
libscope_libscope_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fexceptions -fPIC -fno-plt \
	-fno-tree-slp-vectorize
libscope_libscope_la_LDFLAGS = -version-info 1:0:1 -Wl,-Bsymbolic-functions \
	-Wl,--version-script=$(srcdir)/libscope/libscope.sym
libscope_libscope_la_LIBADD = $(FENV_LIBS)
EXTRA_libscope_libscope_la_DEPENDENCIES = libscope/libscope.sym

# For the programs in this tree that use the library.
LIBSCOPE_CPPFLAGS = -I$(srcdir)/libscope/include
LIBSCOPE_CXXFLAGS = -std=c++17 -pthread $(LIBSCOPE_CPPFLAGS) $(filter-out %-prototypes,$(WARN_CFLAGS))
LIBSCOPE_LIBS = libscope/libscope.la

man_MANS += \
	docs/man/libscope.7 \
	docs/man/scope.hpp.7 \
	docs/man/scope_await.3 \
	docs/man/scope_cancel.3 \
	docs/man/scope_exec.3 \
	docs/man/scope_fail.3 \
	docs/man/scope_for.3 \
	docs/man/scope_go.3 \
	docs/man/scope_mutex_lock.3 \
	docs/man/scope_read.3 \
	docs/man/scope_run.3 \
	docs/man/scope_select.3 \
	docs/man/scope_send.3 \
	docs/man/scope_within.3
