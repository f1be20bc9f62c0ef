swsim_component(dma PUBLIC swsim_memory)
