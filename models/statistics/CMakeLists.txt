swsim_component(statistics PUBLIC swsim_config)
