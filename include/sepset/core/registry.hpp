#pragma once

#include <algorithm>
#include <bit>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <vector>

#include "sepset/core/variable.hpp"

namespace sepset {

/// A model's variables, in the order they were added. Variables are never removed or changed.
class Registry {
 public:
  [[nodiscard]] Index size() const noexcept { return to_index(variables_.size()); }
  [[nodiscard]] const Variable<>& operator[](Index index) const noexcept { return variables_[index]; }
  [[nodiscard]] std::vector<Variable<>>::const_iterator begin() const noexcept { return variables_.begin(); }
  [[nodiscard]] std::vector<Variable<>>::const_iterator end() const noexcept { return variables_.end(); }

  [[nodiscard]] std::span<const Index> cardinalities() const noexcept { return cardinalities_; }
  /// The number of states of all variables together.
  [[nodiscard]] std::size_t state_count() const noexcept { return state_count_; }
  /// Where a variable's states begin, in an array that holds all variables' states in order.
  [[nodiscard]] std::size_t first_state(Index index) const noexcept { return first_states_[index]; }

  /// The number of coordinates of all real variables together.
  [[nodiscard]] Index coordinate_count() const noexcept { return coordinate_count_; }
  [[nodiscard]] bool has_reals() const noexcept { return coordinate_count_ > 0; }
  /// Where a real variable's coordinates begin, in an array that holds all in order.
  [[nodiscard]] Index first_coordinate(Index index) const noexcept { return first_coordinates_[index]; }
  [[nodiscard]] Index variable_at(Index coordinate) const noexcept {
    return static_cast<Index>(
        std::upper_bound(first_coordinates_.begin(), first_coordinates_.end(), coordinate) -
        first_coordinates_.begin() - 1);
  }
  /// "'x'" or "'v'[2]".
  [[nodiscard]] std::string coordinate_name(Index coordinate) const {
    const Variable<>& variable = variables_[variable_at(coordinate)];
    return variable.dimension() == 1 ? detail::text({"'", variable.name(), "'"})
                                     : detail::text({"'", variable.name(), "'[",
                                                     coordinate - first_coordinate(variable.index()), "]"});
  }

  /// The index of the variable with this name, or `no_index`.
  [[nodiscard]] Index find(std::string_view name) const {
    return slots_.empty() ? no_index : slots_[slot_of(name)];
  }

  /// Throws `InvalidArgument` if there is no such variable.
  [[nodiscard]] const Variable<>& at(std::string_view name) const {
    const Index index = find(name);
    if (index == no_index)
      detail::fail<InvalidArgument>({"the model has no variable '", name, "'", hint(name)});
    return variables_[index];
  }

  /// For a message: the nearest name to one that is unknown, as a question in brackets.
  [[nodiscard]] SEPSET_COLD SEPSET_NOINLINE std::string hint(std::string_view unknown) const {
    detail::NearestName nearest{unknown};
    for (const Variable<>& variable : variables_) nearest.consider(variable.name());
    return nearest.hint();
  }

  /// A typed handle. Labels are matched to `D`'s names in any order and letter case (for `bool` also yes/no,
  /// on/off, present/absent); states called "0", "1", ... are matched by number. Else `InvalidArgument`.
  template <StaticDomain D>
  [[nodiscard]] Variable<D> typed(const Variable<>& variable) const {
    if (cardinalities_[index_of(variable)] != domain_size<D>) {
      detail::fail<InvalidArgument>({"variable '", variable.name(), "' has ", variable.cardinality(),
                                     " states, but the requested type has ", domain_size<D>});
    }
    typename Variable<D>::StateMap states{};
    if constexpr (NamedDomain<D>) match_labels(variable, detail::DomainTraits<D>::labels, states);
    return {variable, states};
  }

  /// The index of a handle. Throws `InvalidArgument` if it is from another model.
  [[nodiscard]] Index index_of(const Variable<>& variable) const {
    const Index index = variable.index();
    if (index >= size() || !(variables_[index] == variable || twin_holds(variable))) refuse_foreign(variable);
    return index;
  }

