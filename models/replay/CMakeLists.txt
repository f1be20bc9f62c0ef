swsim_component(replay PUBLIC swsim_cpe)
