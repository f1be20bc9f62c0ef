swsim_component(samples PUBLIC swsim_graph)
