swsim_component(runtime PRIVATE swsim_assembler swsim_session swsim_chip Boost::headers ${CMAKE_DL_LIBS})

# What every athread program loads.
add_library(swsim-athread SHARED main.cpp)
target_include_directories(swsim-athread PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(swsim-athread PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,swsim_runtime>" swsim_session)
target_link_options(swsim-athread PRIVATE LINKER:-Bsymbolic-functions,--no-undefined)
set_target_properties(swsim-athread PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/athread)
swsim_warnings(swsim-athread)
