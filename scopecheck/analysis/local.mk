scopecheck_libanalyser_la_SOURCES += scopecheck/analysis/findings.c
scopecheck_libanalyser_la_SOURCES += scopecheck/analysis/findings.h
scopecheck_libanalyser_la_SOURCES += scopecheck/analysis/suppressions.h
scopecheck_libanalyser_la_SOURCES += scopecheck/analysis/pattern.c
scopecheck_libanalyser_la_SOURCES += scopecheck/analysis/pattern.h
scopecheck_libanalyser_la_SOURCES += scopecheck/analysis/suppressions.c
