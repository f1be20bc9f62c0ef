swsim_component(graph PUBLIC swsim_base)
