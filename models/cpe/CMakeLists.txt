swsim_component(cpe PUBLIC swsim_dma swsim_mesh swsim_trace swsim_config swsim_statistics)
# Its variants inline all that they can see, which must not be the core's slow paths.
set_source_files_properties(interpreter.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
