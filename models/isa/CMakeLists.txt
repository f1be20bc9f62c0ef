swsim_component(isa PUBLIC swsim_base)
# Lets the compiler use the host's vector square root, and keeps it from fusing a multiply with an add.
target_compile_options(swsim_isa PRIVATE -fno-math-errno -ffp-contract=off)
