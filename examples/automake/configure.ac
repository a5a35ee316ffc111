AC_INIT([ticker], [1.0])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
LT_INIT([disable-static])

PKG_CHECK_MODULES([CHECK], [check scopecheck])
SCOPECHECK_INIT

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
