#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "sepset/family/chain/links.hpp"
#include "sepset/kernel/dense/transpose.hpp"

namespace sepset::sequence {

/// Sum-product along a chain, with its buffers. A block of steps runs in plain numbers, and again in `Wide` if
/// that lost range. Of a sequence that outgrows the cache, only the prediction at each block's start is kept,
/// and the backward pass filters each block again while it smooths the one after it.
template <std::floating_point T = double>
class ForwardBackward {
  using Wide = detail::Wide<T>;

 public:
  /// Takes the marginals of `count` steps from `first`, as padded rows.
  using Reader = std::function<void(std::size_t first, std::size_t count, const T* rows)>;

  /// What `smooth` does besides.
  struct Extras {
    bool counts_transitions = false;
    /// Room for a column of all steps for each state, or null. Emission weights wait there, so that they are
    /// computed once. A block's part is free again when the reader gets it.
    T* spare = nullptr;
  };

  /// Moves `prediction` past the steps. Returns the log of their total weight, with a transition's scale for
  /// each; after -inf, `prediction` is that at the start of the block that failed.
  T filter(const Links<T>& links, const Steps& steps, std::vector<Wide>& prediction) {
    return filter(links, steps, prediction, 1, nullptr);
  }

  /// The distribution at the last step that `filter` took.
  [[nodiscard]] const T* latest() const noexcept { return blocks_[0].last_filtered(); }

  /// The log of the sum over all paths.
  T log_total(const Links<T>& links, const Steps& steps) { return log_total(links, steps, 1, nullptr); }

  /// The same. Unless it is -inf, `read` gets all marginals, the last block first.
  T smooth(const Links<T>& links, const Steps& steps, const Reader& read, Extras extras) {
    const std::size_t count = (steps.size + block_steps - 1) / block_steps;
    const std::size_t kept = 2 * sizeof(T) * links.width * steps.size <= cache_bytes ? count : 2;
    T* const spare = steps.weights || kept >= count ? nullptr : extras.spare;
    const T total = log_total(links, steps, kept, spare);
    if (total == -HUGE_VAL || steps.size == 0) return total;
    if (extras.counts_transitions) products_.resize(links.weights.size());
    grow(smoothed_, (std::min(block_steps, steps.size) + 1) * links.width);
    for (std::size_t number = count; number-- > 0;) {
      Block& block = blocks_[number % kept];
      const kernel::Smoothing smoothing = begin_smoothing(links, block, number + 1 == count, extras);
      if (number > 0 && number + kept <= count) {
        Block& earlier = blocks_[(number - 1) % kept];
        earlier.open(links, steps, number - 1);
        spare != nullptr ? earlier.take_weights(links, spare, steps.size) : void(weigh(links, steps, earlier));
        filter_block(links, steps, earlier, &starts_[(number - 1) * links.states], 0, smoothing);
      } else {
        T unused = 0;
        advance(links, {}, smoothing, unused);
      }
      if (extras.counts_transitions) add_products(links, smoothing);
      read(block.first, block.count, smoothed_.data());
    }
    return total;
  }

  /// Adds the expected transitions that `smooth` has counted to `sums`, by rows.
  void add_transitions(const Links<T>& links, T* sums) const {
    if (products_.empty()) return;
    for (std::size_t i = 0; i < links.arcs.size(); ++i) {
      const auto& [from, to, weight] = links.arcs[i];
      sums[std::size_t{from} * links.states + to] +=
          (arc_counts_.empty() ? 0 : arc_counts_[i]) +
          (weight * Wide(products_[from * links.width + to])).narrowed();
    }
  }

 private:
  /// The filtered blocks of a sequence are all kept if they take no more.
  static constexpr std::size_t cache_bytes = std::size_t{1} << 20U;

  /// `count` steps from `first`, as filtering leaves them.
  struct Block {
    std::size_t first = 0;
    std::size_t count = 0;
    std::size_t width = 0;
    bool is_wide = false;
    kernel::Rows<T> rows;  // The filtered ones, the predicted ones, and a scratch row for each direction.
    std::vector<Wide> wide_filtered, wide_predicted;

