add_executable(asia asia.cpp)
target_link_libraries(asia PRIVATE sepset_strict)

add_executable(diagnosis diagnosis.cpp)
target_link_libraries(diagnosis PRIVATE sepset_strict)

add_executable(learning learning.cpp)
target_link_libraries(learning PRIVATE sepset_strict)

foreach(name boltzmann crf dynamic_network hmm hybrid kalman mixture regression topics)
  add_executable(${name} families/${name}.cpp)
  target_link_libraries(${name} PRIVATE sepset_strict)
endforeach()

# examples/firmware/run cross-compiles this; here it is built for the host, with the same restrictions.
add_executable(pump_monitor firmware/pump_monitor.cpp)
target_link_libraries(pump_monitor PRIVATE sepset_strict)
target_compile_options(pump_monitor PRIVATE -fno-exceptions -fno-rtti)

add_executable(ldpc pictures/ldpc.cpp)
target_link_libraries(ldpc PRIVATE sepset_strict)

find_package(PNG QUIET)
if(PNG_FOUND)
  foreach(name denoising stereo)
    add_executable(${name} pictures/${name}.cpp)
    target_link_libraries(${name} PRIVATE sepset_strict PNG::PNG)
  endforeach()
else()
  message(STATUS "The denoising and stereo examples need libpng, and are left out")
endif()

# The library installs without the program's dependencies.
find_package(CLI11 QUIET)
find_package(nlohmann_json QUIET)
find_package(ZLIB QUIET)
if(CLI11_FOUND AND nlohmann_json_FOUND AND ZLIB_FOUND)
  add_executable(sepset_cli cli/approximate.cpp cli/commands.cpp cli/learn.cpp cli/main.cpp cli/real_models.cpp)
  set_target_properties(sepset_cli PROPERTIES OUTPUT_NAME sepset)
  target_compile_definitions(sepset_cli PRIVATE SEPSET_ZLIB SEPSET_VERSION="${PROJECT_VERSION}")
  target_link_libraries(sepset_cli PRIVATE sepset_strict CLI11::CLI11 nlohmann_json::nlohmann_json ZLIB::ZLIB)
  install(TARGETS sepset_cli OPTIONAL)
else()
  message(WARNING "The sepset program needs CLI11, nlohmann/json and zlib, and is left out")
endif()
