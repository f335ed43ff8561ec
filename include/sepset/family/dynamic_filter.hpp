#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "sepset/family/dynamic/slices.hpp"
#include "sepset/family/dynamic_bayesian_network.hpp"
#include "sepset/infer/junction_tree.hpp"

namespace sepset {

/// P(a slice | the evidence up to it), exactly, a step at a time and in constant memory.
///
/// It keeps the joint belief over the interface, the variables with a child in the next slice, as energies. A
/// step is a junction-tree query on one slice and that belief, so it is exponential in their number.
template <SliceNetwork Network = BayesianNetwork<>, std::same_as<double> T = double>
class DynamicFilter {
  using Window = slices::Window<T>;
  using Engine = JunctionTree<Window>;

 public:
  /// It copies the network's numbers. Throws `OverBudget` if the belief would pass the memory limit.
  explicit DynamicFilter(const DynamicBayesianNetwork<Network>& network, const ExactOptions& options = {})
      : DynamicFilter(network, network.unrolled(2), options) {}

  /// Takes the next slice's evidence, which may be empty. If that has probability zero it throws
  /// `ImpossibleEvidence`, and changes nothing.
  void step(EvidenceView evidence = {}) {
    const Evidence& resolved = evidence.resolve(scratch_);
    Stage& stage = steps_ == 0 ? first_ : later_;
    std::ranges::fill(stage.mask(), 1);
    stage.engine.update(stage.window);
    const auto& posterior = stage.engine.infer(resolved, stage.workspace);
    if (posterior.is_impossible())
      detail::fail<ImpossibleEvidence>({"the evidence at step ", steps_, " has probability zero"});
    posterior_ = posterior;
    find_belief(stage, resolved, posterior_->log_partition());
    std::ranges::copy(belief_, later_.prior().begin());
    log_evidence_ += posterior_->log_partition();
    ++steps_;
  }

  /// Back to before the first slice.
  void reset() noexcept {
    posterior_.reset();
    steps_ = 0;
    log_evidence_ = 0;
  }

  /// The number of slices so far.
  [[nodiscard]] std::size_t steps() const noexcept { return steps_; }
  /// log P(all evidence so far)
  [[nodiscard]] double log_evidence() const noexcept { return log_evidence_; }

  /// In the latest slice. Throws `InvalidArgument` before the first.
  template <Domain D>
  [[nodiscard]] Marginal<D, T> marginal(const Variable<D>& variable) const {
    if (!posterior_) detail::fail<InvalidArgument>({"the filter has taken no step"});
    static_cast<void>(scratch_.variables().index_of(variable));
    return posterior_->marginal(variable);
  }
  /// The same by name.
  [[nodiscard]] Marginal<Labels, T> marginal(std::string_view name) const {
    return marginal(scratch_.variables().at(name));
  }

 private:
  /// The first slice, or a later one. Its last two tables are the belief before it and a mask on the one after.
  struct Stage {
    Window window;
    Engine engine;
    typename Engine::Workspace workspace{};

    std::span<T> prior() noexcept { return window.tables[window.tables.size() - 2].values(); }
    std::span<T> mask() noexcept { return window.tables.back().values(); }
  };

  DynamicFilter(const DynamicBayesianNetwork<Network>& network, const Network& two, const ExactOptions& options)
      : scratch_(network),
        interface_(interface_of(network, two, options)),
        belief_(entry_count(interface_.extents())),
        first_(make_stage(network, two, false, options)),
        later_(make_stage(network, two, true, options)) {}

  static Scope interface_of(const DynamicBayesianNetwork<Network>& network, const Network& two,
                            const ExactOptions& options) {
    Scope carried;
    const Index n = network.variables().size();
    for (const Variable<>& variable : network.variables()) {
      if (std::ranges::any_of(two.graph().children(variable.index()), [&](Index child) { return child >= n; }))
        carried.push_back(variable);
    }
    // The belief is held some eight times: before and after a step, as masks, and in the engines.
    const double bytes = 8 * sizeof(T) * static_cast<double>(entry_count(carried.extents()));
    if (bytes > static_cast<double>(options.memory_limit))
      throw OverBudget{detail::text({"the belief over the ", carried.size(),
                                     " variables that the next slice depends on needs ", bytes,
                                     " bytes, over the limit of ", options.memory_limit}),
                       bytes};
    return carried;
  }

  Stage make_stage(const DynamicBayesianNetwork<Network>& network, const Network& two, bool is_later,
                   ExactOptions options) const {
    const Index n = network.variables().size();
    Network names;
    names.share_variables(network);
    std::vector<Index> earlier(n);
    PlainVector<Index> before;
    for (std::size_t i = 0; i < interface_.size() && is_later; ++i) {
      const Variable<>& variable = interface_[i];
      before.push_back(earlier[variable.index()] =
                           names.add_variable(variable.name() + "[t-1]", variable.cardinality()).index());
    }
    Window window{names.shared_variables()};
    window.take_tables(two);
    const Index shift = is_later ? n : 0;
    for (Index variable = shift; variable < shift + n; ++variable)
      window.add(
          slices::family_of(two, variable, [&](Index own) { return own < shift ? earlier[own] : own - shift; }),
          variable);
    window.tables.emplace_back(interface_.extents(), std::vector<T>(belief_.size()), Entries::energies);
    window.tables.emplace_back(interface_.extents(), std::vector<T>(belief_.size(), 1));
    if (is_later) window.add(before, 2 * n);
    window.add(interface_.indices_in(network.variables()), 2 * n + 1);
    if (options.targets.empty()) {
      for (const Variable<>& variable : network.variables()) options.targets.push_back(variable);
    }
    Engine engine{window, std::move(options)};
    return {std::move(window), std::move(engine)};
  }

  /// A joint comes as probabilities, which cannot tell the very improbable from the impossible. So while there
  /// are such states, the others are masked and the engine is asked again.
  void find_belief(Stage& stage, const Evidence& evidence, double log_total) {
    const std::span<T> is_open = stage.mask();
    const std::vector<Index> extents = interface_.extents();
    std::vector<State> states(extents.size());
    for (T& open : is_open) {
      for (std::size_t axis = 0; axis < states.size(); ++axis) {
        const State seen = evidence.states()[interface_[axis].index()];
        if (seen != unobserved && seen != states[axis]) open = 0;
      }
      next_entry(states, extents);
    }
    std::ranges::fill(belief_, HUGE_VAL);
    for (double log_share = 0; log_share > -HUGE_VAL;) {
      const TableFactor<T> joint = stage.engine.joint(interface_, evidence, stage.workspace);
      for (std::size_t i = 0; i < belief_.size(); ++i) {
        if (joint.values()[i] < 1e-280) continue;
        belief_[i] = -log_share - std::log(joint.values()[i]);
        is_open[i] = 0;
      }
      if (std::ranges::find(is_open, T{1}) == is_open.end()) return;
      stage.engine.update(stage.window);
      log_share = stage.engine.log_partition(evidence, stage.workspace) - log_total;
    }
  }

  Evidence scratch_;
  Scope interface_;
  std::vector<T> belief_;
  Stage first_;
  Stage later_;
  std::optional<typename Engine::Posterior> posterior_;
  std::size_t steps_ = 0;
  double log_evidence_ = 0;
};

}  // namespace sepset
