cmake_minimum_required(VERSION 3.21)
project(sepset VERSION 0.1.0 DESCRIPTION "Probabilistic graphical models for C++20" LANGUAGES CXX)

option(SEPSET_OPENMP "Use OpenMP where the compiler has it" ON)
option(SEPSET_INSTALL "Add the rules that install the library" ${PROJECT_IS_TOP_LEVEL})
option(SEPSET_BUILD_EXAMPLES "Build the examples and the sepset program" ${PROJECT_IS_TOP_LEVEL})
option(SEPSET_BUILD_TESTS "Build the tests" OFF)
option(SEPSET_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(SEPSET_GROUP_TESTS "Compile the tests in a few large files, which is quicker from scratch" OFF)
set(SEPSET_UNIT_TEST_FLAGS "" CACHE STRING "Further compiler flags for the unit tests alone")
option(SEPSET_TEST_MPI "Also test learning over two MPI ranks" OFF)
option(SEPSET_WERROR "Treat warnings in this project's programs as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)

# No version is asked of Eigen: its package file would turn Eigen 5 down for a request of 3.4.
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Boost 1.74 REQUIRED CONFIG)

add_library(sepset INTERFACE)
add_library(sepset::sepset ALIAS sepset)
target_include_directories(sepset INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(sepset INTERFACE cxx_std_20)
target_link_libraries(sepset INTERFACE Eigen3::Eigen Boost::headers)

# The installed package looks for OpenMP again, with its user's compiler.
if(SEPSET_OPENMP)
  find_package(OpenMP QUIET COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(sepset INTERFACE $<BUILD_INTERFACE:OpenMP::OpenMP_CXX>)
  endif()
endif()

if(SEPSET_INSTALL)
  include(.cmake/install.cmake)
endif()

# The settings of this project's own programs. Users of the library do not inherit them.
add_library(sepset_strict INTERFACE)
target_link_libraries(sepset_strict INTERFACE sepset::sepset)
target_compile_options(sepset_strict INTERFACE -Wall -Wextra -Wpedantic -Wconversion $<$<BOOL:${SEPSET_WERROR}>:-Werror>)
set(CMAKE_CXX_EXTENSIONS OFF)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(SEPSET_BUILD_EXAMPLES OR SEPSET_BUILD_TESTS)
  add_subdirectory(examples)
endif()
if(SEPSET_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SEPSET_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
