#pragma once

#include <algorithm>

#include "sepset/infer/approximate/pair_message.hpp"
#include "sepset/infer/approximate/problem.hpp"

namespace sepset::approximate {

/// The tree-reweighted engines store what each variable tells each factor, in energies, and compute a factor's
/// reply when the variable needs it.
template <typename S, std::size_t Width>
class Puller {
  using P = kernel::StatePack<MinSum, Width>;

 public:
  /// Stands for infinity in messages, which are subtracted. Dead states stay infinite through their unary.
  static constexpr double ceiling = 1e30;

  explicit Puller(const Field& field) : field_(field), scratch_(field.largest_inbox + field.scratch_size) {}

  /// Where a variable's message along its link `slot` is kept.
  [[nodiscard]] SEPSET_INLINE std::size_t place(Index variable, std::size_t slot,
                                                const Link& link) const noexcept {
    return field_.is_variable(link.other)
               ? field_.nodes[variable].inbox + slot * P::padded(field_.width(variable))
               : link.outbox;
  }

  /// The reply of a variable's factor, given what the others told it.
  SEPSET_INLINE void pull(Index variable, const Link& link, const double* told, double* reply) {
    pull(variable, link, told, reply, [reply](std::size_t i, auto energies) { P::store(reply + i, energies); });
  }

  /// Hands it to `take(first state, pack)` instead, and may use `spare`.
  template <typename Take>
  SEPSET_INLINE void pull(Index variable, const Link& link, const double* told, double* spare,
                          const Take& take) {
    const std::size_t width = P::padded(field_.width(variable));
    const auto hand_over = [&](const double* source, const auto& reply_of) {
      for (std::size_t i = 0; i < width; i += P::width)
        take(i, P::min(reply_of(P::load(source + i)), P::broadcast(ceiling)));
    };
    if (field_.is_variable(link.other)) {
      const PairFunction& pair = field_.pair_functions[link.detail ^ 1U];
      const double* const in = told + link.outbox;
      if (Width == dynamic && std::same_as<S, MinSum> && pair.form == PairFunction::Form::potts)
        return hand_over(in, PottsMessage<MinSum, Width>{field_.energies[pair.first + 1], in, pair.width});
      pair_message<S, Width>(field_, pair, in, spare, scratch_.data());
    } else {
      pull_wide(variable, link, told + field_.nodes[link.other].inbox, spare);
    }
    hand_over(spare, [](auto energies) { return energies; });
  }

  SEPSET_NOINLINE void pull_wide(Index variable, const Link& link, const double* inbox, double* reply) {
    const WideFunction& function = field_.function_of(link.other);
    double* const own = scratch_.data() + function.offsets[link.detail];
    wide_messages<S>(field_, function, inbox, scratch_.data(), scratch_.data() + field_.largest_inbox);
    std::fill(std::copy_n(own, field_.states(variable), reply), reply + field_.width(variable), 0);
  }

 private:
  const Field& field_;
  PlainVector<double> scratch_;
};

}  // namespace sepset::approximate
