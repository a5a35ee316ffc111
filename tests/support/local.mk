# How scopecheck's tests and their fixtures are built; tests/README.md says how to add one.

# Every test has the same flags, and may use the harness (see run.h) and the analyser.
SCOPECHECK_TESTS =
check_PROGRAMS += $(SCOPECHECK_TESTS)
TESTS += $(SCOPECHECK_TESTS)

HARNESS_CPPFLAGS = $(TEST_CPPFLAGS) $(TEST_ARCH_CPPFLAGS) $(ANALYSER_CPPFLAGS) \
	-DTOP_BUILDDIR='"$(abs_top_builddir)"' -DTOP_SRCDIR='"$(abs_top_srcdir)"' \
	-DLIBSCOPE_TESTS='"$(strip $(LIBSCOPE_TESTS))"'
HARNESS_LIBS = tests/support/libharness.la scopecheck/libanalyser.la $(TEST_LIBS)

HARNESS_OBJECTS = $(SCOPECHECK_TESTS:%=%.o)
$(HARNESS_OBJECTS): private AM_CPPFLAGS := $(HARNESS_CPPFLAGS)
$(SCOPECHECK_TESTS): private LDADD = $(HARNESS_LIBS)
$(SCOPECHECK_TESTS): $(filter %.la,$(HARNESS_LIBS))

check_LTLIBRARIES += tests/support/libharness.la
tests_support_libharness_la_CPPFLAGS = $(HARNESS_CPPFLAGS)
tests_support_libharness_la_SOURCES = \
	tests/support/cargo.h \
	tests/support/findings.c tests/support/findings.h \
	tests/support/rows.c tests/support/rows.h \
	tests/support/run.c tests/support/run.h \
	tests/support/running.c tests/support/running.h \
	tests/support/sample.c tests/support/sample.h \
	tests/support/scopes.h

# The fixture NAME[-MACRO][.KIND] is built from NAME.c, in whichever fixtures/ folder that is, with
# that macro defined, the flags of its kind, and any in fixture_flags_ followed by its whole name.
FIXTURES =
fixture_kind.address = -fsanitize=address
fixture_kind.so = -shared -fPIC -DLIBRARY
fixture_kind.static = -static
fixture_kind.thread = -fsanitize=thread
fixture_kind.unoptimised = -O0

# Tasks share one signature, so some ignore a parameter.
LINK_LIBSCOPE = -Wno-unused-parameter -Llibscope/.libs -Wl,-rpath,$(abs_builddir)/libscope/.libs -lscope
LINK_SHIM = -Lscopecheck/.libs -Wl,-rpath,$(abs_builddir)/scopecheck/.libs -lscopecheck

FIXTURE_FOLDER = tests/scopecheck/fixtures
FIXTURE_FILES = $(FIXTURES:%=$(FIXTURE_FOLDER)/%)
fixture_sources := $(wildcard $(foreach folder,arch/* fuzz scopecheck scopecheck/*, \
	$(addprefix $(srcdir)/tests/$(folder)/fixtures/,*.* */*.* .clang-tidy)))
FIXTURE_INCLUDES = $(addprefix tests/support/,fixture.h patient.h ready.h stuck.h twins.h)
FIXTURE_CPPFLAGS = $(AM_CPPFLAGS) $(TEST_ARCH_CPPFLAGS) $(LIBSCOPE_CPPFLAGS) \
	$(addprefix -I$(srcdir)/,scopecheck scopecheck/abi tests)
check_DATA += $(FIXTURE_FILES)
CLEANFILES += $(FIXTURE_FILES)
EXTRA_DIST += $(FIXTURE_INCLUDES) $(filter-out $(FIXTURE_FILES:%=$(srcdir)/%),$(fixture_sources))

fixture_words = $(subst -, ,$(basename $(1)))
fixture_source = $(filter %/fixtures/$(firstword $(fixture_words)).c,$(fixture_sources))
$(foreach name,$(FIXTURES),$(eval $(FIXTURE_FOLDER)/$(name): $(call fixture_source,$(name))))

# Not the user's CFLAGS: the tests need line numbers, and frames that no tail call has removed.
$(FIXTURE_FILES): $(FIXTURE_INCLUDES) $(filter %.h,$(fixture_sources)) $(include_HEADERS) \
		$(wildcard $(srcdir)/scopecheck/abi/*.h) | scopecheck/libscopecheck.la $(LIBSCOPE_LIBS)
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(FIXTURE_CPPFLAGS) $(AM_CFLAGS) \
	-g -O2 -fno-optimize-sibling-calls -o $@ $(filter %.c,$^) \
	$(addprefix -D,$(word 2,$(call fixture_words,$(@F)))) \
	$(fixture_kind$(suffix $@)) $(fixture_flags_$(@F))
