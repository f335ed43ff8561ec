#pragma once

#include "sepset/family/deep_belief_network.hpp"
#include "sepset/io/sepset_text.hpp"

namespace sepset::io {

template <BinaryMachine Machine>
struct Records<Machine> {
  static constexpr bool is_restricted = !std::same_as<Machine, BoltzmannMachine<typename Machine::Scalar>>;
  static constexpr std::string_view kind = is_restricted ? "restricted_boltzmann_machine" : "boltzmann_machine";

  static void write(SepsetOut& out, const Machine& machine) {
    out.matrix("weights", machine.weights());
    out.matrix("biases", machine.biases());
    if (!is_restricted) detail::append(out.text, {"visible ", machine.visible_count(), "\n"});
  }

  static Machine read(SepsetText& in) {
    const auto weights = in.matrix<typename Machine::Matrix>("weights");
    const auto biases = in.matrix<typename Machine::Vector>("biases");
    if constexpr (is_restricted) {
      return {weights, biases};
    } else {
      in.scanner.expect("visible");
      return {weights, biases, in.scanner.number<Index>("the number of visible units")};
    }
  }
};

template <kernel::PackedReal T>
struct Records<DeepBeliefNetwork<T>> {
  using Layer = RestrictedBoltzmannMachine<T>;
  static constexpr std::string_view kind = "deep_belief_network";

  static void write(SepsetOut& out, const DeepBeliefNetwork<T>& network) {
    detail::append(out.text, {"layers ", network.layers().size(), "\n"});
    for (const Layer& layer : network.layers()) Records<Layer>::write(out, layer);
  }

  static DeepBeliefNetwork<T> read(SepsetText& in) {
    in.scanner.expect("layers");
    std::vector<Layer> layers;
    for (const auto count = in.scanner.number<Index>("the number of layers"); layers.size() < count;)
      layers.push_back(Records<Layer>::read(in));
    return DeepBeliefNetwork<T>{std::move(layers)};
  }
};

}  // namespace sepset::io
