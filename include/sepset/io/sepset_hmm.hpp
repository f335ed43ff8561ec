#pragma once

#include <string_view>

#include "sepset/family/hidden_markov_model.hpp"
#include "sepset/io/sepset_emissions.hpp"

namespace sepset::io {

template <SavedEmission E, typename T>
struct Records<HiddenMarkovModel<E, T>> {
  static constexpr std::string_view kind = "hidden_markov_model";

  static void write(SepsetOut& out, const HiddenMarkovModel<E, T>& model) {
    out.matrix("start", model.start());
    out.matrix("transitions", model.transitions());
    EmissionRecords<E>::write(out, model.emission());
  }

  static HiddenMarkovModel<E, T> read(SepsetText& in) {
    const auto start = in.matrix<RealVector<T>>("start");
    const auto transitions = in.matrix<RealMatrix<T>>("transitions");
    return {start, transitions, EmissionRecords<E>::read(in)};
  }
};

}  // namespace sepset::io
