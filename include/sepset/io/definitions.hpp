#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "sepset/io/building_order.hpp"
#include "sepset/io/scanner.hpp"
#include "sepset/model/family.hpp"

namespace sepset::io {

using AnyFamily = Family<dynamic, dynamic>;

/// A network's distributions, kept until all are known, so that they can be set in the `building_order`.
template <typename = void>
class Definitions {
 public:
  using Set = std::function<void(const AnyFamily&)>;

  /// The family's child is last, and `at` is its place in the file. It may need an earlier definition, by
  /// its number, which itself needs none.
  void add(std::span<const Index> family, std::size_t at, Set set, Index needed = no_index) {
    families_.append(family);
    definitions_.push_back({at, std::move(set), needed});
  }

  /// An error is a `FileError` at the place of its definition.
  void set_all(const Registry& variables, const Scanner& in) {
    for (const Index own : building_order(families_, variables.size())) {
      for (const Index i : {definitions_[own].needed, own}) {
        if (i == no_index || !definitions_[i].set) continue;
        const Set set = std::exchange(definitions_[i].set, nullptr);
        in.at(definitions_[i].at, [&] { set({Scope{variables, families_[i]}}); });
      }
    }
  }

 private:
  struct Definition {
    std::size_t at;
    Set set;  // Null once it has run.
    Index needed;
  };

  IndexLists families_;
  std::vector<Definition> definitions_;
};

}  // namespace sepset::io
