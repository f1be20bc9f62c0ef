cmake_minimum_required(VERSION 3.25)
project(swsim VERSION 0.1.0 DESCRIPTION "A cycle-level simulator of the Sunway SW26010" LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

# One translation unit a target parses the heavy headers once, which makes a clean build several times faster.
option(CMAKE_UNITY_BUILD "Compile each target as one file; turn it off for quick rebuilds" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)

option(SWSIM_WERROR "Treat warnings as errors" OFF)
set(SWSIM_TESTS AUTO CACHE STRING "Build the tests: ON, OFF, or AUTO if their packages are installed")

find_package(PkgConfig REQUIRED)
pkg_check_modules(SystemC REQUIRED IMPORTED_TARGET systemc)
find_package(Boost 1.81 REQUIRED COMPONENTS json program_options)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)

include(scripts/cmake/component.cmake)
include(scripts/cmake/embed.cmake)

# Every folder under models/ and sim/ that has a CMakeLists.txt is one target.
file(GLOB_RECURSE components CONFIGURE_DEPENDS models/CMakeLists.txt sim/CMakeLists.txt)
foreach(component IN LISTS components)
  cmake_path(GET component PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
swsim_enforce_layers()

include(scripts/cmake/install.cmake)

if(SWSIM_TESTS STREQUAL AUTO)
  find_package(Catch2 QUIET)
  find_package(rapidcheck QUIET)
  find_package(Python3 QUIET)
  if(NOT (Catch2_FOUND AND rapidcheck_FOUND AND Python3_FOUND))
    message(STATUS "The tests are left out; scripts/test.sh installs their packages")
    set(SWSIM_TESTS OFF)
  endif()
endif()
if(SWSIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
