swsim_component(tools PUBLIC swsim_base PRIVATE swsim_assembler swsim_host swsim_session)

# build/athread has the layout of an installation's lib/swsim/athread.
set(root ${PROJECT_BINARY_DIR}/athread)
add_executable(sw5cc main.cpp)
target_link_libraries(sw5cc PRIVATE swsim_tools swsim_host)
target_link_options(sw5cc PRIVATE LINKER:--as-needed)
set_target_properties(sw5cc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${root}/bin)
swsim_warnings(sw5cc)

file(MAKE_DIRECTORY ${root}/bin)
foreach(name sw5cc.new sw5cc.old swcc sw5gcc sw5CC sw5CC.new sw5CC.old sw5g++ mpicc mpiCC mpicxx mpic++
    sw5ar swar sw5ranlib swranlib bsub
    sw5f90 sw5f90.new sw5f90.old sw5f77 mpif90 mpif77 mpifort swacc swafort)
  file(CREATE_LINK sw5cc ${root}/bin/${name} SYMBOLIC)
endforeach()

cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH athread)
file(GLOB_RECURSE shipped CONFIGURE_DEPENDS RELATIVE ${athread} ${athread}/include/* ${athread}/lib/*.s ${athread}/start/*)
foreach(file IN LISTS shipped)
  configure_file(${athread}/${file} ${root}/${file} COPYONLY)
endforeach()
