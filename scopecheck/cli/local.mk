scopecheck_libanalyser_la_SOURCES += scopecheck/cli/options.h
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/output.h
scopecheck_libanalyser_la_SOURCES += scopecheck/cli/rules.h
