SCOPECHECK_TESTS += \
	tests/scopecheck/analysis/test_background \
	tests/scopecheck/analysis/test_calls \
	tests/scopecheck/analysis/test_disguises \
	tests/scopecheck/analysis/test_growth \
	tests/scopecheck/analysis/test_heaps \
	tests/scopecheck/analysis/test_kernel_wakers \
	tests/scopecheck/analysis/test_layouts \
	tests/scopecheck/analysis/test_libscope \
	tests/scopecheck/analysis/test_memory \
	tests/scopecheck/analysis/test_proofs \
	tests/scopecheck/analysis/test_solver \
	tests/scopecheck/analysis/test_suppressions

FIXTURES += allocations calls handles.so heaps hidden memory proofs proofs-CLONES \
	proofs-JUMPS proofs-QUEUES_BY_ID proofs-SENDS_BY_ID \
	proofs-SENDS_MESSAGES raw_threads tasks tasks.embedded
FIXTURES += late_signal late_signal-BY_HANDLE late_signal-BY_ID late_signal-BY_NUMBER \
	late_signal-EXITS late_signal-ISO_C
FIXTURES += calls-RELEASE calls-NO_TABLES calls-TAIL
$(eval fixture_flags_calls-TAIL = -foptimize-sibling-calls)
$(eval fixture_flags_calls-RELEASE = -g0)
$(eval fixture_flags_calls-NO_TABLES = -g0 -fno-asynchronous-unwind-tables -fno-unwind-tables)
fixture_flags_allocations = -U_FORTIFY_SOURCE
fixture_flags_hidden = -U_FORTIFY_SOURCE
FIXTURES += stepped
fixture_flags_stepped = -O2
fixture_flags_raw_threads = $(LINK_LIBSCOPE) $(LINK_SHIM)
FIXTURES += kernel_wakers kernel_wakers-RAW libscope_v1.so
fixture_flags_libscope_v1.so = -Wl,-soname,libscope.so.0
fixture_flags_tasks = $(LINK_LIBSCOPE)

# libscope is in the program itself: from the objects, because the archive is optional.
fixture_flags_tasks.embedded = -Wno-unused-parameter \
	$(join $(addsuffix .libs/,$(dir $(libscope_libscope_la_OBJECTS))), \
		$(notdir $(libscope_libscope_la_OBJECTS:.lo=.o)))
$(FIXTURE_FOLDER)/tasks.embedded: $(LIBSCOPE_LIBS)
