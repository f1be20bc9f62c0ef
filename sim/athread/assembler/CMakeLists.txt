swsim_component(assembler PUBLIC swsim_trace)
