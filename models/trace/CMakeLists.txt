swsim_component(trace PUBLIC swsim_base)
