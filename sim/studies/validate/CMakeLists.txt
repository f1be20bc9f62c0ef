swsim_component(validate PUBLIC swsim_chip swsim_codegen
  PRIVATE swsim_graph swsim_host swsim_run swsim_sparse swsim_swdnn swsim_trace)
swsim_embed(swsim_validate embedded_figures ${CMAKE_CURRENT_SOURCE_DIR}/published.yaml)
file(GLOB probes CONFIGURE_DEPENDS traces/*.trace)
swsim_embed(swsim_validate embedded_probes ${probes})
