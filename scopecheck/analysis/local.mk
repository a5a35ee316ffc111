scopecheck_libanalyser_la_SOURCES += \
	scopecheck/analysis/analysis.c \
	scopecheck/analysis/analysis.h \
	scopecheck/analysis/findings/calls.c \
	scopecheck/analysis/findings/calls.h \
	scopecheck/analysis/findings/explain.c \
	scopecheck/analysis/findings/explain.h \
	scopecheck/analysis/findings/findings.c \
	scopecheck/analysis/findings/findings.h \
	scopecheck/analysis/findings/frames.c \
	scopecheck/analysis/findings/frames.h \
	scopecheck/analysis/findings/pattern.c \
	scopecheck/analysis/findings/pattern.h \
	scopecheck/analysis/findings/suppressions.c \
	scopecheck/analysis/findings/suppressions.h \
	scopecheck/analysis/glibc/glibc.c \
	scopecheck/analysis/glibc/glibc.h \
	scopecheck/analysis/glibc/heap.c \
	scopecheck/analysis/glibc/heap.h \
	scopecheck/analysis/glibc/jumps.c \
	scopecheck/analysis/glibc/jumps.h \
	scopecheck/analysis/glibc/layouts.c \
	scopecheck/analysis/glibc/layouts.h \
	scopecheck/analysis/glibc/owners.c \
	scopecheck/analysis/glibc/owners.h \
	scopecheck/analysis/proof/causes.c \
	scopecheck/analysis/proof/causes.h \
	scopecheck/analysis/proof/proof.c \
	scopecheck/analysis/proof/proof.h \
	scopecheck/analysis/reach/areas.c \
	scopecheck/analysis/reach/areas.h \
	scopecheck/analysis/reach/backward_search.c \
	scopecheck/analysis/reach/backward_search.h \
	scopecheck/analysis/reach/disguises.c \
	scopecheck/analysis/reach/disguises.h \
	scopecheck/analysis/reach/page_index.c \
	scopecheck/analysis/reach/page_index.h \
	scopecheck/analysis/reach/pages.c \
	scopecheck/analysis/reach/pages.h \
	scopecheck/analysis/reach/parallel_read.c \
	scopecheck/analysis/reach/parallel_read.h \
	scopecheck/analysis/reach/pointer_cache.c \
	scopecheck/analysis/reach/pointer_cache.h \
	scopecheck/analysis/reach/reach.c \
	scopecheck/analysis/reach/reach.h \
	scopecheck/analysis/reach/stacks.c \
	scopecheck/analysis/reach/stacks.h \
	scopecheck/analysis/runtimes/libscope/task_waits.c \
	scopecheck/analysis/runtimes/libscope/task_waits.h \
	scopecheck/analysis/runtimes/libscope/tasks.c \
	scopecheck/analysis/runtimes/libscope/tasks.h \
	scopecheck/analysis/threads/ledger_reader.c \
	scopecheck/analysis/threads/ledger_reader.h \
	scopecheck/analysis/threads/regions.c \
	scopecheck/analysis/threads/regions.h \
	scopecheck/analysis/threads/thread_table.c \
	scopecheck/analysis/threads/thread_table.h \
	scopecheck/analysis/waits/futex.c \
	scopecheck/analysis/waits/futex.h

scopecheck/analysis/findings/background.inc: scopecheck/analysis/findings/background.supp
	$(EMBED)
$(scopecheck_libanalyser_la_OBJECTS): | scopecheck/analysis/findings/background.inc
BUILT_SOURCES += scopecheck/analysis/findings/background.inc
EXTRA_DIST += scopecheck/analysis/findings/background.supp
CLEANFILES += scopecheck/analysis/findings/background.inc
