swsim_component(base PUBLIC fmt::fmt PRIVATE yaml-cpp Boost::headers)
