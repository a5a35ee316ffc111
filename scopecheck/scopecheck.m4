# SCOPECHECK_INIT
# ---------------
# Looks for scopecheck. A Makefile.am that has the line
#
#     @SCOPECHECK_RULES@
#
# gets `make check-scopecheck`, which runs `make check` there and below with every test under
# scopecheck. Options go in AM_SCOPECHECK_FLAGS, or in SCOPECHECK_FLAGS on make's command line.
#
# A test driver runs whatever follows the first "--" in its arguments. Putting scopecheck there,
# for each driver that any Makefile defines, keeps the tests' own LOG_COMPILERs. The serial
# harness has no driver, so a folder that uses it is named, and fails the target.
#
# Copying and distribution of this file, with or without modification, are permitted.

#serial 1

AC_DEFUN([SCOPECHECK_INIT], [
m4_pattern_allow([^AM_SCOPECHECK_FLAGS$])
AC_ARG_VAR([SCOPECHECK], [the scopecheck command, for `make check-scopecheck`])
AC_PATH_PROG([SCOPECHECK], [scopecheck], [scopecheck])
[SCOPECHECK_RULES='
scopecheck__run = $(SCOPECHECK) --on-hang=kill $(AM_SCOPECHECK_FLAGS) $(SCOPECHECK_FLAGS)
scopecheck__edit = "s/^\([A-Z0-9_]*LOG_DRIVER\) = .*/\1_FLAGS=\$$(SCOPECHECK_PREFIX)/p"
scopecheck__flags = $$(find . -name Makefile -exec sed -n $(scopecheck__edit) {} + | sort -u)
scopecheck__serial = $$(find . -name Makefile -exec grep -l "^check-TESTS: ..TESTS." {} +)

.PHONY: check-scopecheck
check-scopecheck:
	@test -n "$(scopecheck__flags)" || { echo "no test uses the parallel harness" >&2; exit 1; }
	@$(MAKE) $(AM_MAKEFLAGS) SCOPECHECK_PREFIX="-- $(scopecheck__run)" $(scopecheck__flags) check
	@file=; for file in $(scopecheck__serial); do \
	  echo "scopecheck: not checked: the tests of $$file use the serial harness" >&2; \
	done; test -z "$$file"
']
AC_SUBST([SCOPECHECK_RULES])
AM_SUBST_NOTMAKE([SCOPECHECK_RULES])
])
