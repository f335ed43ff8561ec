#pragma once

#include <algorithm>
#include <span>

#include "sepset/infer/approximate/field.hpp"

namespace sepset::approximate {

/// The message of a long chain to one of its variables at a time, in energies. The sums over the positions
/// before and after are kept, so asking along the scope costs one pass in all, and not one for each variable.
///
/// Between calls, only what the variable last asked about tells the factor may change. Else call `forget`.
template <typename S>
class ChainCursors {
 public:
  explicit ChainCursors(const Field& field) noexcept : field_(field) {}

  void forget() noexcept { ++epoch_; }

  /// The message along a variable's link. `told(position, state)` is an energy from the others.
  template <typename Told>
  SEPSET_NOINLINE void write_message(const Link& link, const Told& told, double* message) {
    const WideFunction& function = field_.function_of(link.other);
    const Chain& chain = *function.chain;
    Cursor& cursor = cursor_of(link.other, chain);
    const auto before = [&](Index position) { return &numbers_[starts_[cursor.first + position]]; };
    const auto after = [&](Index position) { return before(position) + chain.tallies(position); };
    const auto energy_of = [&](const Chain::Move& move) {
      return function.move_energies[static_cast<std::size_t>(&move - chain.moves().data())];
    };
    const auto step = [&](Index position, const double* known, double* next, bool is_forward) {
      std::fill_n(next, chain.tallies(is_forward ? position + 1 : position), forbidden);
      for (const Chain::Move& move : chain.moves(position)) {
        const double term =
            known[is_forward ? move.from : move.to] + energy_of(move) + told(position, move.state);
        add(next[is_forward ? move.to : move.from], term);
      }
    };
    const Index own = link.detail;
    for (Index at = cursor.head; at < own; ++at) step(at, before(at), before(at + 1), true);
    for (Index at = cursor.tail - 1; at > own; --at) step(at, after(at + 1), after(at), false);
    cursor.head = own;
    cursor.tail = own + 1;

    std::fill_n(message, function.extents[own], forbidden);
    for (const Chain::Move& move : chain.moves(own))
      add(message[move.state], before(own)[move.from] + energy_of(move) + after(own + 1)[move.to]);
  }

 private:
  /// The sums before each position up to `head` are current, and those from each position from `tail` on.
  struct Cursor {
    std::size_t first = dynamic;  // In `starts_`.
    std::size_t epoch = 0;
    Index head = 0;
    Index tail = 0;
  };

  static void add(double& sum, double term) noexcept {
    if (term < forbidden) sum = sum < forbidden ? S::add(sum, term) : term;
  }

  Cursor& cursor_of(Index factor, const Chain& chain) {
    cursors_.resize(field_.node_count() - field_.variable_count);
    Cursor& cursor = cursors_[factor - field_.variable_count];
    const Index length = to_index(chain.extents().size());
    if (cursor.first == dynamic) {
      cursor.first = starts_.size();
      for (Index position = 0; position <= length; ++position) {
        starts_.push_back(numbers_.size());
        numbers_.resize(numbers_.size() + 2 * std::size_t{chain.tallies(position)});
      }
    }
    if (cursor.epoch != epoch_) cursor = {cursor.first, epoch_, 0, length};
    return cursor;
  }

  const Field& field_;
  PlainVector<Cursor> cursors_;
  PlainVector<std::size_t> starts_;
  PlainVector<double>
      numbers_;  // For each position, the sums before it and from it on. The outermost stay zero.

  std::size_t epoch_ = 1;
};

}  // namespace sepset::approximate
