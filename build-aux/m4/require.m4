dnl Dependencies are collected, so that one run of configure names every missing package.

dnl SCOPE_MISSING(DEBIAN-PACKAGE)
AC_DEFUN([SCOPE_MISSING],
    [AS_CASE(["$scope_missing "], [*" $1 "*], [], [scope_missing="$scope_missing $1"])])

dnl SCOPE_REQUIRE_MODULE(VARIABLE, PKG-CONFIG-MODULE, DEBIAN-PACKAGE)
AC_DEFUN([SCOPE_REQUIRE_MODULE], [PKG_CHECK_MODULES([$1], [$2], [], [SCOPE_MISSING([$3])])])

dnl SCOPE_REQUIRE_PROGRAM(VARIABLE, PROGRAM, DEBIAN-PACKAGE)
AC_DEFUN([SCOPE_REQUIRE_PROGRAM],
    [AC_PATH_PROG([$1], [$2])
     AS_IF([test -z "$$1"], [SCOPE_MISSING([$3])])])

AC_DEFUN([SCOPE_REPORT_MISSING],
    [AS_IF([test -n "$scope_missing"],
        [AC_MSG_ERROR([missing packages, by their Debian names:$scope_missing])])])
