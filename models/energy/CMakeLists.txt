swsim_component(energy PUBLIC swsim_chip swsim_config)
