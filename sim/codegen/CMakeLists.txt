swsim_component(codegen PUBLIC swsim_trace swsim_config)
