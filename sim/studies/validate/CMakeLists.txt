swsim_component(validate PUBLIC swsim_chip swsim_codegen PRIVATE swsim_swdnn swsim_host swsim_sparse)
swsim_embed(swsim_validate embedded_figures ${CMAKE_CURRENT_SOURCE_DIR}/published.yaml)
