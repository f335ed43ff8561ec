find_package(nlohmann_json REQUIRED)

add_executable(benchmark_exact exact.cpp)
target_link_libraries(benchmark_exact PRIVATE sepset_strict nlohmann_json::nlohmann_json)

add_executable(benchmark_batch batch.cpp)
target_link_libraries(benchmark_batch PRIVATE sepset_strict nlohmann_json::nlohmann_json)

# benchmarks/run builds this again for each model that it converts.
add_library(benchmark_static OBJECT static.cpp)
target_link_libraries(benchmark_static PRIVATE sepset_strict)

add_executable(benchmark_approximate approximate.cpp)
target_link_libraries(benchmark_approximate PRIVATE sepset_strict nlohmann_json::nlohmann_json)

add_executable(benchmark_queries queries.cpp)
target_link_libraries(benchmark_queries PRIVATE sepset_strict nlohmann_json::nlohmann_json)

foreach(name gaussian latent reading sequences)
  add_executable(benchmark_${name} ${name}.cpp)
  target_link_libraries(benchmark_${name} PRIVATE sepset_strict nlohmann_json::nlohmann_json)
endforeach()

add_executable(benchmark_learning learning.cpp)
target_link_libraries(benchmark_learning PRIVATE sepset_strict nlohmann_json::nlohmann_json)
