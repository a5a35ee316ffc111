# The harness for tests that run the scopecheck command; see run.h.
HARNESS_CPPFLAGS = $(TEST_CPPFLAGS) $(GLIB_CFLAGS) $(JANSSON_CFLAGS) \
	-DTOP_BUILDDIR='"$(abs_top_builddir)"' -DTOP_SRCDIR='"$(abs_top_srcdir)"'
HARNESS_LIBS = tests/support/libharness.la $(TEST_LIBS) $(GLIB_LIBS) $(JANSSON_LIBS)

check_LTLIBRARIES += tests/support/libharness.la
tests_support_libharness_la_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_support_libharness_la_SOURCES = tests/support/findings.c tests/support/findings.h \
	tests/support/rows.c tests/support/rows.h tests/support/run.c tests/support/run.h

EXTRA_DIST += tests/support/fixture.h
