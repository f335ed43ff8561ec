#pragma once

#include <algorithm>
#include <span>

#include "sepset/core/random.hpp"
#include "sepset/infer/approximate/wide_messages.hpp"

namespace sepset::approximate {

enum class Feasibility : std::uint8_t { feasible, impossible, unknown };

/// The states that a field's zeros leave possible: arc consistency, and a backtracking search that maintains
/// it.
template <typename = void>  // A template, so that programs without approximate engines do not compile it.
class Consistency {
 public:
  /// `unary` has the energies of the padded states.
  Consistency(const Field& field, std::span<const double> unary)
      : field_(field),
        unary_(unary),
        live_(unary.size()),
        counts_(field.variable_count),
        is_queued_(field.node_count()),
        conflicts_(field.variable_count),
        scratch_(2 * std::size_t{field.largest_inbox} + field.scratch_size) {
    for (Index variable = 0; variable < field.variable_count; ++variable) {
      for (Index i = field.first_state(variable); i < field.first_state(variable) + field.states(variable); ++i)
        counts_[variable] += live_[i] = unary[i] == forbidden ? 0 : 1;
    }
  }

  [[nodiscard]] bool is_live(std::size_t padded_state) const noexcept { return live_[padded_state] != 0; }

  /// Removes every state that some factor gives no support. Returns false if a variable has none left.
  bool prune() {
    for (Index variable = 0; variable < field_.variable_count; ++variable) enqueue(variable);
    return propagate();
  }

  /// Looks for a possible assignment, keeping as much of `states` as it can; consistency must hold already.
  /// It gives up at a conflict after `budget` revisions, or if it is not patient, without waiting for one.
  SEPSET_NOINLINE Feasibility search(std::span<State> states, RandomStream random, std::size_t budget,
                                     bool is_patient) {
    is_patient_ = is_patient;
    PlainVector<Index> order;
    for (Index variable = 0; variable < field_.variable_count; ++variable) {
      const std::span<const Link> links = field_.links_of(variable);
      if (std::any_of(links.begin(), links.end(), [&](const Link& link) { return field_.is_hard(link); }))
        order.push_back(variable);
      states[variable] = choose(variable, states[variable], random);
    }
    for (std::size_t failures = 50; revisions_ < budget; failures += failures / 4) {
      const Feasibility outcome = descend(order, states, random, failures, budget);
      if (outcome != Feasibility::unknown) return outcome;
      std::sort(order.begin(), order.end(), [&](Index a, Index b) {
        return conflicts_[a] != conflicts_[b] ? conflicts_[a] > conflicts_[b] : a < b;
      });
      revisions_ += order.size();
    }
    return Feasibility::unknown;
  }

 private:
  struct Removal {
    Index variable;
    State state;
  };
  struct Decision {
    std::size_t trail_size;
    std::size_t position;
    Index variable;
  };

  [[nodiscard]] bool is_live(Index variable, State state) const noexcept {
    return is_live(std::size_t{field_.first_state(variable)} + state);
  }

  /// The wanted state if it is live. Else the better of two live ones drawn at random.
  State choose(Index variable, State wanted, RandomStream& random) const noexcept {
    if (is_live(variable, wanted)) return wanted;
    const auto draw = [&] {
      State state = 0;
      for (Index skipped = random.below(counts_[variable]); !is_live(variable, state) || skipped-- > 0;)
        ++state;
      return state;
    };
    const State first = draw();
    const State second = draw();
    const double* const energies = &unary_[field_.first_state(variable)];
    return energies[second] < energies[first] ? second : first;
  }

  /// One run of the search. After a conflict it stays with that variable until it has a state.
  Feasibility descend(std::span<const Index> order, std::span<State> states, RandomStream& random,
                      std::size_t failures, std::size_t budget) {
    PlainVector<Decision> decisions;
    Index culprit = no_index;
    std::size_t leap = 1;
    for (std::size_t position = 0; position < order.size();) {
      if (leap > 1 && culprit == no_index) {
        const std::size_t end = std::min(position + leap, order.size());
        const bool holds = decide_together(order.first(end), position, states, random, decisions);
        position = holds ? end : position;
        leap = holds ? 2 * leap : leap / 2;
        continue;
      }
      // A long chain would be revised whole for each of its variables.
      leap = field_.has_long_chains ? 2 : 1;
      const Index variable = culprit != no_index ? std::exchange(culprit, no_index) : order[position++];
      states[variable] = choose(variable, states[variable], random);
      if (counts_[variable] == 1) continue;
      if (!is_patient_ && revisions_ >= budget) return Feasibility::unknown;
      decisions.push_back({trail_.size(), position, variable});
      keep_only(variable, states[variable]);
      while (!propagate()) {
        if (decisions.empty()) return Feasibility::impossible;
        ++conflicts_[variable];
        if (failures-- == 0 || revisions_ >= budget) {
          undo(decisions[0].trail_size);
          return Feasibility::unknown;
        }
        const Decision failed = decisions.back();
        decisions.pop_back();
        undo(failed.trail_size);
        remove(failed.variable, states[failed.variable]);
        position = std::max<std::size_t>(failed.position, 1) - 1;
        culprit = variable;
      }
    }
    for (const Index variable : order) states[variable] = choose(variable, states[variable], random);
    return Feasibility::feasible;
  }

