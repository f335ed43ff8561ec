#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <utility>

#include "sepset/factor/distance.hpp"
#include "sepset/factor/table.hpp"

#include "sepset/infer/approximate/function_storage.hpp"
#include "sepset/model/decomposition.hpp"

namespace sepset::approximate {

/// What an engine does with wide factors, which decides the form that they are kept in.
enum class Need : std::uint8_t {
  tables_for_sums,    ///< Chains are split into steps.
  tables_for_maxima,  ///< Only chains with one path are.
  messages_for_sums,
  messages_for_maxima,
  values,
};

/// Copies a model into a `Field`. Throws `InvalidModel` for an entry that is negative, infinite or NaN.
template <FactorGraphModel Model>
class FieldBuilder {
 public:
  FieldBuilder(const Model& model, Need need, std::size_t memory_limit)
      : pieces_(model, need == Need::tables_for_sums     ? detail::Splitting::for_sums
                       : need == Need::tables_for_maxima ? detail::Splitting::for_maxima
                                                         : detail::Splitting::none),
        variables_(model.shared_variables()),
        cardinalities_(pieces_.cardinalities()),
        need_(need),
        memory_limit_(memory_limit) {}

  [[nodiscard]] SEPSET_NOINLINE Field build() && {
    lay_out();
    pieces_.for_each_factor([&]<Factor F>(std::span<const Index> scope, const F& function, Index id) {
      extents_.clear();
      for (const Index variable : scope) extents_.push_back(cardinalities_[variable]);
      if (scope.size() < 2) return add_unary(scope, function);
      const bool is_edge = is_pair<F>(scope);
      const Known known = lower(scope, function, id, is_edge);
      field_.constant += known.shift;
      is_edge ? join_pair(scope, known.function) : join_wide(scope, known.function);
    });
    return std::move(field_);
  }

 private:
  /// A function of the model, as it was last lowered.
  struct Known {
    Index function = no_index;
    Index first_extent = 0;
    double shift = 0;
  };

  [[nodiscard]] bool needs_messages() const noexcept {
    return need_ == Need::messages_for_sums || need_ == Need::messages_for_maxima;
  }
  template <Factor F>
  [[nodiscard]] bool is_pair(std::span<const Index> scope) const noexcept {
    return scope.size() == 2 && !(MessageFactor<F> && needs_messages());
  }

  void lay_out() {
    field_.variable_count = to_index(cardinalities_.size());
    field_.is_directed = pieces_.is_directed();
    for (const Index states : cardinalities_) field_.is_binary = field_.is_binary && states <= 2;
    PlainVector<Index> wide_sizes;  // Of each one's scope, and of its inbox.
    filled_.resize(field_.variable_count);
    PlainVector<bool> is_counted;  // By function.
    std::size_t entries = 0;

    pieces_.for_each_factor([&]<Factor F>(std::span<const Index> scope, const F& /*function*/, Index id) {
      if (scope.size() < 2) return;
      if constexpr (DenseFactor<F>) {
        if (id >= is_counted.size()) is_counted.resize(id + std::size_t{1});
        if (!std::exchange(is_counted[id], true)) entries += stored_entries(scope);
      }
      for (const Index variable : scope) ++filled_[variable];
      if (is_pair<F>(scope)) return;
      wide_sizes.push_back(to_index(scope.size()));
      wide_sizes.push_back(0);
      for (const Index variable : scope) wide_sizes.back() += field_.padded(cardinalities_[variable]);
    });

    place_nodes(wide_sizes);
    // Growing by doubling would touch twice the memory, which is most of the time for large tables.
    field_.energies.reserve(entries);
    field_.weights.reserve(entries);
  }

  /// Of a table, with the padding and both views of a pair.
  [[nodiscard]] std::size_t stored_entries(std::span<const Index> scope) const noexcept {
    std::size_t entries = scope.size() == 2 ? 2 : 1;
    for (const Index variable : scope)
      entries *= scope.size() == 2 ? field_.padded(cardinalities_[variable]) : cardinalities_[variable];
    return entries;
  }

