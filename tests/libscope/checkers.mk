# libscope's suite under other checkers, with no suppressions:
#   check-tsan       the library and the tests, built with ThreadSanitizer
#   check-user-tsan  only the tests, as a user's build would be
#   check-asan       AddressSanitizer and UndefinedBehaviorSanitizer
#   check-memcheck   Valgrind
CHECKED = tests/libscope/checked
CHECKED_COMPILE = $(CC) $(AM_CFLAGS) -g -O1 $(sanitize)
CHECKED_TESTS = $(notdir $(LIBSCOPE_TESTS))
sanitize_library = $(sanitize)

check-tsan check-user-tsan: sanitize = -fsanitize=thread
check-user-tsan: sanitize_library = -fno-sanitize=all
# The fork tests start threads in the child of a threaded process, which TSan refuses by default.
check-tsan check-user-tsan: checker = TSAN_OPTIONS=die_after_fork=0:atexit_sleep_ms=0
check-asan: sanitize = -fsanitize=address,undefined -fno-sanitize-recover=all
check-memcheck: checker = SCOPE_TREES=300 SCOPE_FAULT_TREES=2 valgrind -q --error-exitcode=99 \
	--leak-check=full --show-leak-kinds=definite,indirect \
	--errors-for-leak-kinds=definite,indirect --fair-sched=yes

check-tsan check-user-tsan check-asan check-memcheck: $(LIBSCOPE_LIBS)
	@$(MKDIR_P) $(CHECKED)/$@
	$(AM_V_GEN)$(CHECKED_COMPILE) $(sanitize_library) $(libscope_libscope_la_CPPFLAGS) \
		$(libscope_libscope_la_CFLAGS) -r -o $(CHECKED)/$@/library.o \
		$(addprefix $(srcdir)/,$(filter %.c,$(libscope_libscope_la_SOURCES)))
	@$(CHECKED_COMPILE) $(LIBSCOPE_TEST_CPPFLAGS) -r -o $(CHECKED)/$@/common.o $(addprefix \
		$(srcdir)/,$(filter %.c,$(tests_libscope_libcommon_la_SOURCES)) tests/support/main.c)
	@status=0; for name in $(CHECKED_TESTS); do \
		test=$(CHECKED)/$@/$$name; \
		if [ $$name = faults ]; then wraps='$(FAULT_WRAPS)'; else wraps=; fi; \
		$(CHECKED_COMPILE) $(LIBSCOPE_TEST_CPPFLAGS) -o $$test $(srcdir)/tests/libscope/$$name.c \
			$(CHECKED)/$@/*.o $$wraps $(CHECK_LIBS) || exit; \
		if $(checker) $$test >$$test.out 2>&1; then echo "PASS: $@ $$name"; \
		else cat $$test.out; echo "FAIL: $@ $$name"; status=1; fi; \
	done; exit $$status

CLEANFILES += $(wildcard $(CHECKED)/*/*)