  /// Decides the variables from `position` on with one propagation, or none of them.
  bool decide_together(std::span<const Index> order, std::size_t position, std::span<State> states,
                       RandomStream& random, PlainVector<Decision>& decisions) {
    const std::size_t trail_size = trail_.size();
    const std::size_t decided = decisions.size();
    while (position < order.size()) {
      const Index variable = order[position++];
      if (counts_[variable] == 1) continue;
      decisions.push_back({trail_.size(), position, variable});
      keep_only(variable, states[variable] = choose(variable, states[variable], random));
    }
    if (propagate()) return true;
    undo(trail_size);
    decisions.resize(decided);
    return false;
  }

  void keep_only(Index variable, State state) {
    for (State other = 0; other < field_.states(variable); ++other) {
      if (other != state && is_live(variable, other)) remove(variable, other);
    }
  }

  void enqueue(Index node) {
    if (std::exchange(is_queued_[node], std::uint8_t{1}) == 0) queue_.push_back(node);
  }

  void remove(Index variable, State state) {
    live_[field_.first_state(variable) + state] = 0;
    trail_.push_back({variable, state});
    if (--counts_[variable] == 0) wiped_ = variable;
    enqueue(variable);
  }

  void undo(std::size_t trail_size) noexcept {
    for (; trail_.size() > trail_size; trail_.pop_back()) {
      live_[field_.first_state(trail_.back().variable) + trail_.back().state] = 1;
      ++counts_[trail_.back().variable];
    }
  }

  SEPSET_NOINLINE bool propagate() {
    wiped_ = no_index;
    // NOLINTNEXTLINE(modernize-loop-convert): the queue grows.
    for (std::size_t next = 0; next < queue_.size(); ++next) {
      const Index node = queue_[next];
      is_queued_[node] = 0;
      if (wiped_ != no_index) continue;
      if (!field_.is_variable(node)) {
        revise_wide(node);
        continue;
      }
      for (const Link& link : field_.links_of(node)) {
        if (field_.is_hard(link))
          field_.is_variable(link.other) ? revise_pair(node, link) : enqueue(link.other);
      }
    }
    queue_.clear();
    if (wiped_ != no_index) ++conflicts_[wiped_];
    return wiped_ == no_index;
  }

  void revise_pair(Index variable, const Link& link) {
    ++revisions_;
    for (State theirs = 0; theirs < field_.states(link.other); ++theirs) {
      if (!is_live(link.other, theirs)) continue;
      const double* const row = field_.row(link.detail ^ 1U, theirs);
      State own = 0;
      while (own < field_.states(variable) && (!is_live(variable, own) || row[own] == forbidden)) ++own;
      if (own == field_.states(variable)) remove(link.other, theirs);
    }
  }

  void revise_wide(Index factor) {
    revisions_ += 1 + field_.links_of(factor).size() / 16;
    const WideFunction& function = field_.function_of(factor);
    const std::span<const Link> scope = field_.links_of(factor);
    if (!function.has_messages()) return check_forward(function, scope);
    double* const in = scratch_.data();
    double* const out = in + field_.largest_inbox;
    for (std::size_t axis = 0; axis < scope.size(); ++axis) {
      for (State state = 0; state < function.extents[axis]; ++state)
        in[function.offsets[axis] + state] = is_live(scope[axis].other, state) ? 0 : forbidden;
    }
    wide_messages<MinSum>(field_, function, in, out, out + field_.largest_inbox);
    for (std::size_t axis = 0; axis < scope.size(); ++axis) {
      for (State state = 0; state < function.extents[axis]; ++state) {
        if (out[function.offsets[axis] + state] == forbidden && is_live(scope[axis].other, state))
          remove(scope[axis].other, state);
      }
    }
  }

  /// A factor that can only be evaluated waits until at most one of its variables is open.
  void check_forward(const WideFunction& function, std::span<const Link> scope) {
    std::size_t open = 0;
    states_.clear();
    for (std::size_t axis = 0; axis < scope.size(); ++axis) {
      if (counts_[scope[axis].other] > 1) {
        if (open != axis && counts_[scope[open].other] > 1) return;
        open = axis;
      }
      states_.push_back(0);
      while (!is_live(scope[axis].other, states_.back())) ++states_.back();
    }
    for (State& state = states_[open]; state < function.extents[open]; ++state) {
      if (is_live(scope[open].other, state) &&
          function.erased.energy(function.erased.factor.get(), states_) == forbidden)
        remove(scope[open].other, state);
    }
  }

  const Field& field_;
  std::span<const double> unary_;
  PlainVector<std::uint8_t> live_;
  PlainVector<Index> counts_;
  PlainVector<std::uint8_t> is_queued_;
  PlainVector<Index> conflicts_;
  PlainVector<double> scratch_;
  PlainVector<State> states_;
  PlainVector<Index> queue_;
  PlainVector<Removal> trail_;
  Index wiped_ = no_index;
  std::size_t revisions_ = 0;
  bool is_patient_ = true;
};

}  // namespace sepset::approximate
