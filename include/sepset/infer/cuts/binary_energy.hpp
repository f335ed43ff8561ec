#pragma once

// Boost.Graph 1.74 includes deprecated Boost headers itself, which would each print a notice.
#include <boost/version.hpp>
#if BOOST_VERSION < 107600 && !defined(BOOST_ALLOW_DEPRECATED_HEADERS)
#define BOOST_ALLOW_DEPRECATED_HEADERS
#endif

#include <algorithm>
#include <boost/graph/boykov_kolmogorov_max_flow.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <span>
#include <utility>
#include <vector>

#include "sepset/core/index.hpp"

namespace sepset::approximate {

/// A submodular function of bits, minimised by a minimum cut. Bit zero is on the source's side.
class BinaryEnergy {
 public:
  explicit BinaryEnergy(Index bits) : costs_(bits) {}

  /// What setting a bit adds.
  void add_cost(Index bit, double cost) noexcept { costs_[bit] += cost; }

  /// Needs finite `e00` and `e11`, whose sum is at most `e01 + e10`.
  void add_pair(Index first, Index second, double e00, double e01, double e10, double e11) {
    double forward = e01 - e00;
    double backward = e10 - e11;
    const double moved = forward < 0 ? forward : backward < 0 ? -backward : 0;
    costs_[first] += e11 - e00 - moved;
    costs_[second] += moved;
    forward = std::max(forward - moved, 0.0);
    backward = std::max(backward + moved, 0.0);
    if (forward > 0 || backward > 0) pairs_.push_back({first, second, forward, backward});
  }

  /// The minimiser, which uses the function up.
  [[nodiscard]] PlainVector<std::uint8_t> minimise() && {
    link();
    push_short_paths();
    settle_forced_bits();
    cut_the_rest();
    return std::move(bits_);
  }

 private:
  static constexpr std::uint8_t open = 2;
  static constexpr std::size_t hub_degree = 32;

  struct Pair {
    Index first;
    Index second;
    double forward;  ///< Paid if `first` is zero and `second` is one.
    double backward;
  };
  struct Arc {
    Index head;
    Index reverse;
    double capacity;
  };

  [[nodiscard]] std::span<Arc> arcs_of(Index bit) noexcept {
    return {arcs_.data() + starts_[bit], arcs_.data() + starts_[bit + 1]};
  }

  void link() {
    starts_.resize(costs_.size() + 2);
    for (const Pair& pair : pairs_) {
      ++starts_[pair.first + 2];
      ++starts_[pair.second + 2];
    }
    for (std::size_t bit = 2; bit < starts_.size(); ++bit) starts_[bit] += starts_[bit - 1];
    arcs_.resize(2 * pairs_.size());
    for (const Pair& pair : pairs_) {
      const Index there = starts_[pair.first + 1]++;
      const Index back = starts_[pair.second + 1]++;
      arcs_[there] = {pair.second, back, pair.forward};
      arcs_[back] = {pair.first, there, pair.backward};
    }
    pairs_ = {};
  }

  /// Sends the flow that needs only one or two arcs. Each such path would cost the general algorithm a repair
  /// of its trees.
  void push_short_paths() {
    const auto push = [&](Index from, Arc& first, Arc& last) {
      const double flow = std::min({costs_[from], first.capacity, last.capacity, -costs_[last.head], 1e300});
      if (flow <= 0) return;
      costs_[from] -= flow;
      costs_[last.head] += flow;
      for (Arc* arc = &first; arc != nullptr; arc = arc == &last ? nullptr : &last) {
        arc->capacity -= flow;
        arcs_[arc->reverse].capacity += flow;
      }
    };
    for (Index bit = 0; bit < costs_.size(); ++bit) {
      for (Arc& arc : arcs_of(bit).first(costs_[bit] > 0 ? arcs_of(bit).size() : 0)) push(bit, arc, arc);
    }
    // Each bit's first arc that may still take flow, so that a hub's arcs are passed once.
    PlainVector<Index> onward = starts_;
    for (Index bit = 0; bit < costs_.size(); ++bit) {
      for (Arc& first : arcs_of(bit)) {
        for (Index& last = onward[first.head];
             costs_[bit] > 0 && first.capacity > 0 && last < starts_[first.head + 1];) {
          push(bit, first, arcs_[last]);
          if (costs_[bit] > 0 && first.capacity > 0) ++last;
        }
      }
    }
  }

