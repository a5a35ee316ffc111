AM_CFLAGS = -pthread

lib_LTLIBRARIES = libticker.la
libticker_la_SOURCES = ticker.c ticker.h

check_PROGRAMS = check_ticker smoke
TESTS = $(check_PROGRAMS)
LDADD = libticker.la
check_ticker_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS)
check_ticker_LDADD = $(LDADD) $(CHECK_LIBS)

@SCOPECHECK_RULES@
