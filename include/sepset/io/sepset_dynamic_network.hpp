#pragma once

#include "sepset/family/dynamic_bayesian_network.hpp"
#include "sepset/io/sepset_reader.hpp"

namespace sepset::io {

/// The records of the network of two slices.
template <SliceNetwork Network>
struct Records<DynamicBayesianNetwork<Network>> {
  static constexpr std::string_view kind = "dynamic_bayesian_network";

  static void write(SepsetOut& out, const DynamicBayesianNetwork<Network>& network) {
    out.text += SepsetWriter<std::void_t<Network>>{}.write_records(network.unrolled(2), {});
  }

  static DynamicBayesianNetwork<Network> read(SepsetText& in) {
    const auto [two, plates] = SepsetReader<Network>{in}.read_records(in.scanner);
    if (!plates.empty()) detail::fail<InvalidModel>({"a dynamic network has no plates"});
    Network slice;
    for (Index i = 0, n = two.variables().size() / 2; i < n; ++i) {
      const std::string& first = two.variables()[i].name();
      const std::string name = first.substr(0, first.rfind('['));
      if (first != name + "[0]" || two.variables()[n + i].name() != name + "[1]")
        detail::fail<InvalidModel>(
            {"'", first, "' and '", two.variables()[n + i].name(), "' must be one name with [0] and [1]"});
      slice.add_variable(name, two.variables()[i].labels());
    }
    return DynamicBayesianNetwork<Network>::from_two_slices(two, slice);
  }
};

}  // namespace sepset::io