  /// Whether one registry is the other with variables appended, so that indices mean the same in both.
  [[nodiscard]] bool agrees_with(const Registry& other) const noexcept {
    const Index common = std::min(size(), other.size());
    if (common == 0) return true;
    const Variable<>& theirs = other.variables_[common - 1];
    return variables_[common - 1] == theirs || twin_holds(theirs) || other.twin_holds(variables_[common - 1]);
  }

  /// Whether both have the same names and labels in the same order, as when a file is read twice.
  [[nodiscard]] bool looks_like(const Registry& other) const {
    return std::equal(begin(), end(), other.begin(), other.end(), [](const Variable<>& a, const Variable<>& b) {
      if (a == b) return true;
      bool same = a.name() == b.name() && a.cardinality() == b.cardinality() && a.dimension() == b.dimension();
      for (State state = 0; same && state < a.cardinality(); ++state) same = a.label(state) == b.label(state);
      return same;
    });
  }

  /// For engines: `own`, or a copy of it that also takes the handles and evidence of `twin`, which must look
  /// like it. Earlier twins stay while a model or evidence has them.
  [[nodiscard]] static std::shared_ptr<const Registry> twinned(const std::shared_ptr<const Registry>& own,
                                                               const std::shared_ptr<const Registry>& twin) {
    if (own->agrees_with(*twin)) return own;
    const auto both = detail::make_shared<Registry>(*own);
    std::erase_if(both->twins_, [](const Twin& earlier) { return earlier.owner.expired(); });
    both->twins_.push_back({twin, detail::make_shared<const std::vector<Variable<>>>(twin->variables_)});
    return both;
  }

  /// For engines: all handles of the model that this one is from, which is a twin or this.
  [[nodiscard]] std::span<const Variable<>> handles_beside(const Variable<>& variable) const noexcept {
    return twin_holds(variable) ? *twin_of(variable) : variables_;
  }

  /// Adds a variable with states called "0", "1", ...
  const Variable<>& add(std::string name, std::size_t cardinality) {
    return insert(std::move(name), cardinality, {});
  }

  SEPSET_NOINLINE const Variable<>& add(std::string name, std::vector<std::string> labels) {
    const std::size_t cardinality = labels.size();
    if (latest_labels_ && latest_labels_->dimension == 0 && latest_labels_->labels == labels)
      return insert(std::move(name), cardinality, latest_labels_);
    auto set = detail::make_shared<detail::LabelSet>();
    set->labels = std::move(labels);
    for (State state = 0; state < cardinality; ++state) {
      const std::string_view label = set->labels[state];
      if (label.empty()) detail::fail<InvalidModel>({"variable '", name, "' has a state with an empty label"});
      if (cardinality > detail::LabelSet::scan_limit) set->positions.emplace(label, state);
      if (set->find(label) != state)
        detail::fail<InvalidModel>({"variable '", name, "' has two states called '", label, "'"});
    }
    return insert(std::move(name), cardinality, latest_labels_ = std::move(set));
  }

  SEPSET_NOINLINE const Variable<>& add_real(std::string name, long long dimension) {
    if (dimension < 1 || dimension > max_cardinality || dimension >= (no_index >> 1U) - coordinate_count_)
      detail::fail<InvalidModel>({"variable '", name, "' needs a dimension from 1 to ", max_cardinality});
    if (!latest_labels_ || latest_labels_->dimension != dimension)
      latest_labels_ =
          detail::make_shared<detail::LabelSet>(detail::LabelSet{{"real"}, {}, static_cast<Index>(dimension)});
    const Variable<>& added = insert(std::move(name), 1, latest_labels_);
    first_coordinates_.resize(size(), coordinate_count_);
    coordinate_count_ += added.dimension();
    return added;
  }

  /// With the states, or the dimension, of a variable of any model.
  const Variable<>& add_like(std::string name, const Variable<>& other) {
    return other.is_real() ? add_real(std::move(name), other.dimension())
                           : add(std::move(name), other.labels());
  }

