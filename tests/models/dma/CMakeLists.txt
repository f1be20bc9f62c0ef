swsim_test(dma swsim_dma)