    void open(const Links<T>& links, const Steps& steps, std::size_t number) {
      first = number * block_steps;
      count = std::min(block_steps, steps.size - first);
      width = links.width;
      grow(rows, 2 * (count + 1) * width);
    }
    [[nodiscard]] T* filtered() noexcept { return rows.data(); }
    [[nodiscard]] T* predicted() noexcept { return rows.data() + count * width; }
    [[nodiscard]] T* scratch() noexcept { return rows.data() + 2 * count * width; }
    [[nodiscard]] const T* last_filtered() const noexcept { return rows.data() + (count - 1) * width; }

    void take_weights(const Links<T>& links, const T* columns, std::size_t stride) noexcept {
      if (links.states < width) std::fill_n(filtered(), count * width, 0);
      kernel::transpose(filtered(), width, columns + first, stride, links.states, count);
    }
  };

  template <typename Vector>
  static void grow(Vector& buffer, std::size_t size) {
    if (buffer.size() < size) buffer.resize(size);
  }

  T log_total(const Links<T>& links, const Steps& steps, std::size_t kept, T* spare) {
    prediction_ = links.start;
    return steps.size == 0 ? 0 : filter(links, steps, prediction_, kept, spare) - links.log_scale;
  }

  /// The last `kept` blocks stay. If that is several, so do the predictions at the others' starts.
  T filter(const Links<T>& links, const Steps& steps, std::vector<Wide>& prediction, std::size_t kept,
           T* spare) {
    long double total = 0;
    starts_.clear();
    grow(blocks_, kept);
    for (std::size_t number = 0; number * block_steps < steps.size; ++number) {
      if (kept > 1 && (number + kept) * block_steps < steps.size)
        starts_.insert(starts_.end(), prediction.begin(), prediction.end());
      Block& block = blocks_[number % kept];
      block.open(links, steps, number);
      const T log_scale = weigh(links, steps, block);
      if (spare != nullptr)
        kernel::transpose(spare + block.first, steps.size, block.filtered(), links.width, block.count,
                          links.states);
      const T part = filter_block(links, steps, block, prediction.data(), log_scale, {});
      if (part == -HUGE_VAL) return part;
      total += part;
      for (State state = 0; state < links.states; ++state) {
        prediction[state] = block.is_wide ? block.wide_predicted[(block.count - 1) * links.states + state]
                                          : Wide(block.predicted()[(block.count - 1) * links.width + state]);
      }
    }
    return static_cast<T>(total) + static_cast<T>(steps.size) * links.log_scale;
  }

  /// Writes the block's emission weights, and returns the log of what they were divided by.
  static T weigh(const Links<T>& links, const Steps& steps, Block& block) {
    (steps.weights ? steps.weights : steps.energies)(block.first, block.count, block.filtered());
    if (steps.weights) return 0;
    return kernel::with_steps(
        links.width, [&](auto loops) { return loops.to_weights(links.shape(block.count), block.filtered()); });
  }

  static bool advance(const Links<T>& links, const kernel::Filtering& filtering,
                      const kernel::Smoothing& smoothing, T& log_total) {
    return kernel::with_steps(links.width, [&](auto loops) {
      return loops.advance(links.shape(0), filtering, smoothing, log_total);
    });
  }

  /// From the block's weights, which were divided by exp(log_scale). Returns the log of its total weight.
  static T filter_block(const Links<T>& links, const Steps& steps, Block& block, const Wide* prior, T log_scale,
                        const kernel::Smoothing& meanwhile) {
    T* const row = block.scratch();
    std::fill(row + links.states, row + links.width, 0);
    for (State state = 0; state < links.states; ++state)
      row[state] = kernel::raised(prior[state].narrowed(), !prior[state].is_zero(), kernel::least_transition);
    block.is_wide =
        !advance(links, {block.count, links.weights.data(), row, block.filtered(), block.predicted()},
                 meanwhile, log_scale);
    if (!block.is_wide) return log_scale;
    steps.energies(block.first, block.count, block.filtered());
    return filter_wide(links, block, prior);
  }

