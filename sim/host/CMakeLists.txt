swsim_component(host PUBLIC swsim_base swsim_process PRIVATE spdlog::spdlog)
# Keeps Boost.Process to headers alone.
target_compile_definitions(swsim_host PRIVATE BOOST_PROCESS_USE_STD_FS)
