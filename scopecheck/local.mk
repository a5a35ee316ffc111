# Data flows shim -> ledger -> target -> analysis -> report -> cli, and includes point back along it.

ANALYSER_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/scopecheck -Iscopecheck \
	$(GLIB_CFLAGS) $(LIBDW_CFLAGS) $(UNWIND_REMOTE_CFLAGS) $(JANSSON_CFLAGS) \
	$(PROTOBUF_C_CFLAGS) $(ZLIB_CFLAGS)

# Everything but main, so that tests can link it too.
noinst_LTLIBRARIES += scopecheck/libanalyser.la
scopecheck_libanalyser_la_CPPFLAGS = $(ANALYSER_CPPFLAGS)
scopecheck_libanalyser_la_LIBADD = $(GLIB_LIBS) $(LIBDW_LIBS) $(UNWIND_REMOTE_LIBS) \
	$(JANSSON_LIBS) $(PROTOBUF_C_LIBS) $(ZLIB_LIBS) -liberty
scopecheck_libanalyser_la_LDFLAGS = -static
scopecheck_libanalyser_la_SOURCES =
nodist_scopecheck_libanalyser_la_SOURCES =

include scopecheck/target/local.mk
include scopecheck/analysis/local.mk
include scopecheck/report/local.mk
include scopecheck/cli/local.mk
include scopecheck/shim/local.mk
