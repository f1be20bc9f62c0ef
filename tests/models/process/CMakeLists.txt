swsim_test(process swsim_process)
