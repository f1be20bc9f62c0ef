swsim_test(memory swsim_memory)
