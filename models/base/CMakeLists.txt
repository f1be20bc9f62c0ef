swsim_component(base PUBLIC fmt::fmt)
