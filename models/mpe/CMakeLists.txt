swsim_component(mpe PUBLIC swsim_cpe swsim_dma)
