# ctest reads this before the tests of each folder, when a project has called scopecheck_all_tests.
#
# CMake has no way to change a test's command. But ctest learns of the tests by running a script
# that calls add_test and set_tests_properties, so those are replaced here. That also reaches the
# tests that gtest_discover_tests and its like find after the build.

if(COMMAND _scopecheck_set_limit)
  return()
endif()
cmake_policy(VERSION 3.19)

# The limit of a test that has none of its own: ctest's --timeout, or else that of include(CTest).
function(_scopecheck_default_limit result)
  file(STRINGS /proc/self/cmdline words)
  set(settings "${_scopecheck_top}/DartConfiguration.tcl")
  if(NOT words MATCHES ";--timeout[;=]([0-9.]+)" AND EXISTS "${settings}")
    file(STRINGS "${settings}" line REGEX "^TimeOut: ")
    string(REGEX MATCH "([0-9.]+)" line "${line}")
  endif()
  set(${result} "${CMAKE_MATCH_1}" PARENT_SCOPE)
endfunction()

# The report takes a tenth of the time: at least a second and at most ten, but never over half.
function(_scopecheck_time_inside seconds result)
  string(REGEX MATCH "^([0-9]+)\\.?([0-9]*)" seconds "0${seconds}")
  string(SUBSTRING "${CMAKE_MATCH_2}000" 0 3 thousandths)
  math(EXPR limit "${CMAKE_MATCH_1}${thousandths}")
  if(limit LESS 2000)
    math(EXPR limit "${limit} / 2")
  elseif(limit LESS 10000)
    math(EXPR limit "${limit} - 1000")
  elseif(limit LESS 100000)
    math(EXPR limit "${limit} * 9 / 10")
  else()
    math(EXPR limit "${limit} - 10000")
  endif()
  set(${result} "${limit}e-3" PARENT_SCOPE)
endfunction()

# A test's properties come after its command, so what they call for goes in the environment.
function(_scopecheck_set_limit test)
  get_property(seconds GLOBAL PROPERTY "scopecheck TIMEOUT ${test}")
  get_property(environment GLOBAL PROPERTY "scopecheck ENVIRONMENT ${test}")
  get_property(abort GLOBAL PROPERTY "scopecheck ABORT ${test}")
  _scopecheck_time_inside("${seconds}" seconds)
  set(options "$ENV{SCOPECHECK_OPTIONS}")
  foreach(variable IN LISTS environment)
    if(variable MATCHES "^SCOPECHECK_OPTIONS=(.*)")
      set(options "${CMAKE_MATCH_1}")
    endif()
  endforeach()
  # Ours goes first: a value with a lone bracket or a final backslash swallows what follows it.
  string(REGEX REPLACE ";SCOPECHECK_OPTIONS=[^;]*" "" others ";${environment}")
  _set_tests_properties("${test}" PROPERTIES
    ENVIRONMENT "SCOPECHECK_OPTIONS=timeout=${seconds}:${abort}${options}${others}")
endfunction()

# Stores code that passes on the caller's arguments from `first`. As a list they would lose their
# semicolons, and the empty ones would vanish.
function(_scopecheck_arguments first count result)
  set(code "")
  while(first LESS count)
    string(APPEND code " \"\${ARGV${first}}\"")
    math(EXPR first "${first} + 1")
  endwhile()
  set(${result} "${code}" PARENT_SCOPE)
endfunction()

# ctest would look for a bare name in the test's folder, where it now is.
function(_scopecheck_locate variable)
  file(REAL_PATH /proc/self/cwd folder)
  set(path "${folder}/${${variable}}")
  if(EXISTS "${path}" AND NOT IS_ABSOLUTE "${${variable}}" AND NOT IS_DIRECTORY "${path}")
    set(${variable} "${path}" PARENT_SCOPE)
  endif()
endfunction()

function(add_test test program)
  _scopecheck_locate(program)
  _scopecheck_arguments(2 ${ARGC} arguments)
  cmake_language(EVAL CODE
    "_add_test(\"\${test}\" \${_scopecheck_command} -- \"\${program}\" ${arguments})")

  _scopecheck_default_limit(seconds)
  set_property(GLOBAL PROPERTY "scopecheck TIMEOUT ${test}" "${seconds}")
  set_property(GLOBAL PROPERTY "scopecheck ENVIRONMENT ${test}" "")
  # ABORT stays, since ctest gives these options to an earlier folder's test of this name too.
  _scopecheck_set_limit("${test}")
endfunction()

function(_scopecheck_note_property test name value)
  if(name STREQUAL "TIMEOUT")
    set_property(GLOBAL PROPERTY "scopecheck TIMEOUT ${test}" "${value}")
  elseif(name STREQUAL "ENVIRONMENT")
    set_property(GLOBAL APPEND PROPERTY "scopecheck ENVIRONMENT ${test}" "${value}")
  elseif(name STREQUAL "PASS_REGULAR_EXPRESSION" OR (name STREQUAL "WILL_FAIL" AND value))
    # ctest ignores or inverts the exit status of such a test, but fails it if a signal ends it.
    set_property(GLOBAL PROPERTY "scopecheck ABORT ${test}" "abort-on-error=1:")
  endif()
