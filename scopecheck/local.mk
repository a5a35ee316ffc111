# docs/architecture.md shows how the folders fit together.

# The command and the shim find each other by relative paths, so an installed tree can be moved.
LIBDIR_TO_BINDIR := $(shell realpath -ms --relative-to='$(libdir)' '$(bindir)')
BINDIR_TO_LIBDIR := $(shell realpath -ms --relative-to='$(bindir)' '$(libdir)')
BINDIR_TO_LIBEXECDIR := $(shell realpath -ms --relative-to='$(bindir)' '$(libexecdir)')

ANALYSER_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/scopecheck -Iscopecheck $(ARCH_CPPFLAGS) \
	$(LIBSCOPE_CPPFLAGS) -DBINDIR_TO_LIBDIR='"$(BINDIR_TO_LIBDIR)"' \
	-DBINDIR_TO_LIBEXECDIR='"$(BINDIR_TO_LIBEXECDIR)"' \
	$(GLIB_CFLAGS) $(LIBDW_CFLAGS) $(UNWIND_REMOTE_CFLAGS) $(JANSSON_CFLAGS) \
	$(DEFLATE_CFLAGS) $(LZMA_CFLAGS) $(PROTOBUF_C_CFLAGS) $(ZLIB_CFLAGS)

# Everything but main, so that tests can link it too.
noinst_LTLIBRARIES += scopecheck/libanalyser.la
scopecheck_libanalyser_la_CPPFLAGS = $(ANALYSER_CPPFLAGS)
scopecheck_libanalyser_la_LIBADD = $(GLIB_LIBS) $(LIBDW_LIBS) $(UNWIND_REMOTE_LIBS) \
	$(JANSSON_LIBS) $(DEFLATE_LIBS) $(LZMA_LIBS) $(PROTOBUF_C_LIBS) $(ZLIB_LIBS) -liberty
scopecheck_libanalyser_la_LDFLAGS = -static
scopecheck_libanalyser_la_SOURCES =
nodist_scopecheck_libanalyser_la_SOURCES =
scopecheck_libscopecheck_la_SOURCES =

# A data file is compiled in as the bytes of an array, so that nothing is looked for at run time.
EMBED = $(AM_V_GEN)$(MKDIR_P) $(@D) && od -An -v -td1 $< | sed 's/[0-9][0-9]*/&,/g' >$@.tmp && mv $@.tmp $@

include scopecheck/abi/local.mk
include scopecheck/base/local.mk
include scopecheck/arch/local.mk
include scopecheck/cpython/local.mk
include scopecheck/shim/local.mk
include scopecheck/target/local.mk
include scopecheck/analysis/local.mk
include scopecheck/report/local.mk
include scopecheck/monitor/local.mk
include scopecheck/cli/local.mk
include scopecheck/httpd/local.mk
