swsim_component(run
  PUBLIC swsim_chip swsim_compiler swsim_workload swsim_config swsim_energy swsim_graph swsim_host swsim_session swsim_statistics
  PRIVATE swsim_collective swsim_import swsim_swdnn
    swsim_skeleton swsim_sparse swsim_trace yaml-cpp)
target_compile_definitions(swsim_run PRIVATE SWSIM_VERSION="${PROJECT_VERSION}")
