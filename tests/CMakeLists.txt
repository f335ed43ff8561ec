find_package(Catch2 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

add_library(test_main OBJECT support/main.cpp)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_main PUBLIC sepset_strict Catch2::Catch2 nlohmann_json::nlohmann_json Threads::Threads)

function(add_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_main)
endfunction()

# With SEPSET_GROUP_TESTS each group is one translation unit, so its files' own names must differ.
add_test_program(unit_tests cli/program_test.cpp infer/converted_header_test.cpp)
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ${SEPSET_GROUP_TESTS} UNITY_BUILD_MODE GROUP)
target_compile_options(unit_tests PRIVATE ${SEPSET_UNIT_TEST_FLAGS})
function(add_test_group name)
  target_sources(unit_tests PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${name})
endfunction()
add_test_group(approximate factor/structured_test.cpp infer/approximate_test.cpp infer/message_passing_test.cpp
  io/sepset_test.cpp learn/parameter_learning_test.cpp learn/structure_learning_test.cpp)
add_test_group(exact infer/batch_test.cpp infer/enumeration_test.cpp infer/promises_test.cpp infer/queries_test.cpp
  infer/range_test.cpp infer/reference_test.cpp infer/sampling_test.cpp infer/static_test.cpp io/bif_test.cpp
  io/formats_test.cpp)
add_test_group(families family/boltzmann_test.cpp family/crf_test.cpp family/dynamic_network_test.cpp family/hmm_test.cpp
  family/lda_test.cpp family/mixture_test.cpp family/state_space_test.cpp infer/gaussian_test.cpp
  learn/gaussian_learning_test.cpp learn/graphical_lasso_test.cpp)
add_test_group(basics core/variable_test.cpp core/wide_test.cpp factor/algebra_test.cpp graph/graph_test.cpp
  graph/reasoning_test.cpp io/csv_test.cpp io/uai_test.cpp kernel/contract_test.cpp model/model_test.cpp
  model/structure_test.cpp plan/plan_test.cpp portability/portability_test.cpp)
target_link_libraries(unit_tests PRIVATE ZLIB::ZLIB)
target_compile_definitions(unit_tests PRIVATE SEPSET_ZLIB SEPSET_TESTS="${CMAKE_CURRENT_SOURCE_DIR}" SEPSET_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")

# A cross-compiled program is started through its emulator.
set(program $<TARGET_FILE:sepset_cli>)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
  file(GENERATE OUTPUT ${program}-emulated CONTENT "#!/bin/sh\nexec '${emulator}' '${program}' \"$@\"\n"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  string(APPEND program -emulated)
endif()
set_source_files_properties(cli/program_test.cpp PROPERTIES COMPILE_DEFINITIONS "SEPSET_PROGRAM=\"${program}\"")

# The static tests include what the program writes.
foreach(model ${PROJECT_SOURCE_DIR}/examples/asia.bif ${CMAKE_CURRENT_SOURCE_DIR}/io/awkward_names.bif
  ${CMAKE_CURRENT_SOURCE_DIR}/io/constant_factor.uai)
  get_filename_component(name ${model} NAME_WE)
  add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/generated/${name}.hpp DEPENDS sepset_cli ${model}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/generated
    COMMAND sepset_cli convert ${model} ${PROJECT_BINARY_DIR}/generated/${name}.hpp)
  list(APPEND generated ${PROJECT_BINARY_DIR}/generated/${name}.hpp)
endforeach()
add_custom_target(generated_headers DEPENDS ${generated})
add_dependencies(unit_tests generated_headers)
target_include_directories(unit_tests PRIVATE ${PROJECT_BINARY_DIR}/generated)

foreach(tag core kernel graph plan factor model enumeration promises range batch sampling static messages approximate queries learn gaussian sequences latent io cli)
  add_test(NAME ${tag} COMMAND unit_tests --warn NoAssertions [${tag}])
  set_tests_properties(${tag} PROPERTIES LABELS unit)
endforeach()
foreach(tag public_networks public_uai public_formats public_learning public_sequences public_latent)
  add_test(NAME ${tag} COMMAND unit_tests [${tag}])
  set_tests_properties(${tag} PROPERTIES LABELS unit SKIP_REGULAR_EXPRESSION "SEPSET_DATA_DIR is not set")
endforeach()

# It replaces operator new, so it is a program of its own.
add_test_program(allocation_test infer/allocation_test.cpp)
add_test(NAME allocations COMMAND allocation_test)

add_executable(state_space_heap_test family/state_space_heap_test.cpp)
target_link_libraries(state_space_heap_test PRIVATE sepset_strict)
add_test(NAME state_space_heap COMMAND state_space_heap_test)

add_test_program(threads_test infer/threads_test.cpp)
add_test(NAME threads COMMAND threads_test)

# One half is built for this machine's SIMD and without assertions, the other plainly.
add_test_program(mixed_flags_test infer/mixed_flags_test.cpp infer/mixed_flags_native.cpp)
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-march=native has_march_native)
set_source_files_properties(infer/mixed_flags_native.cpp PROPERTIES COMPILE_OPTIONS "-DNDEBUG;-O1;$<$<BOOL:${has_march_native}>:-march=native>")
set_source_files_properties(infer/mixed_flags_test.cpp PROPERTIES COMPILE_OPTIONS "-UNDEBUG;-O0")