  template <StaticDomain D>
  Variable<D> add(std::string name) {
    typename Variable<D>::StateMap states{};
    if constexpr (NamedDomain<D>) {
      for (State state = 0; state < states.size(); ++state) states[state] = state;
      constexpr auto& labels = detail::DomainTraits<D>::labels;
      return {add(std::move(name), std::vector<std::string>(labels.begin(), labels.end())), states};
    } else {
      return {add(std::move(name), domain_size<D>), states};
    }
  }

  /// Adds variables with states "0", "1", ..., in one allocation, and calls `added()` after each.
  /// If a name is already in use, it adds none.
  template <std::invocable<std::size_t> NameOf, std::invocable Added>
  void add_many(std::size_t count, std::size_t cardinality, const NameOf& name_of, const Added& added) {
    if (count >= no_index - size())
      detail::fail<InvalidModel>({count, " variables are too many for one model"});
    const auto records = std::make_shared<std::vector<detail::VariableRecord>>(count);
    detail::VariableRecord* const first = records->data();
    for (std::size_t i = 0; i < count; ++i) {
      first[i] = {name_of(i), nullptr, to_index(size() + i), to_index(cardinality)};
      require_valid(first[i].name, cardinality);
    }
    if (count > size()) variables_.reserve(size() + count);
    reserve_slots(size() + count);
    for (std::size_t i = 0; i < count; ++i) {
      enter({records, first + i});
      added();
    }
  }

  /// "a, b, c", shortened if there are many.
  [[nodiscard]] SEPSET_NOINLINE std::string name_list(std::span<const Index> indices) const {
    constexpr std::size_t shown = 40;
    std::string list;
    for (std::size_t i = 0; i < indices.size() && i < shown; ++i) {
      detail::append(list, {i == 0 ? "" : ", ", variables_[indices[i]].name()});
    }
    if (indices.size() > shown) detail::append(list, {" and ", indices.size() - shown, " more"});
    return list;
  }

  /// "a=x, b=y": the entry at `position` of a table over `scope`.
  [[nodiscard]] SEPSET_NOINLINE std::string entry_name(std::span<const Index> scope,
                                                       std::size_t position) const {
    std::string name;
    for (std::size_t axis = scope.size(); axis-- > 0;) {
      const Variable<>& variable = variables_[scope[axis]];
      const std::string label = variable.label(static_cast<State>(position % variable.cardinality()));
      name = detail::text({axis == 0 ? "" : ", ", variable.name(), "=", label, name});
      position /= variable.cardinality();
    }
    return name;
  }

 private:
  /// Another model's variables. They are a copy, since that model may add to its own at any time.
  struct Twin {
    std::weak_ptr<const Registry> owner;
    std::shared_ptr<const std::vector<Variable<>>> variables;
  };

  /// Those of the twin that holds this one, or null.
  [[nodiscard]] SEPSET_NOINLINE const std::vector<Variable<>>* twin_of(
      const Variable<>& variable) const noexcept {
    for (const Twin& twin : twins_) {
      if (variable.index() < twin.variables->size() && (*twin.variables)[variable.index()] == variable)
        return twin.variables.get();
    }
    return nullptr;
  }
  [[nodiscard]] bool twin_holds(const Variable<>& variable) const noexcept {
    return twin_of(variable) != nullptr;
  }

  [[noreturn]] SEPSET_COLD static void refuse_foreign(const Variable<>& variable) {
    detail::fail<InvalidArgument>(
        {"variable '", variable.name(), "' is from another model, or was added to this one later"});
  }

  [[noreturn]] SEPSET_COLD static void refuse_taken(const std::string& name) {
    detail::fail<InvalidModel>({"the model already has a variable '", name, "'"});
  }

