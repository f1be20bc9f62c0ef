swsim_component(host PUBLIC swsim_base Boost::headers PRIVATE spdlog::spdlog)
