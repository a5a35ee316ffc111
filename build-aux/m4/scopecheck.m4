dnl The folders in scopecheck/arch. The compiler for each defines __NAME__.
m4_define([scope_cpus], [[aarch64], [x86_64]])

AC_DEFUN([SCOPE_CONFIGURE_SCOPECHECK], [
AC_ARG_ENABLE([scopecheck], [AS_HELP_STRING([--disable-scopecheck], [build libscope alone])])

dnl The compiler knows better than the host's name, which -m32 and musl-gcc leave as it is.
scope_arch=
AS_IF([test "$enable_scopecheck" != no], [
    AC_MSG_CHECKING([whether scopecheck supports this platform])
    scope_supported=no
    for scope_cpu in m4_join([ ], scope_cpus); do
        AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#include <features.h>
#if !(__linux__ && __${scope_cpu}__ && __LP64__ && !__AARCH64EB__ && __GLIBC_PREREQ(2, 34))
#error unsupported
#endif
            ]])], [scope_supported=yes scope_arch=$scope_cpu])
    done
    AC_MSG_RESULT([$scope_supported])
    scope_needs="scopecheck needs x86-64 or AArch64 Linux with glibc 2.34 or later"
    AS_CASE([$scope_supported:$enable_scopecheck],
        [no:yes], [AC_MSG_ERROR([$scope_needs])],
        [no:*], [AC_MSG_WARN([$scope_needs: building libscope alone])])
    enable_scopecheck=$scope_supported
])
AC_SUBST([ARCH], [$scope_arch])
m4_foreach([scope_name], [scope_cpus],
    [AM_CONDITIONAL([ARCH_]m4_toupper(scope_name), [test "$scope_arch" = ]scope_name)
])
AM_CONDITIONAL([SCOPECHECK], [test "$enable_scopecheck" = yes])

AS_IF([test "$enable_scopecheck" = yes], [
    scope_missing_before=$scope_missing
    SCOPE_REQUIRE_MODULE([GLIB], [glib-2.0 >= 2.72], [libglib2.0-dev])
    SCOPE_REQUIRE_MODULE([LIBDW], [libdw libelf], [libdw-dev])
    SCOPE_REQUIRE_MODULE([UNWIND_REMOTE], [libunwind-generic], [libunwind-dev])
    SCOPE_REQUIRE_MODULE([JANSSON], [jansson], [libjansson-dev])
    SCOPE_REQUIRE_MODULE([MICROHTTPD], [libmicrohttpd >= 0.9.73], [libmicrohttpd-dev])
    SCOPE_REQUIRE_MODULE([PROTOBUF_C], [libprotobuf-c], [libprotobuf-c-dev])
    SCOPE_REQUIRE_MODULE([DEFLATE], [libdeflate], [libdeflate-dev])
    SCOPE_REQUIRE_MODULE([LZMA], [liblzma], [liblzma-dev])
    SCOPE_REQUIRE_MODULE([ZLIB], [zlib], [zlib1g-dev])
    SCOPE_REQUIRE_PROGRAM([PROTOC_C], [protoc-c], [protobuf-c-compiler])
    AC_CHECK_LIB([iberty], [rust_demangle], [:], [SCOPE_MISSING([libiberty-dev])])
    AS_IF([test "$scope_missing" != "$scope_missing_before"],
        [AC_MSG_WARN([scopecheck lacks packages; --disable-scopecheck builds libscope alone])])
    AC_CONFIG_FILES([scopecheck/scopecheck.pc])
])
])
