#pragma once

#include "sepset/family/state_space_model.hpp"
#include "sepset/io/sepset_text.hpp"

namespace sepset::io {

template <LinearStateSpace Model>
struct Records<Model> {
  static constexpr std::string_view kind = "state_space_model";

  static void write(SepsetOut& out, const Model& model) {
    const Model whole = model.checked();
    for_each_member(whole, [&](std::string_view name, const auto& matrix) { out.matrix(name, matrix); });
  }

  static Model read(SepsetText& in) {
    Model model;
    for_each_member(model, [&]<typename Matrix>(std::string_view name, Matrix& matrix) {
      matrix = in.matrix<Matrix>(name);
    });
    return model.checked();
  }

 private:
  template <typename Self, typename Visit>
  static void for_each_member(Self& model, const Visit& visit) {
    visit("transition", model.transition);
    visit("process_noise", model.process_noise);
    visit("emission", model.emission);
    visit("observation_noise", model.observation_noise);
    visit("initial_mean", model.initial_mean);
    visit("initial_covariance", model.initial_covariance);
    visit("state_offset", model.state_offset);
    visit("observation_offset", model.observation_offset);
  }
};

}  // namespace sepset::io
