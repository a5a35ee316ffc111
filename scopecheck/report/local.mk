scopecheck_libanalyser_la_SOURCES += \
	scopecheck/report/escape.c \
	scopecheck/report/escape.h \
	scopecheck/report/frames.c \
	scopecheck/report/frames.h \
	scopecheck/report/go.c \
	scopecheck/report/go.h \
	scopecheck/report/groups.c \
	scopecheck/report/groups.h \
	scopecheck/report/html/chart.c \
	scopecheck/report/html/graph.c \
	scopecheck/report/html/knots.c \
	scopecheck/report/html/knots.h \
	scopecheck/report/html/page.c \
	scopecheck/report/html/parts.h \
	scopecheck/report/html/tree.c \
	scopecheck/report/json.c \
	scopecheck/report/json_values.c \
	scopecheck/report/json_values.h \
	scopecheck/report/phrases.c \
	scopecheck/report/phrases.h \
	scopecheck/report/pprof.c \
	scopecheck/report/report.h \
	scopecheck/report/sarif.c \
	scopecheck/report/suggest.c \
	scopecheck/report/suggest.h \
	scopecheck/report/text.c \
	scopecheck/report/traceback.c \
	scopecheck/report/traceback.h

scopecheck/report/html/page.inc: scopecheck/report/html/page.css
	$(EMBED)

scopecheck/report/profile.pb-c.c: scopecheck/report/profile.proto
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(PROTOC_C) -I$(srcdir)/scopecheck/report --c_out=$(@D) profile.proto
scopecheck/report/profile.pb-c.h: scopecheck/report/profile.pb-c.c ;

REPORT_GENERATED = scopecheck/report/html/page.inc \
	scopecheck/report/profile.pb-c.c scopecheck/report/profile.pb-c.h
nodist_scopecheck_libanalyser_la_SOURCES += scopecheck/report/profile.pb-c.c
$(scopecheck_libanalyser_la_OBJECTS): | $(REPORT_GENERATED)
BUILT_SOURCES += $(REPORT_GENERATED)
CLEANFILES += $(REPORT_GENERATED)
EXTRA_DIST += docs/report.png scopecheck/report/html/page.css scopecheck/report/profile.proto