endfunction()

# ctest applies ENVIRONMENT_MODIFICATION last, where it would undo our options. So what replaces
# them is taken out of the list in `variable`, and stored in `result` as a plain assignment.
function(_scopecheck_take_replacement variable result)
  set(replacement "(^|;)SCOPECHECK_OPTIONS=(set|unset):([^;]*)")
  if("${${variable}}" MATCHES "${replacement}")
    set(${result} "SCOPECHECK_OPTIONS=${CMAKE_MATCH_3}" PARENT_SCOPE)
    string(REGEX REPLACE "${replacement}" "" rest "${${variable}}")
    set(${variable} "${rest}" PARENT_SCOPE)
  endif()
endfunction()

function(set_tests_properties)
  set(replacement "")
  foreach(value RANGE 1 ${ARGC})
    math(EXPR name "${value} - 1")
    if("${ARGV${name}}" STREQUAL "ENVIRONMENT_MODIFICATION")
      _scopecheck_take_replacement(ARGV${value} replacement)
    endif()
  endforeach()
  _scopecheck_arguments(0 ${ARGC} arguments)
  cmake_language(EVAL CODE "_set_tests_properties(${arguments})")

  set(at 0)
  while(at LESS ARGC AND NOT "${ARGV${at}}" STREQUAL "PROPERTIES")
    math(EXPR at "${at} + 1")
  endwhile()
  math(EXPR last_test "${at} - 1")
  math(EXPR first_value "${at} + 2")
  foreach(index RANGE ${last_test})
    set(value ${first_value})
    while(value LESS ARGC)
      math(EXPR name "${value} - 1")
      _scopecheck_note_property("${ARGV${index}}" "${ARGV${name}}" "${ARGV${value}}")
      math(EXPR value "${value} + 2")
    endwhile()
    if(replacement)
      _scopecheck_note_property("${ARGV${index}}" ENVIRONMENT "${replacement}")
    endif()
    _scopecheck_set_limit("${ARGV${index}}")
  endforeach()
endfunction()

# CMake 4.4's discover_tests makes its tests inside ctest, without add_test. Its one COMMAND both
# lists the tests and runs them, and only the runs are to be checked. So the command becomes `nice`,
# which merely starts its arguments, and the program moves into each of the two lists of those.
if(COMMAND discover_tests)
  function(discover_tests)
    set(keywords COMMAND DISCOVERY_ARGS DISCOVERY_MATCH DISCOVERY_PROPERTIES TEST_NAME TEST_ARGS
      TEST_PROPERTIES)
    foreach(keyword IN LISTS keywords)
      set(code_${keyword} "")
    endforeach()
    set(keyword "")
    set(previous "")
    set(abort "")
    _scopecheck_default_limit(seconds)
    _scopecheck_locate(ARGV1)
    math(EXPR last "${ARGC} - 1")
    foreach(at RANGE ${last})
      set(word "${ARGV${at}}")
      if(word IN_LIST keywords)
        set(keyword "${word}")
        continue()
      endif()
      string(APPEND code_${keyword} " \"\${ARGV${at}}\"")
      if(keyword STREQUAL "COMMAND" AND word MATCHES [[\\[0-9].*]])
        # In TEST_ARGS that stands for a part of the listed line, and there is no way to escape it.
        message(FATAL_ERROR "scopecheck_all_tests cannot pass on a backslash and a digit in the "
          "COMMAND of discover_tests; put this in a script: ${word}")
      elseif(keyword STREQUAL "TEST_PROPERTIES" AND previous STREQUAL "TIMEOUT")
        set(seconds "${word}")
      elseif(keyword STREQUAL "TEST_PROPERTIES"
          AND word MATCHES "^(WILL_FAIL|PASS_REGULAR_EXPRESSION)$")
        set(abort --abort-on-error)
      endif()
      set(previous "${word}")
    endforeach()

    _scopecheck_time_inside("${seconds}" seconds)
    set(checker "${_scopecheck_command}")
    list(INSERT checker 1 --timeout=${seconds} ${abort})
    cmake_language(EVAL CODE "_discover_tests(COMMAND nice -n 0
      DISCOVERY_ARGS ${code_COMMAND} ${code_DISCOVERY_ARGS}
      DISCOVERY_MATCH ${code_DISCOVERY_MATCH}
      DISCOVERY_PROPERTIES ${code_DISCOVERY_PROPERTIES}
      TEST_NAME ${code_TEST_NAME}
      TEST_ARGS \${checker} -- ${code_COMMAND} ${code_TEST_ARGS}
      TEST_PROPERTIES ${code_TEST_PROPERTIES})")
  endfunction()
endif()
