scopecheck_libanalyser_la_SOURCES += scopecheck/cli/answers.c
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/answers.h
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/attach.c
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/child.c
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/child.h
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/hang.c
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/hang.h
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/launch.c
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/modes.h
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/program.c
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/program.h
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/requests.c
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/requests.h
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/serve.c
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/server.c
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/server.h
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/session.c
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/session.h
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/options.h
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/output.h
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/rules.h
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/destination.c
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/destination.h
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/option_table.c
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/option_table.h
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/options.c
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/output.c
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/rules.c

scopecheck/cli/background.inc: scopecheck/cli/background.supp
	$(EMBED)
$(scopecheck_libanalyser_la_OBJECTS): | scopecheck/cli/background.inc
BUILT_SOURCES += scopecheck/cli/background.inc
EXTRA_DIST += scopecheck/cli/background.supp
CLEANFILES += scopecheck/cli/background.inc

bin_PROGRAMS += scopecheck/scopecheck
scopecheck_scopecheck_SOURCES = scopecheck/cli/main.c
scopecheck_scopecheck_CPPFLAGS = $(ANALYSER_CPPFLAGS)
scopecheck_scopecheck_LDADD = scopecheck/libanalyser.la
completiondir = $(datadir)/bash-completion/completions
completion_DATA = scopecheck/cli/completion/scopecheck
EXTRA_DIST += $(completion_DATA)
man_MANS += docs/man/scopecheck.1
