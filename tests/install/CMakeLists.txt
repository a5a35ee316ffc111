cmake_minimum_required(VERSION 3.16)
project(user C)

find_package(libscope 0.1 REQUIRED PATHS "${PACKAGES}" NO_DEFAULT_PATH)
foreach(kind shared static)
  if(TARGET libscope::${kind})
    add_executable(${kind} ../../examples/handler_scoped.c)
    target_link_libraries(${kind} libscope::${kind})
  endif()
endforeach()

find_package(scopecheck 0.1 QUIET PATHS "${PACKAGES}" NO_DEFAULT_PATH)
if(scopecheck_FOUND)
  add_executable(linked ../../examples/handler_leaky.c)
  target_link_libraries(linked -Wl,--no-as-needed scopecheck::library)

  enable_testing()
  add_test(NAME clean COMMAND scopecheck::command $<TARGET_FILE:shared>)
endif()
