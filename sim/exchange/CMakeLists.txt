swsim_component(exchange PUBLIC swsim_trace)
