# A library built on sepset, and a program that checks its answers. tests/portability/run builds it in every way.
cmake_minimum_required(VERSION 3.21)
project(rings LANGUAGES CXX)

set(SEPSET_URL "" CACHE STRING "A git repository of sepset, to fetch")
set(SEPSET_TAG main CACHE STRING "The commit to fetch")
set(SEPSET_CHECKOUT "" CACHE PATH "A checkout of sepset, to add as a subdirectory")

if(SEPSET_URL)
  include(FetchContent)
  FetchContent_Declare(sepset GIT_REPOSITORY ${SEPSET_URL} GIT_TAG ${SEPSET_TAG})
  FetchContent_MakeAvailable(sepset)
elseif(SEPSET_CHECKOUT)
  add_subdirectory(${SEPSET_CHECKOUT} sepset)
else()
  find_package(sepset 0.1 REQUIRED)
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Werror)

add_library(rings SHARED src/rings.cpp)
target_include_directories(rings PUBLIC include)
target_link_libraries(rings PRIVATE sepset::sepset)

add_executable(check_rings check_rings.cpp)
target_link_libraries(check_rings PRIVATE rings)
