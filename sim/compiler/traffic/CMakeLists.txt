swsim_component(traffic PUBLIC swsim_config)
