#pragma once

// Networks of awkward shapes, and a table of how the time of some work grows on them.

#include <cstdio>
#include <ctime>
#include <functional>
#include <sepset/factor.hpp>
#include <sepset/infer/forward_sampling.hpp>
#include <sepset/model.hpp>
#include <string>
#include <vector>

namespace benchmark {

using sepset::Index;
using Network = sepset::BayesianNetwork<sepset::Table<>, sepset::NoisyOr<>, sepset::Parity<>>;

struct Shape {
  const char* name;
  Index states;
  Index size_divisor;  // Large tables make up for fewer variables.
  std::function<std::vector<Index>(Index, sepset::RandomStream&)> parents_of;
  /// If set, it makes the last variable a child of all others.
  std::function<void(Network&, const sepset::Variable<>&, const std::vector<sepset::Variable<>>&)> join{};
};

inline std::vector<Shape> shapes(bool has_wide_families) {
  using Parents = std::vector<Index>;
  const auto chain = [](Index i, sepset::RandomStream&) { return i == 0 ? Parents{} : Parents{i - 1}; };
  const auto star = [](Index i, sepset::RandomStream&) { return i == 0 ? Parents{} : Parents{0}; };
  const auto hubs = [](Index i, sepset::RandomStream& random) {
    return i < 4 ? Parents{} : Parents{random.below(2), 2 + random.below(2)};
  };
  const auto band = [](Index i, sepset::RandomStream& random) {
    return i < 6 ? Parents{} : Parents{i - 1 - random.below(2), i - 3 - random.below(4)};
  };
  const auto isolated = [](Index, sepset::RandomStream&) { return Parents{}; };
  std::vector<Shape> all{{"chain", 3, 1, chain},       {"star", 2, 1, star},
                         {"four hubs", 2, 1, hubs},    {"band", 2, 1, band},
                         {"isolated", 2, 1, isolated}, {"1,000 states", 1000, 3000, chain}};
  if (!has_wide_families) return all;
  all.push_back({"noisy-OR", 2, 1, isolated, [](Network& net, const auto& child, const auto& parents) {
                   net.set_cpt(child | parents, sepset::NoisyOr<>{std::vector(parents.size(), 1e-4), 0.01});
                 }});
  all.push_back({"parity", 2, 1, isolated, [](Network& net, const auto& child, const auto& parents) {
                   net.set_cpt(child | parents, sepset::Parity<>{});
                 }});
  return all;
}

inline Network build(const Shape& shape, Index size) {
  Network net;
  sepset::RandomStream random{7};
  for (Index i = 0; i < size; ++i) {
    const sepset::Variable<> child = net.add_variable(sepset::detail::text({"x", i}), shape.states);
    std::vector<sepset::Variable<>> parents;
    std::size_t entries = shape.states;
    for (const Index parent : shape.parents_of(i, random)) {
      parents.push_back(net.variables()[parent]);
      entries *= shape.states;
    }
    std::vector<double> table(entries);
    for (std::size_t row = 0; row < entries; row += shape.states) {
      const std::span<double> cells{&table[row], shape.states};
      double sum = 0;
      for (double& cell : cells) sum += cell = 0.2 + random.uniform();
      for (double& cell : cells) cell /= sum;
    }
    net.set_cpt(child | parents, std::move(table));
  }
  const sepset::Registry& all = net.variables();
  if (shape.join) shape.join(net, all[size - 1], {all.begin(), all.end() - 1});
  return net;
}

/// A network, and a forward sample of every fifth variable.
struct Subject {
  Subject(const Shape& of, Index size) : shape(of), net(build(of, size)), evidence(net) {
    const sepset::Dataset drawn = sepset::sample(net, 1);
    for (Index i = 4; i < size; i += 5) evidence.observe(net.variables()[i], drawn.at(0, net.variables()[i]));
  }

  [[nodiscard]] Index size() const { return net.graph().size(); }
  [[nodiscard]] sepset::Variable<> first() const { return net.variables()[0]; }
  [[nodiscard]] sepset::Variable<> last() const { return net.variables()[size() - 2]; }

  Shape shape;
  Network net;
  sepset::Evidence evidence;
};

/// Prints a Markdown row for each work: on each shape, microseconds a variable, and in brackets the time
/// over that for a tenth of the variables. The program's arguments are the size, and part of a work's name.
class GrowthTable {
 public:
  GrowthTable(int count, char** arguments, bool has_wide_families) : filter_(count > 2 ? arguments[2] : "") {
    const auto size = static_cast<Index>(count > 1 ? std::stoul(arguments[1]) : 100'000);
    std::string heading = "| work |";
    std::string rule = "| --- |";
    for (const Shape& shape : shapes(has_wide_families)) {
      const Index tenth = std::max<Index>(size / 10 / shape.size_divisor, 3);
      subjects_.emplace_back(shape, tenth);
      subjects_.emplace_back(shape, 10 * tenth);
      heading += std::string{" "} + shape.name + " |";
      rule += " --- |";
    }
    std::printf("\n%s\n%s\n", heading.c_str(), rule.c_str());
  }

  /// `prepare(subject)` returns what is to be timed.
  void add_prepared(const std::string& name,
                    const std::function<std::function<void()>(const Subject&)>& prepare) const {
    if (name.find(filter_) == std::string::npos) return;
    std::printf("| %s |", name.c_str());
    for (std::size_t i = 0; i < subjects_.size(); i += 2) {
      try {
        const double small = microseconds(prepare(subjects_[i]));
        const double large = microseconds(prepare(subjects_[i + 1]));
        const double each = large / subjects_[i + 1].size();
        std::printf(each < 100 ? " %.2g (%.0f) |" : " %.0f (%.0f) |", each, large / small);
      } catch (const sepset::Error&) {
        std::printf(" refused |");
      }
      std::fflush(stdout);
    }
    std::printf("\n");
  }

  void add(const std::string& name, const std::function<void(const Subject&)>& work) const {
    add_prepared(name, [&](const Subject& subject) { return [&] { work(subject); }; });
  }

 private:
  /// The least CPU time of up to three runs, each of at least a millisecond.
  static double microseconds(const std::function<void()>& work) {
    double least = HUGE_VAL;
    for (int run = 0; run < 3 && (run == 0 || least < 5e4); ++run) {
      const std::clock_t start = std::clock();
      double spent = 0;
      int calls = 0;
      for (; spent < 1000; ++calls) {
        work();
        spent = 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
      }
      least = std::min(least, spent / calls);
    }
    return least;
  }

  std::string filter_;
  std::vector<Subject> subjects_;
};

/// Keeps the optimiser from dropping the work behind a result.
template <typename T>
void use(const T& result) {
  asm volatile("" : : "g"(&result) : "memory");
}

}  // namespace benchmark
