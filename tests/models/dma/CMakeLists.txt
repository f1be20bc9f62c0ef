swsim_test(dma swsim_dma swsim_process)
