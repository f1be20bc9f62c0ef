swsim_test(run swsim_run)
