swsim_component(isa PUBLIC swsim_base)