  SEPSET_NOINLINE void place_nodes(std::span<const Index> wide_sizes) {
    std::size_t links = 0;
    std::size_t inbox = 0;
    std::size_t states = 0;
    const auto place = [&](Index own_states, std::size_t degree, std::size_t inbox_size) {
      field_.nodes.push_back({to_index(links), to_index(inbox), to_index(states), own_states});
      field_.largest_inbox = std::max(field_.largest_inbox, to_index(inbox_size));
      links += degree;
      inbox += inbox_size;
    };
    field_.nodes.reserve(cardinalities_.size() + wide_sizes.size() / 2 + 1);
    for (Index variable = 0; variable < cardinalities_.size(); ++variable) {
      const Index width = field_.padded(cardinalities_[variable]);
      const std::size_t degree = std::exchange(filled_[variable], 0);
      place(cardinalities_[variable], degree, degree * width);
      field_.largest_width = std::max(field_.largest_width, width);
      states += width;
    }
    for (std::size_t i = 0; i < wide_sizes.size(); i += 2) place(0, wide_sizes[i], wide_sizes[i + 1]);
    place(0, 0, 0);
    if (std::max(inbox, states) >= no_index) {
      detail::fail<InvalidModel>({"the model's messages have ", std::max(inbox, states),
                                  " entries, and approximate engines hold at most ", no_index - 1});
    }
    field_.scratch_size = 6 * std::size_t{field_.largest_width};
    field_.links.resize(links);
    field_.unary.resize(states, forbidden);
    for (Index variable = 0; variable < cardinalities_.size(); ++variable)
      std::fill_n(&field_.unary[field_.first_state(variable)], cardinalities_[variable], 0);
    next_wide_ = field_.variable_count;
  }

  /// The next free link of a variable, and its place in the inbox.
  std::pair<Link&, Index> claim(Index variable) noexcept {
    const Field::Node& node = field_.nodes[variable];
    const Index slot = filled_[variable]++;
    return {field_.links[node.first_link + slot], node.inbox + slot * field_.width(variable)};
  }

  void join_pair(std::span<const Index> scope, Index function) noexcept {
    const auto [first, first_inbox] = claim(scope[0]);
    const auto [second, second_inbox] = claim(scope[1]);
    first = {scope[1], function, second_inbox};
    second = {scope[0], function + 1, first_inbox};
  }

  void join_wide(std::span<const Index> scope, Index function) noexcept {
    const Field::Node& node = field_.nodes[next_wide_];
    field_.set_function(next_wide_, function);
    Index stride = 1;
    for (Index position = to_index(scope.size()); position-- > 0; stride *= extents_[position]) {
      const auto [link, inbox] = claim(scope[position]);
      link = {next_wide_, position, node.inbox + field_.wide_functions[function].offsets[position]};
      field_.links[node.first_link + position] = {scope[position], stride, inbox};
    }
    ++next_wide_;
  }

  template <Factor F>
  void add_unary(std::span<const Index> scope, const F& function) {
    read_table(scope, function);
    double* const sums = scope.empty() ? &field_.constant : &field_.unary[field_.first_state(scope[0])];
    for (std::size_t state = 0; state < table_.size(); ++state) sums[state] += table_[state];
  }

  /// Puts a function's energies in `table_`.
  template <Factor F>
  void read_table(std::span<const Index> scope, const F& function) {
    table_.resize(entry_count(extents_));
    tabulate(function, extents_, table_.data());
    const Entries given = native_entries(function);
    for (double& entry : table_) {
      if (!(given == Entries::energies ? MinSum::is_valid(entry) : SumProduct::is_valid(entry))) {
        detail::fail<InvalidModel>(
            {"the factor over (", variables_->name_list(scope), ") holds ", entry, " at (",
             variables_->entry_name(scope, static_cast<std::size_t>(&entry - table_.data())),
             "), which is no valid ", given == Entries::energies ? "energy" : "potential"});
      }
      entry = convert_entry(entry, given, Entries::energies);
    }
  }

  template <Factor F>
  Known lower(std::span<const Index> scope, const F& function, Index id, bool is_edge) {
    if (id >= known_.size()) known_.resize(id + std::size_t{1});
    Known& known = known_[id];
    if (known.function != no_index && known_extents_[known.first_extent] == extents_.size() &&
        std::equal(extents_.begin(), extents_.end(), &known_extents_[known.first_extent + 1]))
      return known;
    known = {to_index(is_edge ? field_.pair_functions.size() : field_.wide_functions.size()),
             to_index(known_extents_.size())};
    known_extents_.push_back(to_index(extents_.size()));
    for (const Index extent : extents_) known_extents_.push_back(extent);
    known.shift = is_edge ? lower_pair(scope, function) : lower_wide(scope, function);
    return known;
  }

