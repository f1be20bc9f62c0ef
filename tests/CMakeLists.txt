find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)
include(Catch)

add_library(swsim_test_support STATIC support/main.cpp support/paths.cpp)
target_include_directories(swsim_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(swsim_test_support PUBLIC Catch2::Catch2 rapidcheck)
target_compile_options(swsim_test_support PUBLIC -O0)
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "SWSIM_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";SWSIM_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")
set_target_properties(swsim_test_support PROPERTIES UNITY_BUILD OFF)

# swsim_test(NAME libs...): the program test_NAME, from every source in the current folder.
# Each case is a test of its own for ctest, "NAME.CASE", so that one can be skipped beside others that pass.
# Its name is then an argument, so it may not start with a dash or hold a semicolon.
function(swsim_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE swsim_test_support ${ARGN})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  swsim_warnings(test_${name})
  catch_discover_tests(test_${name} TEST_PREFIX ${name}. PROPERTIES TIMEOUT 900 ENVIRONMENT RC_PARAMS=seed=1
    SKIP_RETURN_CODE 77 FAIL_REGULAR_EXPRESSION "No test cases matched")
endfunction()

# swsim_command_test(FILE): a Python file of unit tests that drive the swsim program as its users do.
find_package(Python3 REQUIRED)
function(swsim_command_test file)
  string(REGEX REPLACE "_test\\.py$" "" name ${file})
  set(cases ${CMAKE_CURRENT_BINARY_DIR}/${name}_cases.cmake)
  file(GENERATE OUTPUT ${cases} CONTENT "set(name ${name})
set(file \"${CMAKE_CURRENT_SOURCE_DIR}/${file}\")
set(python \"${Python3_EXECUTABLE}\")
set(swsim \"$<TARGET_FILE:swsim>\")
include(\"${PROJECT_SOURCE_DIR}/tests/support/python_cases.cmake\")
")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${cases})
endfunction()

file(GLOB_RECURSE suites CONFIGURE_DEPENDS CMakeLists.txt)
# Projects below install/ are built against the installed package.
list(FILTER suites EXCLUDE REGEX "/tests/(install/.+/)?CMakeLists.txt$")
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