  /// As in the plain pass, only the last step is normalised.
  static T filter_wide(const Links<T>& links, Block& block, const Wide* prior) {
    block.wide_filtered.assign(block.count * links.states, Wide{});
    block.wide_predicted.assign(block.count * links.states, Wide{});
    T total = 0;
    for (std::size_t step = 0; step < block.count; ++step) {
      T* const row = block.filtered() + step * links.width;
      Wide* const joint = &block.wide_filtered[step * links.states];
      T least = HUGE_VAL;
      for (State state = 0; state < links.states; ++state)
        least = prior[state].is_zero() ? least : std::min(least, row[state]);
      if (least == HUGE_VAL) return -least;
      total -= least;
      for (State state = 0; state < links.states; ++state) {
        if (!prior[state].is_zero()) joint[state] = prior[state] * links.widened(row[state] - least);
      }
      if (step + 1 == block.count) {
        const Wide sum = std::accumulate(joint, joint + links.states, Wide{});
        total += sum.log();
        std::fill_n(row, links.width, 0);
        for (State state = 0; state < links.states; ++state)
          row[state] = narrowed(joint[state] = joint[state] / sum);
      }
      Wide* const next = &block.wide_predicted[step * links.states];
      for (const auto& [from, to, weight] : links.arcs) next[to] = next[to] + joint[from] * weight;
      prior = next;
    }
    return total;
  }

  /// Many numbers here are far below range, where `ldexp` is slow.
  static T narrowed(Wide value) noexcept {
    constexpr Wide least = Wide::power_of_two(-1000);
    return value < least ? 0 : value.narrowed();
  }

  /// Returns the block's steps that are left to smooth in plain numbers: none if it is wide.
  kernel::Smoothing begin_smoothing(const Links<T>& links, Block& block, bool is_last, Extras extras) {
    // The known marginal is the last step's, or the first of the block after. Its sum must not drift.
    const std::size_t unknown = is_last ? block.count - 1 : block.count;
    const T* const known = is_last ? block.last_filtered() : smoothed_.data();
    const T scale = 1 / std::accumulate(known, known + links.states, T{0});
    for (std::size_t i = 0; i < links.width; ++i) smoothed_[unknown * links.width + i] = known[i] * scale;
    if (!block.is_wide)
      return {unknown,
              links.reversed_weights.data(),
              block.scratch() + links.width,
              block.filtered(),
              block.predicted(),
              smoothed_.data()};
    smooth_wide(links, block, unknown, extras.counts_transitions);
    return {};
  }

  void add_products(const Links<T>& links, const kernel::Smoothing& done) {
    if (done.count == 0) return;
    kernel::with_steps(links.width, [&](auto loops) {
      loops.add_outer_products(links.shape(done.count), done.filtered, done.predicted, done.scratch,
                               products_.data());
    });
  }

  void smooth_wide(const Links<T>& links, Block& block, std::size_t count, bool counts_transitions) {
    if (counts_transitions) arc_counts_.resize(links.arcs.size());
    for (std::size_t step = count; step-- > 0;) {
      T* const marginal = &smoothed_[step * links.width];
      Wide* const ratio = &block.wide_predicted[step * links.states];
      for (State state = 0; state < links.states; ++state) {
        if (!ratio[state].is_zero()) ratio[state] = Wide(marginal[links.width + state]) / ratio[state];
      }
      std::fill_n(marginal, links.width, 0);
      for (std::size_t i = 0; i < links.arcs.size(); ++i) {
        const auto& [from, to, weight] = links.arcs[i];
        if (ratio[to].is_zero()) continue;
        const T both = narrowed(block.wide_filtered[step * links.states + from] * weight * ratio[to]);
        marginal[from] += both;
        if (counts_transitions) arc_counts_[i] += both;
      }
    }
  }

  std::vector<Block> blocks_;  // A ring.
  kernel::Rows<T> smoothed_;
  std::vector<Wide> prediction_, starts_;
  kernel::Rows<T> products_;  // The plain blocks' expected transitions, still without the transitions' weights.
  std::vector<T> arc_counts_;
};

}  // namespace sepset::sequence
