swsim_component(cpe PUBLIC swsim_dma swsim_mesh swsim_trace swsim_config swsim_statistics)
# Lets the compiler use the host's vector square root, and keeps it from fusing a multiply with an add.
target_compile_options(swsim_cpe PRIVATE -fno-math-errno -ffp-contract=off)