add_test(NAME mixed_flags COMMAND mixed_flags_test)

# Open MPI needs leave to run as root, or with more ranks than cores.
if(SEPSET_TEST_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  add_executable(sharded_test learn/sharded_test.cpp)
  target_link_libraries(sharded_test PRIVATE sepset_strict MPI::MPI_CXX)
  add_test(NAME sharded COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:sharded_test> ${PROJECT_SOURCE_DIR}/examples/asia.bif)
  set_tests_properties(sharded PROPERTIES TIMEOUT 120 ENVIRONMENT
    "OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1;OMPI_MCA_rmaps_base_oversubscribe=1;OMPI_MCA_btl=self,vader;OMPI_MCA_btl_vader_single_copy_mechanism=none;OMP_NUM_THREADS=1")
endif()

add_test(NAME asia_example COMMAND asia)
set_tests_properties(asia_example PROPERTIES PASS_REGULAR_EXPRESSION "tuberculosis: false 0.608288, true 0.391712")

add_test(NAME diagnosis_example COMMAND diagnosis ${PROJECT_SOURCE_DIR}/examples/asia.bif)
set_tests_properties(diagnosis_example PROPERTIES PASS_REGULAR_EXPRESSION "The xray is positive.*cancer: false 0.276, true 0.724.*Smoking adds 0.234")

# add_example_test(NAME OUTPUT): one of examples/families/ prints what matches OUTPUT.
function(add_example_test name output)
  add_test(NAME ${name}_example COMMAND ${name})
  set_tests_properties(${name}_example PROPERTIES PASS_REGULAR_EXPRESSION "${output}")
endfunction()
add_example_test(boltzmann "(9[0-9]|100) of 100 drawn pictures are bars")
add_example_test(crf "Emmy/person met/- Max/person in/- Berlin/place")
add_example_test(dynamic_network "day 2: rain 0.883")
add_example_test(hmm "six with probability 0.[56]")
add_example_test(kalman "filter 1.1, smoother 0.56")
add_example_test(mixture "BIC chooses 3 clusters")
add_example_test(topics "is [7-9][0-9]% sport")
add_example_test(hybrid "stuck: false 0[.][0-9]+, true 0[.][0-9]+\nroom: mean 2")
add_example_test(regression "at pi / 2: mean (0[.]9|1[.]0)")

add_test(NAME ldpc_example COMMAND ldpc)
set_tests_properties(ldpc_example PROPERTIES PASS_REGULAR_EXPRESSION "\n3 +0.00[0-9]+ .*wrote ldpc.svg")
if(TARGET stereo)
  add_test(NAME denoising_example COMMAND denoising)
  set_tests_properties(denoising_example PROPERTIES PASS_REGULAR_EXPRESSION "propagation [0-2][.][0-9]+%, graph cut [0-2][.][0-9]+%\nwrote")
  add_test(NAME stereo_example COMMAND stereo)
  set_tests_properties(stereo_example PROPERTIES PASS_REGULAR_EXPRESSION "than one [01](\\.[0-9]+)?%.*than one [01](\\.[0-9]+)?%\nwrote")
endif()

add_test(NAME firmware_example COMMAND pump_monitor)

add_test(NAME layers COMMAND ${CMAKE_COMMAND} -DINCLUDE_DIR=${PROJECT_SOURCE_DIR}/include -P ${CMAKE_CURRENT_SOURCE_DIR}/project/layers.cmake)
add_test(NAME installed_package COMMAND ${CMAKE_COMMAND} -DBUILD_DIR=${PROJECT_BINARY_DIR} -DCOMPILER=${CMAKE_CXX_COMPILER}
  -DGENERATOR=${CMAKE_GENERATOR} -P ${CMAKE_CURRENT_SOURCE_DIR}/project/installed_package.cmake)

# Compiled here too, for this project's warnings and checks.
add_library(fuzz_source OBJECT fuzz/parsers.cpp)
target_link_libraries(fuzz_source PRIVATE sepset_strict)

include(project/manual.cmake)
add_subdirectory(compile_failure)
