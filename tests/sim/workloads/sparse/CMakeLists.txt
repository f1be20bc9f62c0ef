swsim_test(sparse swsim_sparse swsim_chip swsim_config)
