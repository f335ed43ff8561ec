// Instantiates sepset's engines with this library's own factor, scalar, semiring and schedule.

#include "rings/rings.hpp"

#include <algorithm>
#include <cmath>
#include <sepset/graph_cuts.hpp>
#include <sepset/sepset.hpp>
#include <span>
#include <string>

namespace rings {
namespace {

/// One weight where two variables agree, and one where they differ.
template <typename T>
struct Agreement {
  T same;
  T different;

  T operator()(std::span<const sepset::State> states) const {
    return states[0] == states[1] ? same : different;
  }
};

template <typename T>
struct Bias {
  T set;

  T operator()(std::span<const sepset::State> states) const { return states[0] == 1 ? set : T{1}; }
};

/// (max, min): the assignment whose weakest factor is strongest.
struct Bottleneck {
  using Maximising = Bottleneck;

  template <typename T>
  static T zero() {
    return T(0);
  }
  template <typename T>
  static T one() {
    return T(HUGE_VAL);
  }
  static Dual add(Dual a, Dual b) { return a < b ? b : a; }
  static Dual multiply(Dual a, Dual b) { return b < a ? b : a; }
  static bool is_valid(Dual entry) { return entry.value >= 0; }
};

/// The even nodes, then the odd ones.
struct EvensThenOdds {
  unsigned* sweeps;

  double sweep(auto& graph) const {
    ++*sweeps;
    double change = 0;
    for (sepset::Index first = 0; first < 2; ++first) {
      for (sepset::Index node = first; node < graph.size(); node += 2)
        change = std::max(change, graph.update(node));
    }
    return change;
  }
};

template <typename T>
using Field = sepset::MarkovRandomField<Agreement<T>, Bias<T>>;

template <typename T>
Field<T> field_of(const Ring& ring, T same) {
  Field<T> field;
  for (unsigned i = 0; i < ring.size; ++i) field.add_variable(std::to_string(i), 2);
  const sepset::Registry& bits = field.variables();
  const sepset::SharedFunction link = field.add_function(Agreement<T>{same, T{ring.different}});
  for (unsigned i = 0; i < ring.size; ++i) {
    field.add_factor({bits[i], bits[(i + 1) % ring.size]}, link);
    field.add_factor({bits[i]}, Bias<T>{T{ring.bias}});
  }
  return field;
}

/// Returns `ask(engine, bits)` for an exact engine over dual numbers.
template <typename Semiring>
auto with_engine(const Ring& ring, Method method, const auto& ask) {
  const Field<Dual> field = field_of(ring, Dual{ring.same, 1});
  return method == Method::elimination
             ? ask(sepset::VariableElimination<Field<Dual>, Semiring, sepset::MinFill>{field},
                   field.variables())
             : ask(sepset::JunctionTree<Field<Dual>, Semiring>{field}, field.variables());
}

}  // namespace

Sums sum(const Ring& ring, Method method) {
  return with_engine<sepset::SumProduct>(ring, method, [](const auto& engine, const sepset::Registry& bits) {
    return Sums{engine.infer().log_partition(), engine.infer({bits[0].is(0)}).marginal(bits[1])[0]};
  });
}

Bottlenecks find_bottlenecks(const Ring& ring, Method method) {
  return with_engine<Bottleneck>(ring, method, [](const auto& engine, const sepset::Registry& bits) {
    return Bottlenecks{engine.infer().total().value, engine.mpe().value().value,
                       engine.infer({bits[0].is(0)}).marginal(bits[1])[0].value};
  });
}

Propagation propagate(const Ring& ring) {
  const Field<double> field = field_of(ring, ring.same);
  unsigned sweeps = 0;
  const auto beliefs = sepset::BeliefPropagation{field, {.tolerance = 1e-13}, EvensThenOdds{&sweeps}}.infer();
  return {beliefs.converged(), sweeps, beliefs.log_partition_estimate(),
          beliefs.marginal(field.variables()[0])[1]};
}

std::vector<unsigned> most_probable(const Ring& ring) {
  const Field<double> field = field_of(ring, ring.same);
  const auto best = sepset::GraphCut{field}.mpe({field.variables()[0].is(0)});
  std::vector<unsigned> bits(ring.size);
  for (unsigned i = 0; i < ring.size; ++i) bits[i] = best[field.variables()[i]];
  return bits;
}

unsigned thread_count() { return sepset::thread_count(0); }

}  // namespace rings
