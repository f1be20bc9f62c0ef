swsim_test(validate swsim_validate)
