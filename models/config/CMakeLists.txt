swsim_component(config PUBLIC swsim_base swsim_isa)
file(GLOB configs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/*.yaml)
swsim_embed(swsim_config embedded_configs ${configs})
