#pragma once

#include "sepset/family/topic_model.hpp"
#include "sepset/io/sepset_text.hpp"

namespace sepset::io {

template <std::same_as<double> T>
struct Records<BasicTopicModel<T>> {
  static constexpr std::string_view kind = "topic_model";

  static void write(SepsetOut& out, const BasicTopicModel<T>& model) {
    out.text += "document_prior";
    out.number(model.document_prior());
    out.text += '\n';
    out.matrix("topics", model.topics());
  }

  static BasicTopicModel<T> read(SepsetText& in) {
    in.scanner.expect("document_prior");
    const auto prior = in.scanner.number<double>("a number");
    return {in.matrix<RealMatrix<T>>("topics"), prior};
  }
};

}  // namespace sepset::io
