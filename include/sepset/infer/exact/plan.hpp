#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "sepset/infer/exact/program.hpp"
#include "sepset/infer/query.hpp"
#include "sepset/plan/bucket_tree.hpp"
#include "sepset/plan/reduction.hpp"

// What the planner is asked, and what it answers.
namespace sepset::exact {

class Planner;

/// A query as the planner sees it. Variables are the model's indices.
struct Question {
  Task task = Task::marginals;
  std::span<const Index> targets{};  ///< All, if empty.
  std::span<const Index> joint{};    ///< If not empty, it replaces the marginals.
  bool may_condition = true;         ///< Whether the caller can put the results of several passes together.
  /// Orders a marginal MAP. It comes with the question so that other programs need not compile it.
  plan::BucketTree (*order_deferring)(const Planner&, const plan::Reduction&, const VertexFlags&) = nullptr;
  /// Its entries take so many times the scalar's bytes, because a wider type is known to be needed.
  std::size_t widening = 1;
};

/// A program and the size of the tree it came from.
struct Plan {
  Program program;
  PlainVector<Index> largest_clique;
  Index width = 0;
  double largest_entries = 0;
  double total_entries = 0;
  double arena_entries = 0;
  bool is_hopeless = false;  ///< Then there is no program.
  PlainVector<Index>
      cutset;  ///< The program takes these as observed, and is to run for each of their configurations.
  double passes = 1;
};

/// A workspace's latest plans, by the question and the variables' roles.
class PlanCache {
 public:
  struct Entry {
    Task task = Task::marginals;
    bool may_condition = true;
    std::size_t widening = 1;
    PlainVector<std::uint8_t> roles;
    PlainVector<Index> joint;
    const Plan* plan = nullptr;  // `own`, the general one, or none yet.
    Plan own;
    std::size_t last_use = 0;
  };

  SEPSET_NOINLINE PlanCache() = default;
  PlanCache(const PlanCache&) = delete;  // Entries point into themselves.
  PlanCache& operator=(const PlanCache&) = delete;
  SEPSET_NOINLINE ~PlanCache() = default;

  /// Those of the question at hand.
  PlainVector<std::uint8_t> roles;

  /// The entry for the question and `roles`. A new one takes the place of the oldest, and has no plan.
  Entry& entry_for(const Question& question) {
    Entry* oldest = entries_.data();
    for (Entry& entry : entries_) {
      if (entry.plan != nullptr && entry.task == question.task &&
          entry.may_condition == question.may_condition && entry.widening == question.widening &&
          entry.roles == roles &&
          std::equal(entry.joint.begin(), entry.joint.end(), question.joint.begin(), question.joint.end())) {
        entry.last_use = ++clock_;
        return entry;
      }
      if (entry.last_use < oldest->last_use) oldest = &entry;
    }
    oldest->plan = nullptr;
    oldest->task = question.task;
    oldest->may_condition = question.may_condition;
    oldest->widening = question.widening;
    oldest->roles = roles;
    oldest->joint.assign(question.joint);
    oldest->last_use = ++clock_;
    return *oldest;
  }

 private:
  std::array<Entry, 4> entries_;
  std::size_t clock_ = 0;
};

}  // namespace sepset::exact
