swsim_component(memory PUBLIC swsim_config swsim_statistics swsim_trace PkgConfig::SystemC)
# Debian builds SystemC as C++17, and its headers check that at link time.
target_compile_definitions(swsim_memory PUBLIC SC_CPLUSPLUS=201703L)
