# Debian's cross compiler, with qemu to run what it builds.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)

# GCC notes every argument whose passing changed in version 10.
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)

# Boost's package file describes only headers here, but lies among the host's libraries.
file(GLOB host_boost /usr/lib/*/cmake/Boost-*)
list(APPEND CMAKE_PREFIX_PATH ${host_boost})
