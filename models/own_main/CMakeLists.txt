swsim_component(own_main)
# The linker takes this library's one symbol only for a program that does not define it.
target_link_options(swsim_own_main INTERFACE LINKER:--undefined=sc_main)
