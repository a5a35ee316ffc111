scopecheck_libanalyser_la_SOURCES += \
	scopecheck/cli/commands.c \
	scopecheck/cli/commands.h \
	scopecheck/cli/destination.c \
	scopecheck/cli/destination.h \
	scopecheck/cli/option_table.c \
	scopecheck/cli/option_table.h \
	scopecheck/cli/options.c \
	scopecheck/cli/options.h \
	scopecheck/cli/output.c \
	scopecheck/cli/output.h \
	scopecheck/cli/rules.c \
	scopecheck/cli/rules.h

bin_PROGRAMS += scopecheck/scopecheck
scopecheck_scopecheck_SOURCES = scopecheck/cli/main.c
scopecheck_scopecheck_CPPFLAGS = $(ANALYSER_CPPFLAGS)
scopecheck_scopecheck_LDADD = scopecheck/libanalyser.la
completiondir = $(datadir)/bash-completion/completions
completion_DATA = scopecheck/cli/completion/scopecheck
EXTRA_DIST += $(completion_DATA)
man_MANS += docs/man/scopecheck.1
