#pragma once

#include <array>
#include <initializer_list>
#include <ostream>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "sepset/factor/concepts.hpp"

namespace sepset {

/// The most entries that the library expands a table to on its own, when reading a file or editing a model.
inline constexpr std::size_t max_table_entries = std::size_t{1} << 28U;

namespace detail {

/// What a braced table converts to when no array fits it, so that an overload can say why.
struct RaggedRows {
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr RaggedRows(std::initializer_list<std::initializer_list<double>> /*rows*/) noexcept {}
};

/// A number in a flat list. Taking a conversion, it loses to the overload for rows where each has one entry.
template <typename T>
struct ListedEntry {
  constexpr ListedEntry(Literal<T> number) : value(std::move(number)) {}  // NOLINT(google-explicit-constructor)
  Literal<T> value;
};

template <typename... Context>
constexpr auto refuse_ragged_rows() {
  static_assert(sizeof...(Context) == dynamic,
                "sepset: the rows of a braced table must all have the same length");
}

}  // namespace detail

/// A dense factor, last axis fastest. `Table<>` has run-time extents; `Table<double, 2, 3>` has these, needs
/// no heap, and is a literal type. Entries are kept as they were given, as potentials or as energies, so an
/// energy of 10,000 is not rounded to a potential of zero.
template <ScalarType T = double, std::size_t... Extents>
requires((Extents > 0) && ...) class Table {
 public:
  using Scalar = T;
  static constexpr bool is_static = sizeof...(Extents) > 0;
  static constexpr std::size_t static_size = (std::size_t{1} * ... * Extents);

  /// Throws `InvalidModel` unless there is a value for each entry.
  Table(std::vector<Index> extents, std::vector<T> values,
        Entries entries = Entries::potentials) requires(!is_static)
      : extents_(std::move(extents)), entries_(entries), values_(std::move(values)) {
    if (values_.size() != entry_count(extents_)) {
      detail::fail<InvalidModel>(
          {"a table of ", entry_count(extents_), " entries was given ", values_.size(), " values"});
    }
  }

  template <std::size_t... Others>
  requires(!is_static && sizeof...(Others) > 0)
      Table(const Table<T, Others...>& other)  // NOLINT(google-explicit-constructor)
      : Table({Index{Others}...}, {other.values().begin(), other.values().end()}, other.entries()) {}

  /// All values in one list.
  template <std::size_t N>
  constexpr explicit Table(const T (&values)[N], Entries entries = Entries::potentials) requires(is_static)
      : extents_{Extents...}, entries_(entries) {
    static_assert(N == static_size, "sepset: the table has the wrong number of entries for its extents");
    for (std::size_t i = 0; i < N; ++i) values_[i] = values[i];
  }

  /// Rows along the last axis.
  template <std::size_t Rows, std::size_t Columns>
  constexpr explicit Table(const T (&rows)[Rows][Columns],
                           Entries entries = Entries::potentials) requires(is_static)
      : extents_{Extents...}, entries_(entries) {
    static_assert(Rows * Columns == static_size && Columns == std::array{Extents...}.back(),
                  "sepset: the table has the wrong shape for its extents");
    for (std::size_t i = 0; i < static_size; ++i) values_[i] = rows[i / Columns][i % Columns];
  }

  [[nodiscard]] constexpr std::span<const Index> extents() const noexcept { return extents_; }
  [[nodiscard]] constexpr std::size_t size() const noexcept { return values_.size(); }
  /// What `values()` are.
  [[nodiscard]] constexpr Entries entries() const noexcept { return entries_; }
  [[nodiscard]] constexpr std::span<const T> values() const noexcept { return values_; }
  [[nodiscard]] constexpr std::span<T> values() noexcept { return values_; }

  /// The potential.
  [[nodiscard]] constexpr T operator()(std::span<const State> states) const {
    return entry(states, Entries::potentials);
  }
  /// -log of the potential.
  [[nodiscard]] constexpr T energy(std::span<const State> states) const {
    return entry(states, Entries::energies);
  }

  /// The same factor with its values in the other form.
  [[nodiscard]] constexpr Table as(Entries entries) const& { return Table{*this}.as(entries); }
  [[nodiscard]] constexpr Table as(Entries entries) && {
    for (T& value : values_) value = convert_entry(value, entries_, entries);
    entries_ = entries;
    return std::move(*this);
  }

  friend constexpr bool operator==(const Table& a, const Table& b) {
    return a.extents_ == b.extents_ && a.values_ == b.values_ && a.entries_ == b.entries_;
  }

  friend std::ostream& operator<<(std::ostream& out, const Table& table) {
    const std::size_t columns = table.extents_.empty() ? 1 : table.extents_.back();
    out << (table.entries_ == Entries::energies ? "energies {{" : "{{");
    for (std::size_t i = 0; i < table.size(); ++i)
      out << (i == 0 ? "" : i % columns == 0 ? "}, {" : ", ") << table.values_[i];
    return out << "}}";
  }

 private:
  [[nodiscard]] constexpr T entry(std::span<const State> states, Entries form) const {
    return convert_entry(values_[entry_position(states, extents_)], entries_, form);
  }

  std::conditional_t<is_static, std::array<Index, sizeof...(Extents)>, std::vector<Index>> extents_;
  Entries entries_;
  std::conditional_t<is_static, std::array<T, static_size>, std::vector<T>> values_{};
};

/// Writes all of a factor's entries, in its native form, to `out`.
template <Factor F, ScalarType T>
constexpr void tabulate(const F& factor, [[maybe_unused]] std::span<const Index> extents, T* out) {
  if constexpr (DenseFactor<F>) {
    for (const auto& value : factor.values()) *out++ = static_cast<T>(value);
  } else {
    std::vector<State> states(extents.size());
    do {
      *out++ = static_cast<T>(native_entry(factor, states));
    } while (next_entry(states, extents));
  }
}

/// A factor as a table of these extents. Throws `InvalidModel` if that would pass `max_table_entries`.
template <ScalarType T, Factor F>
[[nodiscard]] Table<T> to_table(const F& factor, std::vector<Index> extents) {
  if (!DenseFactor<F> && entry_count(extents) > max_table_entries) {
    detail::fail<InvalidModel>({"a factor over ", extents.size(),
                                " variables is too wide for a table, which holds at most ", max_table_entries,
                                " entries"});
  }
  std::vector<T> values(entry_count(extents));
  tabulate(factor, extents, values.data());
  return {std::move(extents), std::move(values), native_entries(factor)};
}

}  // namespace sepset
