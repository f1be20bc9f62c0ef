swsim_test(kernels swsim_kernels swsim_chip swsim_import swsim_run)
