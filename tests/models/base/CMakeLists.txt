swsim_test(base swsim_base)
