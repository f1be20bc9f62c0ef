swsim_component(cli PUBLIC swsim_workload PRIVATE swsim_chip swsim_collective swsim_import swsim_report swsim_sweep Boost::program_options)

add_executable(swsim main.cpp)
target_link_libraries(swsim PRIVATE swsim_cli)
set_target_properties(swsim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
swsim_warnings(swsim)
