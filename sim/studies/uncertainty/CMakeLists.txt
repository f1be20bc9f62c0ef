swsim_component(uncertainty PUBLIC swsim_run)
swsim_embed(swsim_uncertainty embedded_ensemble ${CMAKE_CURRENT_SOURCE_DIR}/ensemble.yaml)
