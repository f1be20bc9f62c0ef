swsim_component(trace PUBLIC swsim_base swsim_config swsim_isa)
