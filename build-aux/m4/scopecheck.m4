AC_DEFUN([SCOPE_CONFIGURE_SCOPECHECK], [
AC_ARG_ENABLE([scopecheck],
    [AS_HELP_STRING([--disable-scopecheck], [build libscope alone])], [], [enable_scopecheck=yes])
AS_CASE([$enable_scopecheck:$host],
    [no:* | *:x86_64-*linux-gnu], [],
    [AC_MSG_WARN([scopecheck supports x86-64 Linux with glibc, not $host: building libscope alone])
     enable_scopecheck=no])
AM_CONDITIONAL([SCOPECHECK], [test "$enable_scopecheck" = yes])

AS_IF([test "$enable_scopecheck" = yes], [
    SCOPE_REQUIRE_MODULE([GLIB], [glib-2.0 >= 2.72], [libglib2.0-dev])
    SCOPE_REQUIRE_MODULE([LIBDW], [libdw libelf], [libdw-dev])
    SCOPE_REQUIRE_MODULE([UNWIND_REMOTE], [libunwind-generic], [libunwind-dev])
    SCOPE_REQUIRE_MODULE([JANSSON], [jansson], [libjansson-dev])
    SCOPE_REQUIRE_MODULE([PROTOBUF_C], [libprotobuf-c], [libprotobuf-c-dev])
    SCOPE_REQUIRE_MODULE([ZLIB], [zlib], [zlib1g-dev])
    SCOPE_REQUIRE_PROGRAM([PROTOC_C], [protoc-c], [protobuf-c-compiler])
    AC_CHECK_LIB([iberty], [rust_demangle], [:], [SCOPE_MISSING([libiberty-dev])])
])
])
