# tests/libscope/examples.sh runs these. Tasks share one signature, so some ignore a parameter.
LIBSCOPE_EXAMPLES = examples/dependency_graph examples/directory_walk examples/echo_server \
	examples/handler_scoped examples/hedged_request
check_PROGRAMS += examples/handler_leaky $(LIBSCOPE_EXAMPLES)
EXAMPLE_CFLAGS = $(AM_CFLAGS) $(LIBSCOPE_CPPFLAGS) -Wno-unused-parameter

examples_dependency_graph_SOURCES = examples/dependency_graph.c
examples_dependency_graph_CFLAGS = $(EXAMPLE_CFLAGS)
examples_dependency_graph_LDADD = $(LIBSCOPE_LIBS)
examples_dependency_graph_LDFLAGS = -no-install
examples_directory_walk_SOURCES = examples/directory_walk.c
examples_directory_walk_CFLAGS = $(EXAMPLE_CFLAGS)
examples_directory_walk_LDADD = $(LIBSCOPE_LIBS)
examples_directory_walk_LDFLAGS = -no-install
examples_echo_server_SOURCES = examples/echo_server.c
examples_echo_server_CFLAGS = $(EXAMPLE_CFLAGS)
examples_echo_server_LDADD = $(LIBSCOPE_LIBS)
examples_echo_server_LDFLAGS = -no-install
examples_handler_scoped_SOURCES = examples/handler_scoped.c
examples_handler_scoped_CFLAGS = $(EXAMPLE_CFLAGS)
examples_handler_scoped_LDADD = $(LIBSCOPE_LIBS)
examples_handler_scoped_LDFLAGS = -no-install
examples_hedged_request_SOURCES = examples/hedged_request.c
examples_hedged_request_CFLAGS = $(EXAMPLE_CFLAGS)
examples_hedged_request_LDADD = $(LIBSCOPE_LIBS)
examples_hedged_request_LDFLAGS = -no-install
EXTRA_DIST += $(addprefix examples/automake/,Makefile.am README.md check_ticker.c configure.ac \
	smoke.c ticker.c ticker.h)
