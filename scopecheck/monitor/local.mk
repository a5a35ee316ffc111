scopecheck_libanalyser_la_SOURCES += \
	scopecheck/monitor/answers.c \
	scopecheck/monitor/answers.h \
	scopecheck/monitor/child.c \
	scopecheck/monitor/child.h \
	scopecheck/monitor/growth.c \
	scopecheck/monitor/growth.h \
	scopecheck/monitor/hang.c \
	scopecheck/monitor/hang.h \
	scopecheck/monitor/program.c \
	scopecheck/monitor/program.h \
	scopecheck/monitor/progress.c \
	scopecheck/monitor/progress.h \
	scopecheck/monitor/requests.c \
	scopecheck/monitor/requests.h \
	scopecheck/monitor/server.c \
	scopecheck/monitor/server.h \
	scopecheck/monitor/session.c \
	scopecheck/monitor/session.h \
	scopecheck/monitor/unchecked.c \
	scopecheck/monitor/unchecked.h \
	scopecheck/monitor/watch.c \
	scopecheck/monitor/watch.h \
	scopecheck/monitor/witness.c \
	scopecheck/monitor/witness.h
