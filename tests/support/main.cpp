#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
// Catch2 2.13 uses these without including them, which libc++ does not forgive.
#include <exception>
#include <new>

#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

int main(int argc, char** argv) { return Catch::Session().run(argc, argv); }
