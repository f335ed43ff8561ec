#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sepset/family/graph_crf.hpp"
#include "sepset/family/linear_chain_crf.hpp"
#include "sepset/io/sepset_text.hpp"

namespace sepset::io {

template <typename T>
struct Records<BasicLinearChainCrf<T>> {
  static constexpr std::string_view kind = "linear_chain_crf";

  static void write(SepsetOut& out, const BasicLinearChainCrf<T>& crf) {
    out.text += "labels";
    out.names(crf.labels());
    out.text += '\n';
    out.matrix("transitions", crf.transitions());
    out.text += "weights [\n";
    for (const CrfWeight& weight : crf.weights()) {
      out.quote(weight.feature);
      out.number(weight.label);
      out.number(weight.value);
      out.text += '\n';
    }
    out.text += "]\n";
  }

  static BasicLinearChainCrf<T> read(SepsetText& in) {
    in.scanner.expect("labels");
    const std::vector<std::string> labels = in.names();
    auto transitions = in.matrix<RealMatrix<T>>("transitions");
    in.scanner.expect("weights");
    const auto weight = [&] {
      return CrfWeight{in.quoted(), in.scanner.number<State>("a label's index"),
                       in.scanner.number<T>("a weight")};
    };
    return {labels, std::move(transitions), in.list(weight)};
  }
};

template <typename Field>
struct Records<BasicGraphCrf<Field>> {
  static constexpr std::string_view kind = "graph_crf";

  static void write(SepsetOut& out, const BasicGraphCrf<Field>& crf) {
    out.text += "tables [\n";
    for (const CrfTable& table : crf.tables()) {
      out.quote(table.feature);
      out.list(table.extents);
      out.list(table.weights);
      out.text += '\n';
    }
    out.text += "]\n";
  }

  static BasicGraphCrf<Field> read(SepsetText& in) {
    in.scanner.expect("tables");
    return BasicGraphCrf<Field>{in.list([&] { return CrfTable{in.quoted(), in.indices(), in.doubles()}; })};
  }
};

}  // namespace sepset::io
