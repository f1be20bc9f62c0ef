swsim_component(session PUBLIC swsim_chip PRIVATE swsim_process)