  SEPSET_NOINLINE void require_valid(const std::string& name, std::size_t cardinality) const {
    if (name.empty()) detail::fail<InvalidModel>({"a variable needs a name"});
    if (find(name) != no_index) refuse_taken(name);
    if (cardinality == 0 || cardinality > max_cardinality) {
      detail::fail<InvalidModel>(
          {"variable '", name, "' has ", cardinality, " states; it needs 1 to ", max_cardinality});
    }
  }

  SEPSET_NOINLINE const Variable<>& insert(std::string name, std::size_t cardinality,
                                           std::shared_ptr<const detail::LabelSet> labels) {
    require_valid(name, cardinality);
    reserve_slots(size() + std::size_t{1});
    enter(detail::make_shared<detail::LabelledRecord>(detail::LabelledRecord{
        {std::move(name), labels.get(), size(), to_index(cardinality)}, std::move(labels)}));
    return variables_.back();
  }

  SEPSET_NOINLINE void enter(std::shared_ptr<const detail::VariableRecord> record) {
    Index& slot = slots_[slot_of(record->name)];
    if (slot != no_index) refuse_taken(record->name);
    const Index cardinality = record->cardinality;
    variables_.push_back(Variable<>{std::move(record)});
    slot = size() - 1;
    cardinalities_.push_back(cardinality);
    first_states_.push_back(state_count_);
    state_count_ += cardinality;
  }

  /// The slot that holds this name's variable, or else the empty one where it belongs.
  [[nodiscard]] SEPSET_NOINLINE std::size_t slot_of(std::string_view name) const noexcept {
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = std::hash<std::string_view>{}(name)&mask;
    while (slots_[slot] != no_index && variables_[slots_[slot]].name() != name) slot = (slot + 1) & mask;
    return slot;
  }

  SEPSET_NOINLINE void reserve_slots(std::size_t count) {
    if (2 * count <= slots_.size()) return;
    slots_ = PlainVector<Index>(std::bit_ceil(2 * count + 8), no_index);
    for (const Variable<>& variable : variables_) slots_[slot_of(variable.name())] = variable.index();
  }

  static bool means(std::string_view label, std::string_view name) {
    constexpr std::array<std::string_view, 5> no{"no", "off", "absent", "f", "n"};
    constexpr std::array<std::string_view, 5> yes{"yes", "on", "present", "t", "y"};
    if (name != "false" && name != "true") return detail::same_letters(label, name);
    const auto& synonyms = name == "true" ? yes : no;
    return detail::same_letters(label, name) ||
           std::any_of(synonyms.begin(), synonyms.end(),
                       [&](std::string_view word) { return detail::same_letters(label, word); });
  }

  static void match_labels(const Variable<>& variable, std::span<const std::string_view> names,
                           std::span<State> states) {
    PlainVector<bool> taken(names.size());
    for (State value = 0; value < names.size(); ++value) {
      State state = variable.find(names[value]);
      for (State other = 0; other < names.size() && state == unobserved; ++other) {
        if (means(variable.label(other), names[value])) state = other;
      }
      if (state == unobserved) state = variable.find(detail::text({value}));
      if (state == unobserved || taken[state]) {
        detail::fail<InvalidArgument>({"no state of variable '", variable.name(), "' stands for '",
                                       names[value], "'; its states are ", variable.label_list()});
      }
      taken[state] = true;
      states[value] = state;
    }
  }

  std::vector<Variable<>> variables_;
  PlainVector<Index> cardinalities_;
  PlainVector<std::size_t> first_states_;
  std::size_t state_count_ = 0;
  PlainVector<Index> first_coordinates_;  // Up to the last real variable.
  Index coordinate_count_ = 0;
  std::shared_ptr<const detail::LabelSet> latest_labels_;
  std::vector<Twin> twins_;  // Of the other models that an engine was updated from.
  PlainVector<Index>
      slots_;  // Indices by name, openly addressed: a node for each would outweigh a pixel's messages.
};

/// Anything that knows a model's variables: a model, an engine, a data set.
template <typename T>
concept HasVariables = requires(const T& owner) {
  { owner.shared_variables() } -> std::convertible_to<std::shared_ptr<const Registry>>;
};

}  // namespace sepset
