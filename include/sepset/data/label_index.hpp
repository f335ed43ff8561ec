#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "sepset/core/index.hpp"

namespace sepset::detail {

/// From the texts of a column's cells to numbers. A text of up to eight bytes is its own key, so most lookups
/// are one multiplication and one comparison.
class LabelIndex {
 public:
  /// The number of this text, which `number_of_new()` gives the first time.
  template <std::invocable NumberOfNew>
  SEPSET_INLINE State find(std::string_view text, const NumberOfNew& number_of_new) {
    const std::uint64_t key = key_of(text);
    for (std::size_t slot = home(key);; slot = (slot + 1) & (slots_.size() - 1)) {
      const Slot& own = slots_[slot];
      if (own.key == key && own.size == text.size() &&
          (own.size <= 8 || std::memcmp(&texts_[own.first], text.data(), own.size) == 0))
        return own.number;
      if (own.size == no_index) return add({key, texts_.size(), to_index(text.size()), number_of_new()}, text);
    }
  }

 private:
  struct Slot {
    std::uint64_t key = 0;
    std::size_t first = 0;
    Index size = no_index;
    State number = 0;
  };
  static constexpr std::uint64_t mixer = 0x9e3779b97f4a7c15U;

  template <typename Word>
  SEPSET_INLINE static std::uint64_t load(const char* bytes) noexcept {
    Word word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
  }

  SEPSET_INLINE static std::uint64_t key_of(std::string_view text) noexcept {
    const char* const bytes = text.data();
    const std::size_t size = text.size();
    if (size == 0) return 0;
    if (size < 4)
      return load<std::uint8_t>(bytes) | load<std::uint8_t>(bytes + size / 2) << 8U |
             load<std::uint8_t>(bytes + size - 1) << 16U;
    if (size <= 8) return load<std::uint32_t>(bytes) | load<std::uint32_t>(bytes + size - 4) << 32U;
    std::uint64_t key = load<std::uint64_t>(bytes + size - 8);
    for (std::size_t i = 0; i + 8 < size; i += 8)
      key = (key ^ key >> 29U) * mixer + load<std::uint64_t>(bytes + i);
    return key;
  }

  [[nodiscard]] std::size_t home(std::uint64_t key) const noexcept {
    return static_cast<std::size_t>(key * mixer >> shift_);
  }

  void place(const Slot& own) noexcept {
    std::size_t slot = home(own.key);
    while (slots_[slot].size != no_index) slot = (slot + 1) & (slots_.size() - 1);
    slots_[slot] = own;
  }

  SEPSET_NOINLINE State add(const Slot& own, std::string_view text) {
    if (text.size() > 8) texts_ += text;
    if (4 * ++count_ > slots_.size()) {
      PlainVector<Slot> old(2 * slots_.size());
      old.swap(slots_);
      --shift_;
      for (const Slot& kept : old) {
        if (kept.size != no_index) place(kept);
      }
    }
    place(own);
    return own.number;
  }

  PlainVector<Slot> slots_ = PlainVector<Slot>(8);
  unsigned shift_ = 61;
  std::size_t count_ = 0;
  std::string texts_;
};

}  // namespace sepset::detail
