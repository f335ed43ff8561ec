#pragma once

#include <algorithm>
#include <cmath>

#include "sepset/infer/approximate/pair_message.hpp"
#include "sepset/infer/approximate/problem.hpp"

namespace sepset::approximate {

/// One thread's updates of belief propagation. A node reads its inbox, and writes to its neighbours'.
///
/// In `SumProduct`, messages add to one and those to variables are at least `least_weight`, so that no sum is
/// zero; true zeros come from the unary weights, which arc consistency has settled. Over energies, the least of
/// a message is zero.
template <typename S, std::size_t Width>
class Messenger {
  using P = kernel::StatePack<S, Width>;
  using Packet = typename P::Type;
  static constexpr bool in_energies = EnergySemiring<S>;

 public:
  /// Hard constraints on a cycle can double an energy in each sweep.
  static constexpr double highest_energy = 1e100;

  /// Watches an update: `sent(link, change)`, and for the Bethe sum the scales that were divided out.
  struct Unwatched {
    static constexpr bool wants_changes = false;
    void sent(const Link& /*link*/, double /*change*/) const noexcept {}
    void scaled(const Link& /*link*/, double /*scale*/) const noexcept {}
  };

  /// `unary` is in the semiring's numbers.
  Messenger(const Problem& problem, const double* unary, double* messages)
      : problem_(problem),
        field_(problem.field),
        unary_(unary),
        messages_(messages),
        scratch_(field_.largest_inbox + 3 * std::size_t{field_.largest_width} + field_.scratch_size) {}

  double damping = 0;
  /// Whether changes are measured relatively, so that those of tiny entries show.
  bool measures_logs = false;

  /// Updates the nodes in turn, reading their inboxes from `source`. Returns the largest change of a message.
  template <typename Watch = Unwatched>
  SEPSET_NOINLINE double update(const Index* nodes, std::size_t count, std::ptrdiff_t step,
                                const double* source, Watch&& watch = {}) {
    Packet change = P::broadcast(0);
    for (std::size_t i = 0; i < count; ++i, nodes += step)
      field_.is_variable(*nodes) ? update_variable(*nodes, source, change, watch)
                                 : update_factor(*nodes, source, change, watch);
    return P::max_lane(change);
  }

  /// The product of a variable's unary and its inbox, times exp(`shift()`) in `SumProduct`. Valid until the
  /// next call, like `cavity`, which leaves out one link.
  SEPSET_NOINLINE const double* belief(Index variable) noexcept {
    const Field::Node& node = field_.nodes[variable];
    gather(variable, messages_ + node.inbox, field_.links_of(variable).size(),
           P::padded(field_.padded(node.states)));
    return product();
  }
  [[nodiscard]] const double* cavity(std::size_t slot, std::size_t width) const noexcept {
    return cavities() + slot * width;
  }
  [[nodiscard]] double shift() const noexcept { return shift_; }
  [[nodiscard]] const double* product() const noexcept { return scratch_.data(); }

  /// A wide factor's messages, unscaled, laid out like its inbox.
  const double* factor_messages(Index factor, const double* source) {
    const WideFunction& function = field_.function_of(factor);
    double* const out = cavities();
    if (Width == dynamic || !function.is_binary)
      std::fill_n(out, function.offsets[function.extents.size()], S::template zero<double>());
    wide_messages<S>(field_, function, source + field_.nodes[factor].inbox, out, out + field_.largest_inbox);
    return out;
  }

 private:
  /// Past this an energy's change no longer shows in a probability.
  static constexpr double visible_energy = 50;

  [[nodiscard]] double* product() noexcept { return scratch_.data(); }
  [[nodiscard]] double* raw() noexcept { return scratch_.data() + field_.largest_width; }
  [[nodiscard]] double* cavities() noexcept { return scratch_.data() + 2 * std::size_t{field_.largest_width}; }
  [[nodiscard]] const double* cavities() const noexcept {
    return scratch_.data() + 2 * std::size_t{field_.largest_width};
  }

  SEPSET_INLINE void gather(Index variable, const double* inbox, std::size_t degree,
                            std::size_t width) noexcept {
    const double* const unary = unary_ + field_.first_state(variable);
    double* const cavity = cavities();
    double* const all = product();
    Packet total = P::zero();
    for (std::size_t i = 0; i < width; i += P::width) {
      Packet earlier = P::load(unary + i);
      for (std::size_t at = i; at < degree * width; at += width) {
        P::store(cavity + at, earlier);
        earlier = P::multiply(earlier, P::load(inbox + at));
      }
      P::store(all + i, earlier);
      total = P::add(total, earlier);
      Packet later = P::one();
      for (std::size_t at = degree * width + i; at >= 2 * width + i;) {
        at -= width;
        later = P::multiply(later, P::load(inbox + at));
        P::store(cavity + at - width, P::multiply(later, P::load(cavity + at - width)));
      }
    }
    shift_ = 0;
    if constexpr (!in_energies) {
      if (P::add_lanes(total) < 1e-100) [[unlikely]]
        gather_in_logs(variable, inbox, degree, width);
    }
  }

