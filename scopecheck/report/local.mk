scopecheck_libanalyser_la_SOURCES += \
	scopecheck/report/escape.c scopecheck/report/escape.h \
	scopecheck/report/frames.c scopecheck/report/frames.h \
	scopecheck/report/groups.c scopecheck/report/groups.h \
	scopecheck/report/json.c \
	scopecheck/report/json_values.c scopecheck/report/json_values.h \
	scopecheck/report/phrases.c scopecheck/report/phrases.h \
	scopecheck/report/report.h \
	scopecheck/report/suggest.c scopecheck/report/suggest.h \
	scopecheck/report/text.c \
	scopecheck/report/traceback.c scopecheck/report/traceback.h

# A data file is compiled in as the bytes of an array, so that nothing is looked for at run time.
EMBED = $(AM_V_GEN)$(MKDIR_P) $(@D) && od -An -v -td1 $< | sed 's/[0-9][0-9]*/&,/g' >$@.tmp && mv $@.tmp $@
