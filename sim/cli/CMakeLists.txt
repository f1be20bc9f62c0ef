swsim_component(cli PUBLIC swsim_workload PRIVATE swsim_chip swsim_collective swsim_import swsim_report swsim_sweep Boost::program_options)

add_executable(swsim main.cpp)
target_link_libraries(swsim PRIVATE swsim_cli)
set_target_properties(swsim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
swsim_warnings(swsim)
# Where an installed program finds athread's tools, from its own folder.
include(GNUInstallDirs)
file(RELATIVE_PATH tools ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/swsim/athread)
target_compile_definitions(swsim_cli PRIVATE SWSIM_INSTALLED_ATHREAD="${tools}")
