scopecheck_libanalyser_la_SOURCES += scopecheck/report/report.h
