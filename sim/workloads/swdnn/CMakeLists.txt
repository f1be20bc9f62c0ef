swsim_component(swdnn PUBLIC swsim_config swsim_trace swsim_graph)
