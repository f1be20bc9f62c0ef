swsim_component(compiler PUBLIC swsim_trace swsim_config swsim_graph swsim_codegen
  PRIVATE swsim_primitive swsim_traffic Boost::headers)
# GCC 12 takes moving a boost small_vector for a read past its inline storage.
target_compile_options(swsim_compiler PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>)
