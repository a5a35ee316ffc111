AC_PREREQ([2.71])
AC_INIT([scope], [0.2.0])
AC_CONFIG_SRCDIR([libscope/local.mk])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects dist-xz no-dist-gzip tar-ustar
    -Wall -Wno-portability -Wno-override])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AC_PROG_AWK
AM_PROG_AR
LT_INIT
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing: install the package pkgconf])])
dnl Newer versions of the macro would stop here, without naming the package.
PKG_PROG_PKG_CONFIG([], [:])
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install the package pkgconf])])
PKG_INSTALLDIR

AC_ARG_ENABLE([werror],
    [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARN_CFLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wpointer-arith"
WARN_CFLAGS="$WARN_CFLAGS -Wstrict-prototypes -Wmissing-prototypes"
AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])
AC_SUBST([WARN_CFLAGS])

SCOPE_CONFIGURE_LIBSCOPE
SCOPE_CONFIGURE_SCOPECHECK

dnl Only `make check` needs Check, so it is `make check` that stops without it.
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes],
    [have_check=no
     AC_MSG_NOTICE([Check is missing, and `make check` needs it: install the package check])])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

SCOPE_REQUIRE_PROGRAM([SCDOC], [scdoc], [scdoc])
SCOPE_REPORT_MISSING

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
