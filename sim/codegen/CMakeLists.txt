swsim_component(codegen PUBLIC swsim_base)
