# tests/libscope/test_examples.sh runs these.
LIBSCOPE_EXAMPLES = \
	examples/block_filter \
	examples/chat_server \
	examples/dependency_graph \
	examples/directory_walk \
	examples/echo_server \
	examples/handler_scoped \
	examples/hedged_request \
	examples/prime_service
examples_prime_service_SOURCES = examples/prime_service.cc

# These have bugs, for the manual to find; tests/scopecheck/test_manual.c runs them.
FAULTY_EXAMPLES = \
	examples/deadlock \
	examples/full_pipe \
	examples/handler_leaky \
	examples/server_leaky \
	examples/stuck_task
check_PROGRAMS += $(FAULTY_EXAMPLES) $(LIBSCOPE_EXAMPLES)

# Tasks share one signature, so some ignore a parameter.
EXAMPLES_ON_LIBSCOPE = $(LIBSCOPE_EXAMPLES) examples/stuck_task
EXAMPLE_OBJECTS = $(EXAMPLES_ON_LIBSCOPE:%=%.o)
$(EXAMPLE_OBJECTS): private AM_CFLAGS += $(LIBSCOPE_CPPFLAGS) -Wno-unused-parameter
$(EXAMPLE_OBJECTS): private AM_CXXFLAGS = $(LIBSCOPE_CXXFLAGS)
$(EXAMPLES_ON_LIBSCOPE): private AM_LDFLAGS = -no-install
$(EXAMPLES_ON_LIBSCOPE): private LDADD = $(LIBSCOPE_LIBS)
$(EXAMPLES_ON_LIBSCOPE): $(LIBSCOPE_LIBS)

EXTRA_DIST += $(addprefix examples/automake/,Makefile.am README.md check_ticker.c configure.ac \
	smoke.c ticker.c ticker.h)
EXTRA_DIST += $(addprefix examples/python/,client.py deadlock.py test_client.py)
