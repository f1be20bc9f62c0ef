swsim_component(graph PUBLIC swsim_base)
# The reference evaluation of a whole network spends its time in these loops.
set_source_files_properties(ops/loops.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> SKIP_UNITY_BUILD_INCLUSION ON)
