swsim_component(mesh PUBLIC swsim_config swsim_trace)
