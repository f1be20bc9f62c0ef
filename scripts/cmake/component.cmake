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
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  if(folder MATCHES "^(models|sim/athread)/")
    # An athread program loads these as a shared library.
    set_target_properties(swsim_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_options(swsim_${name} PRIVATE -fno-semantic-interposition)
  endif()
  set_target_properties(swsim_${name} PROPERTIES
    SWSIM_FOLDER ${folder} SWSIM_PUBLIC "${ARG_PUBLIC}" SWSIM_PRIVATE "${ARG_PRIVATE}")
endfunction()

# Call after the last component. All share one include path, so the compiler cannot tell their headers apart:
# check_layers.cmake does, before any of them is built.
function(swsim_enforce_layers)
  set(layers ${PROJECT_BINARY_DIR}/layers.cmake)
  add_custom_target(swsim_layers VERBATIM COMMENT "Checking the layers" COMMAND ${CMAKE_COMMAND}
    -DROOT=${PROJECT_SOURCE_DIR} -DLAYERS=${layers} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_layers.cmake)
  file(WRITE ${layers} "")
  get_property(components GLOBAL PROPERTY SWSIM_COMPONENTS)
  foreach(component IN LISTS components)
    add_dependencies(${component} swsim_layers)
    get_target_property(folder ${component} SWSIM_FOLDER)
    get_target_property(public ${component} SWSIM_PUBLIC)
    get_target_property(private ${component} SWSIM_PRIVATE)
    foreach(linked IN LISTS public private)
      if(folder MATCHES "^models/" AND linked IN_LIST components)
        get_target_property(linked_folder ${linked} SWSIM_FOLDER)
        if(linked_folder MATCHES "^sim/")
          message(FATAL_ERROR " ${folder} links ${linked}, but models/ may use nothing of sim/")
        endif()
      endif()
    endforeach()
    file(APPEND ${layers} "list(APPEND folders ${folder})\nset(component_in_${folder} ${component})\n"
      "set(public_of_${component} \"${public}\")\nset(private_of_${component} \"${private}\")\n")
  endforeach()
endfunction()
