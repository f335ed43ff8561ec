#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "sepset/infer/approximate/submodel.hpp"

namespace sepset::approximate {

/// The variables that a user wants updated together, by index. Throws `InvalidArgument` for a foreign one.
inline IndexLists index_blocks(const std::vector<Scope>& blocks, const Registry& variables) {
  IndexLists lists;
  for (const Scope& block : blocks) lists.append(block.indices_in(variables));
  return lists;
}

/// Chooses blocks of free variables. Zeros can leave single changes no way between possible assignments, so
/// each factor with zeros is put in a block, which grows along such factors while exact inference on it is
/// cheap.
template <Factor Wide = Chain>
class Blocking {
 public:
  Blocking(const Problem& problem, bool may_overlap)
      : problem_(problem),
        field_(problem.field),
        may_overlap_(may_overlap),
        latest_block_(field_.variable_count, no_index),
        memberships_(field_.variable_count),
        visits_(field_.node_count(), no_index) {}

  IndexLists blocks;

  [[nodiscard]] bool is_blocked(Index variable) const noexcept { return latest_block_[variable] != no_index; }

  /// A user's block. Throws `InvalidArgument` if exact inference cannot take one of its factors.
  void add_given(std::span<const Index> variables) {
    PlainVector<Index> kept;
    for (const Index variable : variables) {
      if (problem_.is_free(variable)) kept.push_back(variable);
      if (problem_.is_free(variable) && only_evaluates(variable)) {
        detail::fail<InvalidArgument>(
            {"variable '", problem_.evidence.variables()[variable].name(),
             "' cannot be in a block, because one of its factors is too wide for a table"});
      }
    }
    add(kept);
  }

  SEPSET_NOINLINE void cover_zeros() {
    PlainVector<std::uint8_t> is_covered(field_.links.size());
    for (Index variable = 0; field_.has_zeros && variable < field_.variable_count; ++variable) {
      for (const Link& link : field_.links_of(variable)) {
        if (is_covered[index_of(link)] != 0 || !field_.is_hard(link) || !can_join(variable)) continue;
        const Index block = blocks.size();
        add(grow(variable, link));
        if (!field_.is_variable(link.other)) cover_wide(link.other, is_covered);
        if (blocks.size() > block) note_covered(block, is_covered);
      }
    }
  }

  /// Joins small blocks that share no factor, which costs no width and saves an engine for each.
  SEPSET_NOINLINE void merge_small_blocks() {
    IndexLists merged;
    PlainVector<Index> waiting;
    for (Index block = 0; block < blocks.size(); ++block)
      blocks[block].size() < small_block ? waiting.push_back(block) : merged.append(blocks[block]);
    PlainVector<Index> near_group(field_.variable_count, no_index);
    while (!waiting.empty()) {
      const Index group = merged.size();
      std::size_t left = 0;
      for (const Index block : waiting) {
        if (std::any_of(blocks[block].begin(), blocks[block].end(),
                        [&](Index variable) { return near_group[variable] == group; })) {
          waiting[left++] = block;
          continue;
        }
        for (const Index variable : blocks[block]) {
          merged.push(variable);
          near_group[variable] = group;
          field_.for_each_neighbour(variable, [&](Index other) { near_group[other] = group; });
        }
      }
      merged.close();
      waiting.resize(left);
    }
    blocks = std::move(merged);
  }

 private:
  static constexpr std::size_t small_block = 32;

  [[nodiscard]] std::size_t index_of(const Link& link) const noexcept {
    return static_cast<std::size_t>(&link - field_.links.data());
  }

  void add(std::span<const Index> variables) {
    if (variables.size() < 2) return;
    for (const Index variable : variables) {
      latest_block_[variable] = blocks.size();
      ++memberships_[variable];
    }
    blocks.append(variables);
  }

  [[nodiscard]] bool only_evaluates(Index variable) const noexcept {
    return std::ranges::any_of(field_.links_of(variable), [&](const Link& link) {
      return !field_.is_variable(link.other) && !field_.function_of(link.other).has_messages();
    });
  }

  /// A block copies all factors of its variables, so one with many may join few.
  [[nodiscard]] bool can_join(Index variable) const noexcept {
    const std::size_t most =
        may_overlap_ ? std::max<std::size_t>(2, 32 / (field_.links_of(variable).size() + 1)) : 1;
    return problem_.is_free(variable) && memberships_[variable] < most && !only_evaluates(variable);
  }

  /// The exact engine spends about as long on a variable as on a few hundred entries.
  [[nodiscard]] bool is_cheap(std::span<const Index> block) const {
    const double budget = 16384 + 256 * static_cast<double>(block.size());
    double joint = 1;
    for (const Index variable : block) joint = std::min(joint * field_.states(variable), 1e300);
    return joint <= 256 || ConditionedBlock<Wide>{problem_, block, default_memory_limit}.entries() <= budget;
  }

  void visit(Index node) {
    if (std::exchange(visits_[node], search_) == search_) return;
    if (!field_.is_variable(node)) {
      for (const Link& member : field_.links_of(node)) visit(member.other);
    } else if (can_join(node)) {
      reached_.push_back(node);
    }
  }

  /// Breadth first from one factor, doubling while that is cheap and mostly reaches new variables.
  std::span<const Index> grow(Index variable, const Link& link) {
    ++search_;
    reached_.clear();
    visit(variable);
    visit(link.other);
    std::size_t size = 0;
    std::size_t expanded = 0;
    for (std::size_t wanted = reached_.size(); true; wanted = 2 * size) {
      for (; expanded < reached_.size() && reached_.size() < wanted; ++expanded) {
        for (const Link& onward : field_.links_of(reached_[expanded])) {
          if (field_.is_hard(onward)) visit(onward.other);
        }
      }
      const std::span<const Index> larger =
          std::span<const Index>{reached_}.first(std::min(wanted, reached_.size()));
      const auto fresh = static_cast<std::size_t>(
          std::count_if(larger.begin(), larger.end(), [&](Index member) { return !is_blocked(member); }));
      if (larger.size() == size || (size >= small_block && 4 * fresh < size) || !is_cheap(larger))
        return larger.first(size);
      size = larger.size();
    }
  }

  void cover_wide(Index factor, std::span<std::uint8_t> is_covered) const noexcept {
    for (const Link& member : field_.links_of(factor)) is_covered[field_.twin(member)] = 1;
  }

  void note_covered(Index block, std::span<std::uint8_t> is_covered) {
    const auto is_inside = [&](const Link& link) {
      return latest_block_[link.other] == block || !problem_.is_free(link.other);
    };
    ++search_;
    for (const Index variable : blocks[block]) {
      for (const Link& link : field_.links_of(variable)) {
        if (field_.is_variable(link.other)) {
          if (is_inside(link)) is_covered[index_of(link)] = 1;
        } else if (std::exchange(visits_[link.other], search_) != search_ &&
                   std::all_of(field_.links_of(link.other).begin(), field_.links_of(link.other).end(),
                               is_inside)) {
          cover_wide(link.other, is_covered);
        }
      }
    }
  }

  const Problem& problem_;
  const Field& field_;
  bool may_overlap_;
  PlainVector<Index> latest_block_;
  PlainVector<Index> memberships_;
  PlainVector<Index> visits_;  // The search that last saw each node.
  PlainVector<Index> reached_;
  Index search_ = 0;
};

}  // namespace sepset::approximate
