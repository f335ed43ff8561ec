# The install rules, and the TGZ and DEB packages that cpack makes of them.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/sepset)
write_basic_package_version_file(sepset-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT sepset)
install(TARGETS sepset EXPORT sepset-targets)
install(EXPORT sepset-targets NAMESPACE sepset:: DESTINATION ${package_dir} COMPONENT sepset)
install(FILES .cmake/sepset-config.cmake ${PROJECT_BINARY_DIR}/sepset-config-version.cmake DESTINATION ${package_dir}
  COMPONENT sepset)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/sepset COMPONENT sepset)

if(PROJECT_IS_TOP_LEVEL)
  # The packages leave out the program, so that they suit every architecture.
  set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} sepset sepset /)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_PACKAGE_FILE_NAME sepset-${PROJECT_VERSION})
  set(CPACK_PACKAGE_CONTACT "The sepset authors")
  set(CPACK_PACKAGE_DESCRIPTION "Headers and CMake package for inference and learning in graphical models.")
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_SOURCE_IGNORE_FILES "/[.]git(/|$)" "^${PROJECT_SOURCE_DIR}/build")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_NAME libsepset-dev)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE all)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libeigen3-dev (>= 3.4), libboost-dev (>= 1.74)")
  include(CPack)
endif()
