REPORT_TEST_CPPFLAGS = $(HARNESS_CPPFLAGS) $(ANALYSER_CPPFLAGS)
REPORT_TEST_LIBS = tests/scopecheck/report/libsample.la scopecheck/libanalyser.la $(HARNESS_LIBS)

EXTRA_DIST += tests/scopecheck/report/complete tests/scopecheck/report/probe.html

check_LTLIBRARIES += tests/scopecheck/report/libsample.la
tests_scopecheck_report_libsample_la_SOURCES = \
	tests/scopecheck/report/sample.c tests/scopecheck/report/sample.h
tests_scopecheck_report_libsample_la_CPPFLAGS = $(REPORT_TEST_CPPFLAGS)

check_PROGRAMS += tests/scopecheck/report/test_formats
TESTS += tests/scopecheck/report/test_formats
tests_scopecheck_report_test_formats_CPPFLAGS = $(REPORT_TEST_CPPFLAGS)
tests_scopecheck_report_test_formats_LDADD = $(REPORT_TEST_LIBS)

check_PROGRAMS += tests/scopecheck/report/test_html
TESTS += tests/scopecheck/report/test_html
tests_scopecheck_report_test_html_CPPFLAGS = $(REPORT_TEST_CPPFLAGS)
tests_scopecheck_report_test_html_LDADD = $(REPORT_TEST_LIBS)

check_PROGRAMS += tests/scopecheck/report/test_options
TESTS += tests/scopecheck/report/test_options
tests_scopecheck_report_test_options_CPPFLAGS = $(REPORT_TEST_CPPFLAGS)
tests_scopecheck_report_test_options_LDADD = $(REPORT_TEST_LIBS)

check_PROGRAMS += tests/scopecheck/report/test_output
TESTS += tests/scopecheck/report/test_output
tests_scopecheck_report_test_output_CPPFLAGS = $(REPORT_TEST_CPPFLAGS)
tests_scopecheck_report_test_output_LDADD = $(REPORT_TEST_LIBS)

check_PROGRAMS += tests/scopecheck/report/test_rules
TESTS += tests/scopecheck/report/test_rules
tests_scopecheck_report_test_rules_CPPFLAGS = $(REPORT_TEST_CPPFLAGS)
tests_scopecheck_report_test_rules_LDADD = $(REPORT_TEST_LIBS)

check_PROGRAMS += tests/scopecheck/report/test_text
TESTS += tests/scopecheck/report/test_text
tests_scopecheck_report_test_text_CPPFLAGS = $(REPORT_TEST_CPPFLAGS)
tests_scopecheck_report_test_text_LDADD = $(REPORT_TEST_LIBS)

check_PROGRAMS += tests/scopecheck/report/test_withdrawal
TESTS += tests/scopecheck/report/test_withdrawal
tests_scopecheck_report_test_withdrawal_CPPFLAGS = $(REPORT_TEST_CPPFLAGS)
tests_scopecheck_report_test_withdrawal_LDADD = $(REPORT_TEST_LIBS)

# This one compiles its own programs, so that a missing runtime is skipped.
EXTRA_DIST += $(wildcard $(srcdir)/tests/scopecheck/report/runtimes/*)
check_PROGRAMS += tests/scopecheck/report/test_background
TESTS += tests/scopecheck/report/test_background
tests_scopecheck_report_test_background_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_scopecheck_report_test_background_LDADD = $(HARNESS_LIBS)
