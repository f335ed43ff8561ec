#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sepset/io/sepset_text.hpp"
#include "sepset/model/gaussian_field.hpp"
#include "sepset/model/gaussian_network.hpp"

// The `.sepset` records of models with real variables.
namespace sepset::io {

/// Calls `read_other(word)` on each record that declares no variable, up to `end`.
template <GaussianModel Model, typename ReadOther>
Model read_real_model(SepsetText& in, const ReadOther& read_other) {
  Model model;
  Token word = in.scanner.next();
  for (; !word.is("end"); word = in.scanner.next()) {
    in.scanner.at(word.offset, [&] {
      if (word.is("real")) {
        std::string name = in.quoted();
        const auto dimension = in.scanner.number<Index>("a dimension");
        if (!Model::is_directed && model.variables().coordinate_count() + std::size_t{dimension} >
                                       max_cardinality + in.scanner.remaining())
          detail::fail<InvalidModel>({"the file is too short for so many coordinates"});
        model.template add_variable<Eigen::VectorXd>(std::move(name), dimension);
      } else if (word.is("variable")) {
        if constexpr (Model::is_hybrid) return in.read_variable(model);
        detail::fail<InvalidModel>({"variable '", in.quoted(), "' is discrete, which takes a HybridNetwork"});
      } else {
        read_other(word, model);
      }
    });
  }
  in.scanner.rewind(word.offset);
  return model;
}

template <bool Hybrid>
struct Records<LinearGaussianNetwork<Hybrid>> {
  using Network = LinearGaussianNetwork<Hybrid>;
  static constexpr std::string_view kind = "gaussian_network";

  static void write(SepsetOut& out, const Network& net) {
    for (const Variable<>& variable : net.variables()) out.write_variable(variable);
    for (const Variable<>& variable : net.variables()) {
      out.text += variable.is_real() ? "cpd" : "table";
      out.list((variable | net.parents(variable)).scope.indices_in(net.variables()));
      if (!variable.is_real()) out.list(net.cpt(variable).values());
      for (std::size_t i = 0; variable.is_real() && i < net.cpds(variable).size(); ++i) {
        const LinearGaussian& function = net.cpds(variable)[i];
        for (const Coefficients* part : {&function.intercept, &function.weights, &function.variance})
          out.list(part->values());
      }
      out.text += '\n';
    }
  }

  static Network read(SepsetText& in) {
    std::vector<bool> is_set;
    Network whole = read_real_model<Network>(in, [&](const Token& word, Network& net) {
      if (!word.is("cpd") && !(Hybrid && word.is("table")))
        in.scanner.unexpected(word, "'real', 'variable', 'cpd', 'table' or 'end'");
      const Family<dynamic, dynamic> family{in.scope(net.variables())};
      if (family.scope.empty()) detail::fail<InvalidModel>({"a conditional needs a variable"});
      const Variable<>& child = family.scope[family.scope.size() - 1];
      is_set.resize(net.variables().size());
      if (is_set[child.index()])
        detail::fail<InvalidModel>({"variable '", child.name(), "' has a distribution already"});
      is_set[child.index()] = true;
      if constexpr (Hybrid) {
        if (word.is("table")) return net.set_cpt(family, in.doubles());
      }
      std::vector<LinearGaussian> functions;
      for (const std::size_t count = entry_count(family.scope.extents()); functions.size() < count;) {
        functions.push_back({in.doubles(), in.doubles(), in.doubles()});
        // The short forms of a variance would let a small file ask for a large matrix.
        if (functions.back().variance.size() != std::size_t{child.dimension()} * child.dimension())
          detail::fail<InvalidModel>(
              {"the variance of '", child.name(), "' must be ", child.dimension(), " by ", child.dimension()});
      }
      net.set_cpds(family, std::move(functions));
    });
    for (const Variable<>& variable : whole.variables()) {
      if (variable.index() >= is_set.size() || !is_set[variable.index()])
        detail::fail<InvalidModel>({"variable '", variable.name(), "' has no distribution"});
    }
    return whole;
  }
};

template <std::same_as<GaussianField> Field>
struct Records<Field> {
  static constexpr std::string_view kind = "gaussian_field";

  static void write(SepsetOut& out, const Field& field) {
    for (const Variable<>& variable : field.variables()) out.write_variable(variable);
    const GaussianTerms& terms = field.gaussian_terms();
    for (Index term = 0; term < terms.size(); ++term) {
      const GaussianTerms::Form form = terms.form(term, {}, {});
      out.text += "factor";
      out.list(terms.variables(term));
      out.list(std::span{form.values, form.rows * (terms.coordinates(term).size() + 1)});
      out.number(form.log_scale);
      out.text += '\n';
    }
    for (const GaussianTerms::Entry& entry : terms.entries) {
      out.text += entry.column == no_index ? "information" : "precision";
      out.number(entry.row);
      if (entry.column != no_index) out.number(entry.column);
      out.number(entry.value);
      out.text += '\n';
    }
  }

  static Field read(SepsetText& in) {
    return read_real_model<Field>(in, [&](const Token& word, Field& field) {
      if (word.is("factor")) {
        const Scope scope = in.scope(field.variables());
        return field.add_factor({scope, GaussianRows{detail::coordinate_count(scope), in.doubles(),
                                                     in.scanner.number<double>("a log scale")}});
      }
      if (!word.is("precision") && !word.is("information"))
        in.scanner.unexpected(word, "'real', 'factor', 'precision', 'information' or 'end'");
      field.add_entry({in.scanner.number<Index>("a coordinate"),
                       word.is("precision") ? in.scanner.number<Index>("a coordinate") : no_index,
                       in.scanner.number<double>("a number")});
    });
  }
};

}  // namespace sepset::io
