# Installation: the program, the libraries as a CMake package, and a Debian package of both.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

get_property(libraries GLOBAL PROPERTY SWSIM_COMPONENTS)
foreach(library IN LISTS libraries)
  string(REGEX REPLACE "^swsim_" "" name ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
endforeach()
# So that building the program is enough for `cmake --install`.
add_dependencies(swsim ${libraries})

install(TARGETS swsim)
if(TARGET swsim-slave-cc)
  add_dependencies(swsim sw5cc swsim-athread swsim-slave-cc swsim_slave_library)
  set(athread ${CMAKE_INSTALL_LIBDIR}/swsim/athread)
  install(TARGETS swsim-athread swsim-slave-cc DESTINATION ${athread})
  install(DIRECTORY ${PROJECT_BINARY_DIR}/athread/ DESTINATION ${athread} PATTERN *swsim-* EXCLUDE PATTERN sw5cc EXCLUDE)
  install(TARGETS sw5cc DESTINATION ${athread}/bin)
endif()
install(TARGETS ${libraries} EXPORT swsim ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/swsim)
install(DIRECTORY models sim DESTINATION include/swsim FILES_MATCHING PATTERN "*.h" PATTERN page EXCLUDE
  PATTERN python EXCLUDE REGEX "/athread/(include|lib)$" EXCLUDE)
include(${CMAKE_CURRENT_LIST_DIR}/forward.cmake)
install(DIRECTORY ${forwarding_folder}/ DESTINATION include/swsim)
install(DIRECTORY sim/python/swsim DESTINATION lib/python3/dist-packages PATTERN __pycache__ EXCLUDE)
install(DIRECTORY configs workloads DESTINATION ${CMAKE_INSTALL_DATADIR}/swsim)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md TYPE DOC OPTIONAL)
install(FILES LICENSE TYPE DOC RENAME copyright)
# The program carries Vega, whose licence must go with it.
install(FILES /usr/share/doc/libjs-vega/copyright TYPE DOC RENAME copyright.vega OPTIONAL)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/swsim)
install(EXPORT swsim NAMESPACE swsim:: FILE swsim-targets.cmake DESTINATION ${package_folder})
configure_file(scripts/cmake/swsim-config.cmake.in package/swsim-config.cmake @ONLY)
write_basic_package_version_file(package/swsim-config-version.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})

set(boost ${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR})
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The swsim project")
set(CPACK_PACKAGE_DESCRIPTION "Runs deep-learning operators, fused and unfused, on a SystemC model of the chip.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "coinor-cbc, nodejs")
# The first line is for Python and athread programs, and the rest for building against the CMake package.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3, python3-pandas, clang-14, make, time, \
g++, cmake, pkg-config, libsystemc-dev, libfmt-dev, libspdlog-dev, libyaml-cpp-dev, zlib1g-dev, \
libcereal-dev, libboost-json${boost}-dev, libboost-program-options${boost}-dev, libonnx-dev, libprotobuf-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS slurm-client)
include(CPack)
