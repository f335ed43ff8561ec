#pragma once

#include <string_view>

#include "sepset/family/mixture.hpp"
#include "sepset/io/sepset_emissions.hpp"

namespace sepset::io {

template <SavedEmission E, typename T>
struct Records<Mixture<E, T>> {
  static constexpr std::string_view kind = "mixture";

  static void write(SepsetOut& out, const Mixture<E, T>& model) {
    out.matrix("weights", model.weights());
    EmissionRecords<E>::write(out, model.components());
  }

  static Mixture<E, T> read(SepsetText& in) {
    const auto weights = in.matrix<RealVector<T>>("weights");
    return {weights, EmissionRecords<E>::read(in)};
  }
};

}  // namespace sepset::io
