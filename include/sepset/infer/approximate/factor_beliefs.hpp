#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include "sepset/factor/table.hpp"
#include "sepset/infer/approximate/problem.hpp"

namespace sepset::approximate {

/// The messages that belief propagation ended with, from which a factor's marginal follows.
struct FinalMessages {
  std::shared_ptr<const Field> field;
  PlainVector<double> messages;
  bool in_energies = false;
  PlainVector<double> beliefs;

  /// The marginal over `scope`, last variable fastest, which must be that of some factor in any order.
  /// It is empty if there is no such factor.
  [[nodiscard]] SEPSET_NOINLINE std::vector<double> log_marginal(std::span<const Index> scope) const {
    PlainVector<Index> extents;
    for (const Index variable : scope) extents.push_back(field->states(variable));
    // A hub has too many links to search for each of its factors.
    const Index start =
        *std::ranges::min_element(scope, {}, [&](Index variable) { return field->links_of(variable).size(); });
    for (const Link& end : field->links_of(start)) {
      const bool is_reversed = start != scope[0] && field->is_variable(end.other);
      if (is_reversed && end.other != scope[0]) continue;
      const Link& link = is_reversed ? field->links[field->twin(end)] : end;
      const PlainVector<Index> inboxes = inboxes_from(link, scope);
      if (inboxes.size() != scope.size()) continue;
      if (entry_count(extents) > max_table_entries)
        detail::fail<InvalidArgument>(
            {"a factor over ", scope.size(), " variables has too many entries to list"});
      std::vector<double> logs;
      PlainVector<State> states(scope.size());
      PlainVector<State> own(scope.size());
      do {
        double log = -energy(link, scope, states, own);
        for (std::size_t axis = 0; axis < scope.size(); ++axis) {
          const double message = messages[inboxes[axis] + states[axis]];
          log += std::log(beliefs[field->first_state(scope[axis]) + states[axis]]) +
                 (in_energies ? message : -std::log(message));
        }
        logs.push_back(log);
      } while (next_entry(states, extents));
      return logs;
    }
    return {};
  }

 private:
  /// Where the link's factor has left its message to each variable of the scope, if it holds exactly those.
  [[nodiscard]] PlainVector<Index> inboxes_from(const Link& link, std::span<const Index> scope) const {
    PlainVector<Index> inboxes;
    if (field->is_variable(link.other)) {
      if (scope.size() != 2 || link.other != scope[1]) return inboxes;
      inboxes.push_back(field->links[field->twin(link)].outbox);
      inboxes.push_back(link.outbox);
    } else if (field->links_of(link.other).size() == scope.size()) {
      for (const Index variable : scope) {
        for (const Link& member : field->links_of(link.other)) {
          if (member.other == variable) inboxes.push_back(member.outbox);
        }
      }
    }
    return inboxes;
  }

  [[nodiscard]] double energy(const Link& link, std::span<const Index> scope, std::span<const State> states,
                              std::span<State> own) const {
    if (field->is_variable(link.other)) return field->row(link.detail, states[0])[states[1]];
    const std::span<const Link> members = field->links_of(link.other);
    for (std::size_t axis = 0; axis < scope.size(); ++axis)
      own[axis] = states[static_cast<std::size_t>(std::find(scope.begin(), scope.end(), members[axis].other) -
                                                  scope.begin())];
    const WideFunction& function = field->function_of(link.other);
    return function.has_table() ? field->energies[function.table + entry_position(own, function.extents)]
                                : function.erased.energy(function.erased.factor.get(), own);
  }
};

}  // namespace sepset::approximate
