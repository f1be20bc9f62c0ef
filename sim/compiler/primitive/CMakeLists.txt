swsim_component(primitive PUBLIC swsim_graph swsim_base)
