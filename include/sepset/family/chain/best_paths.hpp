#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <vector>

#include "sepset/core/buffer.hpp"
#include "sepset/family/chain/links.hpp"

namespace sepset {

/// A state for each step of a chain.
struct StatePath {
  /// From the first step on.
  std::vector<State> states;
  /// The log of the product of the potentials: for a hidden Markov model, log P(states, observations).
  double log_value = 0;
};

namespace sequence {

/// Viterbi's least energies for every step and state. The best path is a traceback, and each further one
/// departs from an earlier path at one step and is a traceback from there.
template <std::floating_point T = double>
class BestPaths {
 public:
  /// Throws `ImpossibleEvidence` if no path has positive weight.
  BestPaths(const Links<T>& links, const Steps& steps, std::size_t wanted)
      : links_(links), size_(steps.size), wanted_(wanted), free_(links.width), best_(size_) {
    least_.make_room((is_compact() ? std::min(block_steps, size_) : size_) * links.width);
    kernel::Rows<T> prior = links.start_energies;
    kernel::Rows<T> before;
    for (std::size_t first = 0; first < size_; first += block_steps) {
      const std::size_t count = std::min(block_steps, size_ - first);
      T* const rows = least_.data() + place(first);
      take_out(prior.data(), *std::min_element(prior.begin(), prior.end()));
      before = prior;
      steps.energies(first, count, rows);
      minimise(count, prior.data(), rows);
      if (const T least = *std::min_element(prior.begin(), prior.end()); least < HUGE_VAL) {
        if (std::abs(least) > 0x1p24) {
          steps.energies(first, count, rows);
          minimise_singly(count, (prior = before).data(), rows);
        }
        kernel::with_steps(links.width, [&](auto loops) {
          if constexpr (requires { loops.choose(count, rows, rows, best_.data()); }) {
            if (is_compact()) loops.choose(count, links.energies.data(), rows, &best_[first]);
          }
        });
        continue;
      }
      const std::size_t end = first + count;
      while (*std::min_element(row(first), row(first) + links.states) < HUGE_VAL && first + 1 < end) ++first;
      detail::fail<ImpossibleEvidence>({"the sequence has probability zero from step ", first, " on"});
    }
  }

  /// So many as were wanted, or all that are possible, in order. Each costs steps x states.
  [[nodiscard]] std::vector<StatePath> paths() && {
    std::vector<StatePath> paths;
    if (wanted_ == 0) return paths;
    StatePath& best = paths.emplace_back(StatePath{std::move(best_)});
    if (size_ == 0) return paths;
    const T* const last = row(size_ - 1);
    State state = best.states.back() = static_cast<State>(std::min_element(last, last + links_.states) - last);
    best.log_value = static_cast<T>(-offset_ - last[state]);
    if (is_compact()) {
      for (std::size_t step = size_ - 1; step-- > 0;)
        state = best.states[step] = best.states[step] >> 2 * state & 3U;
      return paths;
    }
    trace(best.states, size_ - 1);
    std::multimap<T, Departure> waiting;  // By the loss against the best path, whose own value may be huge.
    T loss = 0;
    for (std::size_t end = size_; paths.size() < wanted_;) {
      add_departures(paths, loss, end, wanted_ - paths.size(), waiting);
      if (waiting.empty()) break;
      loss = waiting.begin()->first;
      const Departure departure = waiting.begin()->second;
      waiting.erase(waiting.begin());
      StatePath path{paths[departure.path].states, paths[0].log_value - loss};
      path.states[end = departure.step] = departure.state;
      trace(path.states, end);
      paths.push_back(std::move(path));
    }
    return paths;
  }

 private:
  struct Departure {
    std::size_t path;
    std::size_t step;
    State state;
  };

  /// With so few states, keeping the energies would take longer than finding them. One path needs only the
  /// choices, which fit in its own storage.
  [[nodiscard]] bool is_compact() const noexcept { return wanted_ == 1 && links_.width == 4; }

  [[nodiscard]] std::size_t place(std::size_t step) const noexcept {
    return (is_compact() ? step % block_steps : step) * links_.width;
  }
  [[nodiscard]] const T* row(std::size_t step) const noexcept { return least_.data() + place(step); }

  /// Sums near zero keep the digits that tell paths apart.
  void take_out(T* energies, T shift) noexcept {
    for (State state = 0; state < links_.states; ++state) energies[state] -= shift;
    offset_ += shift;
  }
  void minimise(std::size_t count, T* prior, T* rows) const {
    kernel::with_steps(links_.width, [&](auto loops) {
      loops.minimise(links_.shape(count), links_.energies.data(), prior, rows);
    });
  }
  /// For a block with an outlier, whose energy would swamp those of the steps after it.
  void minimise_singly(std::size_t count, T* prior, T* rows) {
    for (; count > 0; --count, rows += links_.width) {
      State best = 0;
      for (State state = 1; state < links_.states; ++state)
        best = prior[state] + rows[state] < prior[best] + rows[best] ? state : best;
      take_out(prior, prior[best]);
      take_out(rows, rows[best]);
      minimise(1, prior, rows);
    }
  }

  /// The energies of going from each state at this step to the path's next.
  [[nodiscard]] const T* onward(const std::vector<State>& states, std::size_t step) const noexcept {
    return step + 1 == size_ ? free_.data() : &links_.reversed_energies[states[step + 1] * links_.width];
  }

  /// Chooses the states before `end`.
  void trace(std::vector<State>& states, std::size_t end) const {
    kernel::with_steps(links_.width, [&](auto loops) {
      loops.trace(links_.shape(end), links_.reversed_energies.data(), row(0), states.data());
    });
  }

  /// Those of the latest path before `end`. Only the `room` best can still be needed.
  void add_departures(const std::vector<StatePath>& paths, T loss, std::size_t end, std::size_t room,
                      std::multimap<T, Departure>& waiting) const {
    const StatePath& path = paths.back();
    for (std::size_t step = 0; step < end; ++step) {
      const T* const next = onward(path.states, step);
      const State own = path.states[step];
      for (State state = 0; state < links_.states; ++state) {
        const T energy = ((row(step)[state] + next[state]) - (row(step)[own] + next[own])) + loss;
        if (state == own || energy >= (waiting.size() < room ? HUGE_VAL : waiting.rbegin()->first)) continue;
        waiting.emplace(energy, Departure{paths.size() - 1, step, state});
        if (waiting.size() > room) waiting.erase(std::prev(waiting.end()));
      }
    }
  }

  const Links<T>& links_;
  std::size_t size_;
  std::size_t wanted_;
  std::vector<T> free_;
  std::vector<State> best_;
  detail::Buffer<T> least_;
  long double offset_ = 0;
};

}  // namespace sequence
}  // namespace sepset
