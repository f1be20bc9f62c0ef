find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(swsim_test_support STATIC support/main.cpp support/paths.cpp)
target_include_directories(swsim_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(swsim_test_support PUBLIC Catch2::Catch2 rapidcheck)
target_compile_options(swsim_test_support PUBLIC -O0)
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "SWSIM_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";SWSIM_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")
set_target_properties(swsim_test_support PROPERTIES UNITY_BUILD OFF)

# swsim_test(NAME libs...): the program test_NAME, from every source in the current folder.
function(swsim_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE swsim_test_support ${ARGN})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  swsim_warnings(test_${name})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

# swsim_command_test(FILE): a Python file of unit tests that drive the swsim program as its users do.
find_package(Python3 REQUIRED)
function(swsim_command_test file)
  string(REGEX REPLACE "_test\\.py$" "" name ${file})
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900
    ENVIRONMENT "SWSIM=$<TARGET_FILE:swsim>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt */*/*/CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
