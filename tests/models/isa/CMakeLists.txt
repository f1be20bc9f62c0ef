swsim_test(isa swsim_isa)
