# GCC 12 reports overlapping copies inside std::string that cannot happen (GCC bug 105329).
function(swsim_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> $<$<BOOL:${SWSIM_WERROR}>:-Werror>)
  if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # In a unity build GCC takes every source for a header, where anonymous types would be a mistake.
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage)
  endif()
endfunction()

# swsim_component(NAME [PUBLIC libs...] [PRIVATE libs...]): the library swsim_NAME, from every source
# below the current folder that no inner component has.
function(swsim_component name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  file(GLOB inner_components */CMakeLists.txt)
  foreach(inner IN LISTS inner_components)
    cmake_path(GET inner PARENT_PATH folder)
    file(GLOB_RECURSE inner_sources ${folder}/*.cpp)
    list(REMOVE_ITEM sources ${inner_sources})
  endforeach()
  add_library(swsim_${name} STATIC ${sources})
  target_include_directories(swsim_${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:include/swsim>)
  target_compile_features(swsim_${name} PUBLIC cxx_std_20)
  target_link_libraries(swsim_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  swsim_warnings(swsim_${name})
  set_property(GLOBAL APPEND PROPERTY SWSIM_COMPONENTS swsim_${name})
endfunction()
