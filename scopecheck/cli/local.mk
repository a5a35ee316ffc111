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
EXTRA_DIST += scopecheck/cli/background.supp
CLEANFILES += scopecheck/cli/background.inc
