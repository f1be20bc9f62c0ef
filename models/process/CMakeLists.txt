find_package(cereal REQUIRED)
# cereal is only headers, so users of the installed package need it only to include archive.h.
swsim_component(process PUBLIC swsim_base Boost::headers $<BUILD_INTERFACE:cereal::cereal>)