  template <Factor F>
  double lower_pair(std::span<const Index> scope, const F& function) {
    if constexpr (DistanceFactor<F>) {
      if (!field_.is_binary && extents_[0] == extents_[1]) {
        table_.resize(extents_[0]);
        for (Index distance = 0; distance < extents_[0]; ++distance)
          table_[distance] = function.energy_at(distance);
        if (std::all_of(table_.begin(), table_.end(), MinSum::is_valid<double>))
          return store_distance(field_, table_);
      }
    }
    if (!has_room<F>(scope)) {
      field_.pair_functions.resize(field_.pair_functions.size() + 2);
      return 0;
    }
    read_table(scope, function);
    return store_pair(field_, table_, extents_[0], extents_[1]);
  }

  template <Factor F>
  double lower_wide(std::span<const Index> scope, const F& function) {
    WideFunction& wide = add_wide_function(field_, extents_);
    const bool sends = MessageFactor<F> && needs_messages();
    bool tabulates = !sends && (need_ != Need::values || DenseFactor<F> || wide.entries <= 1U << 16U);
    if constexpr (ChainFactor<F> && !DenseFactor<F>) {
      if (!sends && (needs_messages() || need_ == Need::values)) {
        auto chain = detail::make_shared<const Chain>(function.chain(extents_));
        const std::size_t cheap = need_ == Need::values ? 256 : 2 * chain->moves().size();
        if (wide.entries > cheap && (need_ != Need::messages_for_maxima || chain->has_one_path())) {
          tabulates = false;
          store_chain(field_, wide, std::move(chain));
        }
      }
    }
    if (!tabulates) erase(scope, function, sends, wide.erased);
    if (!tabulates) field_.has_zeros = true;
    if (!tabulates || !has_room<F>(scope)) return 0;
    read_table(scope, function);
    return store_table(field_, wide, table_);
  }

  template <Factor F>
  void erase(std::span<const Index> scope, const F& function, [[maybe_unused]] bool sends,
             ErasedFactor& erased) const {
    if constexpr (!DenseFactor<F> || MessageFactor<F>) {
      struct Held {
        F function;
        std::string names;
      };
      erased.factor = detail::make_shared<const Held>(Held{function, variables_->name_list(scope)});
      erased.energy = [](const void* pointer, std::span<const State> states) {
        const Held& held = *static_cast<const Held*>(pointer);
        const auto entry = static_cast<double>(native_entry(held.function, states));
        const double energy = convert_entry(entry, native_entries(held.function), Entries::energies);
        if (!MinSum::is_valid(energy))
          detail::fail<InvalidModel>(
              {"the factor over (", held.names, ") returned ", entry, ", which is not valid"});
        return energy;
      };
      if constexpr (MessageFactor<F>) {
        const auto send = []<typename S>(const void* held, const Messages<S>& messages) {
          static_cast<const Held*>(held)->function.messages(messages);
        };
        if (sends) erased = {erased.factor, erased.energy, send, send, send};
      }
    }
  }

  /// Whether one more table may be expanded. If not, the field is refused.
  template <Factor F>
  bool has_room(std::span<const Index> scope) {
    const auto entries = static_cast<double>(entry_count(extents_));
    if (!DenseFactor<F>) expanded_bytes_ += 4 * sizeof(double) * entries;
    if (expanded_bytes_ <= static_cast<double>(memory_limit_) &&
        static_cast<double>(field_.energies.size()) + 2 * entries < no_index)
      return true;
    if (!field_.refusal.empty()) return false;
    PlainVector<Index> named;
    for (const Index variable : scope) {
      if (variable < variables_->size()) named.push_back(variable);
    }
    field_.refused_bytes = expanded_bytes_;
    field_.refusal = detail::text({"expanding the factor over (", variables_->name_list(named),
                                   ") to a table needs at least ", byte_size(expanded_bytes_),
                                   ", over the memory limit of ", byte_size(static_cast<double>(memory_limit_)),
                                   ". GibbsSampler and SimulatedAnnealing need no table"});
    return false;
  }

  detail::Decomposition<Model> pieces_;
  std::shared_ptr<const Registry> variables_;
  std::span<const Index> cardinalities_;
  Need need_;
  std::size_t memory_limit_;
  Field field_;
  PlainVector<Index> filled_;  // The links that each variable has so far.
  Index next_wide_ = 0;
  PlainVector<Known> known_;
  PlainVector<Index> known_extents_;  // Lists that each begin with their length.
  PlainVector<Index> extents_;
  PlainVector<double> table_;
  double expanded_bytes_ = 0;
};

}  // namespace sepset::approximate