  /// A bit whose own cost outweighs all its open pairs takes its value in some minimiser, and its pairs become
  /// costs of its neighbours. On images that settles most bits, far faster than flow would.
  void settle_forced_bits() {
    bits_.resize(costs_.size(), open);
    PlainVector<Index> again;
    for (Index next = 0; next < costs_.size(); ++next) {
      for (again.push_back(next); !again.empty();) {
        const Index bit = again.back();
        again.pop_back();
        if (bits_[bit] != open) continue;
        const bool is_set = costs_[bit] < 0;
        double against = 0;
        for (const Arc& arc : arcs_of(bit)) against += is_set ? arcs_[arc.reverse].capacity : arc.capacity;
        if (std::abs(costs_[bit]) < against) continue;
        bits_[bit] = is_set ? 1 : 0;
        for (Arc& arc : arcs_of(bit)) {
          if (bits_[arc.head] != open) continue;
          costs_[arc.head] += is_set ? -arcs_[arc.reverse].capacity : arc.capacity;
          arc.capacity = arcs_[arc.reverse].capacity = 0;
          // A hub would be looked at again for each of its neighbours.
          if (arc.head < next && arcs_of(arc.head).size() <= hub_degree) again.push_back(arc.head);
        }
      }
    }
  }

  void cut_the_rest() {
    using Graph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, boost::no_property,
                                                     boost::no_property, Index, Index>;
    using Edge = Graph::edge_descriptor;
    PlainVector<Index> vertices(costs_.size(), no_index);
    PlainVector<Index> edge_of(arcs_.size());
    Index source = 0;
    Index edges = 0;
    for (Index bit = 0; bit < costs_.size(); ++bit) {
      if (bits_[bit] != open) continue;
      vertices[bit] = source++;
      for (Index arc = starts_[bit]; arc < starts_[bit + 1]; ++arc) {
        if (bits_[arcs_[arc].head] == open) edge_of[arc] = edges++;
      }
      ++edges;
    }
    if (source == 0) return;
    // Each vertex has its arcs and then one to its terminal; the source's and the sink's follow.
    std::vector<std::pair<Index, Index>> ends(edges + std::size_t{source});
    std::vector<double> capacities(ends.size());
    std::vector<Edge> reverses(ends.size());
    Index next_of_terminal[2]{edges, edges};
    for (Index bit = 0; bit < costs_.size(); ++bit)
      next_of_terminal[1] += bits_[bit] == open && costs_[bit] > 0 ? 1 : 0;
    Index edge = 0;
    const auto set = [&](Index at, Index from, Index to, double capacity, Index reverse) {
      ends[at] = {from, to};
      capacities[at] = capacity;
      reverses[at] = {to, reverse};
    };
    for (Index bit = 0; bit < costs_.size(); ++bit) {
      if (bits_[bit] != open) continue;
      for (const Arc& arc : arcs_of(bit)) {
        if (bits_[arc.head] == open)
          set(edge++, vertices[bit], vertices[arc.head], arc.capacity, edge_of[arc.reverse]);
      }
      const Index side = costs_[bit] > 0 ? 0 : 1;
      const Index reverse = next_of_terminal[side]++;
      set(reverse, source + side, vertices[bit], std::max(costs_[bit], 0.0), edge);
      set(edge++, vertices[bit], source + side, std::max(-costs_[bit], 0.0), reverse);
    }
    const Graph graph{boost::edges_are_sorted, ends.begin(), ends.end(), source + 2, to_index(ends.size())};
    const auto by_edge = [&](auto& values) {
      return boost::make_iterator_property_map(values.data(), get(boost::edge_index, graph));
    };
    std::vector<Edge> predecessors(source + std::size_t{2});
    std::vector<Index> distances(predecessors.size());
    std::vector<boost::default_color_type> colours(source + std::size_t{2});
    // The capacities are used up as the residuals.
    boost::boykov_kolmogorov_max_flow(graph, by_edge(capacities), by_edge(capacities), by_edge(reverses),
                                      predecessors.data(), colours.data(), distances.data(),
                                      get(boost::vertex_index, graph), source, source + 1);
    for (Index bit = 0; bit < costs_.size(); ++bit) {
      if (bits_[bit] == open) bits_[bit] = colours[vertices[bit]] == boost::black_color ? 0 : 1;
    }
  }

  PlainVector<double> costs_;
  PlainVector<Pair> pairs_;
  PlainVector<Index> starts_;
  PlainVector<Arc> arcs_;
  PlainVector<std::uint8_t> bits_;
};

}  // namespace sepset::approximate