  /// For many messages, or ones that contradict each other.
  SEPSET_NOINLINE void gather_in_logs(Index variable, const double* inbox, std::size_t degree,
                                      std::size_t width) noexcept {
    for (std::size_t state = 0; state < width; ++state) {
      double energy = problem_.unary_of(variable)[state];
      double weight = 1;
      for (std::size_t at = state; at < degree * width; at += width) {
        weight *= inbox[at];
        if (weight < 1e-200) energy -= std::log(std::exchange(weight, 1.0));
      }
      product()[state] = energy - std::log(weight);
    }
    shift_ = P::to_weights(product(), product(), width);
    for (std::size_t at = 0; at < degree * width; at += width)
      P::map(
          cavities() + at, width, [](Packet all, Packet own) { return Eigen::internal::pdiv(all, own); },
          product(), inbox + at);
  }

  template <typename Watch>
  SEPSET_INLINE void update_variable(Index variable, const double* source, Packet& change, Watch& watch) {
    const std::span<const Link> links = field_.links_of(variable);
    const std::size_t width = P::padded(field_.width(variable));
    gather(variable, source + field_.nodes[variable].inbox, links.size(), width);
    const double* cavity = cavities();
    double* const spare = cavities() + field_.largest_inbox;
    double local[Width == dynamic ? 1 : Width];
    double* const message = Width == dynamic ? raw() : local;
    for (const Link& link : links) {
      if (field_.is_variable(link.other)) {
        const PairFunction& pair = field_.pair_functions[link.detail];
        if (Width == dynamic && !std::same_as<S, SoftMinSum> && pair.form == PairFunction::Form::potts) {
          const PottsMessage<S, Width> potts{field_.numbers<S>()[pair.first + 1], cavity, pair.width};
          send(link, cavity, potts, width, potts.total, least_weight, change, watch);
        } else {
          pair_message<S, Width>(field_, pair, cavity, message, spare);
          send(link, message, pair.width, least_weight, 0, change, watch);
        }
      } else {
        send(link, cavity, width, 0, 0, change, watch);
      }
      cavity += width;
    }
  }

  template <typename Watch>
  SEPSET_INLINE void update_factor(Index factor, const double* source, Packet& change, Watch& watch) {
    const double* message = factor_messages(factor, source);
    for (const Link& link : field_.links_of(factor)) {
      const std::size_t width = P::padded(field_.width(link.other));
      // A sum so small may have lost terms. The message then flattens to the floor, where that is noticed.
      send(link, message, width, least_weight, least_weight, change, watch);
      message += width;
    }
  }

  template <typename Watch>
  SEPSET_INLINE void send(const Link& link, const double* message, std::size_t width, double floor,
                          double guard, Packet& change, Watch& watch) {
    send(
        link, message, [](Packet entries) { return entries; }, width,
        std::max(P::total(message, width), in_energies ? -forbidden : guard), floor, change, watch);
  }

  /// Scales `entries_of(source)`, whose total is `scale`, and puts it in the link's outbox.
  template <typename EntriesOf, typename Watch>
  SEPSET_INLINE void send(const Link& link, const double* source, const EntriesOf& entries_of,
                          std::size_t width, double scale, double floor, Packet& change, Watch& watch) {
    if constexpr (in_energies) scale = std::min(scale, highest_energy);
    const Packet factor = P::broadcast(in_energies ? -scale : 1 / scale);
    double* const outbox = messages_ + link.outbox;
    const double kept = damping;  // A pack's store may alias any member.
    const bool is_relative = measures_logs;
    Packet own_change = P::broadcast(0);
    for (std::size_t i = 0; i < P::padded(width); i += P::width) {
      const Packet old = P::load(outbox + i);
      Packet value = P::multiply(entries_of(P::load(source + i)), factor);
      value = in_energies ? P::min(value, P::broadcast(highest_energy)) : P::max(value, P::broadcast(floor));
      const Packet visible = P::broadcast(is_relative ? highest_energy : visible_energy);
      Packet moved =
          in_energies ? P::distance(P::min(value, visible), P::min(old, visible)) : P::distance(value, old);
      if (!in_energies && is_relative)
        moved = Eigen::internal::pdiv(moved, P::max(P::max(value, old), P::broadcast(least_weight)));
      own_change = P::max(own_change, moved);
      if (kept > 0) value = P::plus(P::times(P::broadcast(kept), old), P::times(P::broadcast(1 - kept), value));
      P::store(outbox + i, value);
    }
    change = P::max(change, own_change);
    watch.scaled(link, scale);
    if constexpr (std::remove_cvref_t<Watch>::wants_changes) watch.sent(link, P::max_lane(own_change));
  }

  const Problem& problem_;
  const Field& field_;
  const double* unary_;
  double* messages_;
  PlainVector<double> scratch_;
  double shift_ = 0;
};

}  // namespace sepset::approximate
