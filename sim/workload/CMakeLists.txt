swsim_component(workload PUBLIC swsim_base)
