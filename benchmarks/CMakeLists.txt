find_package(nlohmann_json REQUIRED)

add_custom_target(benchmarks)
foreach(source approximate batch exact gaussian latent learning queries reading sequences
  scaling/approximate scaling/data scaling/exact scaling/models)
  string(REPLACE / _ name benchmark_${source})
  add_executable(${name} ${source}.cpp)
  target_link_libraries(${name} PRIVATE sepset_strict nlohmann_json::nlohmann_json)
  target_include_directories(${name} PRIVATE .)
  add_dependencies(benchmarks ${name})
endforeach()

# benchmarks/run builds this again for each model that it converts.
add_library(benchmark_static OBJECT static.cpp)
target_link_libraries(benchmark_static PRIVATE sepset_strict)
