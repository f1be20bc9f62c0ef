swsim_component(workload PUBLIC swsim_base PRIVATE swsim_config)
