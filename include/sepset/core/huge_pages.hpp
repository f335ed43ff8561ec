#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace sepset::detail {

inline constexpr std::size_t huge_page = std::size_t{2} << 20U;

/// Asks for huge pages for those that lie within fresh memory. Faulting in small ones takes longer than the
/// arithmetic that fills them.
inline void advise_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) noexcept {
#if defined(MADV_HUGEPAGE)
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(memory) % huge_page;
  if (bytes >= skipped + huge_page)
    ::madvise(static_cast<char*>(memory) + skipped, (bytes - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

}  // namespace sepset::detail
