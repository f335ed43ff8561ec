#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sepset/io/definitions.hpp"
#include "sepset/io/sepset_text.hpp"
#include "sepset/model/gaussian_field.hpp"
#include "sepset/model/gaussian_network.hpp"

// The `.sepset` records of models with real variables.
namespace sepset::io {

/// Adds the variables to the model, and calls `read_other(word)` on each other record, up to `end`.
template <GaussianModel Model, std::invocable<const Token&> ReadOther>
void read_real_records(SepsetText& in, Model& model, const ReadOther& read_other) {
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
        read_other(word);
      }
    });
  }
  in.scanner.rewind(word.offset);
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
    Network net;
    Definitions<std::void_t<Network>> definitions;
    std::vector<bool> has_distribution;
    read_real_records(in, net, [&](const Token& word) {
      if (!word.is("cpd") && !(Hybrid && word.is("table")))
        in.scanner.unexpected(word, "'real', 'variable', 'cpd', 'table' or 'end'");
      const Scope scope = in.scope(net.variables());
      claim_child(scope, has_distribution);
      const std::vector<Index> indices = scope.indices_in(net.variables());
      if constexpr (Hybrid) {
        if (word.is("table"))
          return definitions.add(indices, word.offset,
                                 [&net, table = in.doubles()](const AnyFamily& family) mutable {
                                   net.set_cpt(family, std::move(table));
                                 });
      }
      definitions.add(indices, word.offset,
                      [&net, all = read_functions(in, scope)](const AnyFamily& family) mutable {
                        net.set_cpds(family, std::move(all));
                      });
    });
    definitions.set_all(net.variables(), in.scanner);
    has_distribution.resize(net.variables().size());
    for (const Variable<>& variable : net.variables()) {
      if (!has_distribution[variable.index()])
        detail::fail<InvalidModel>({"variable '", variable.name(), "' has no distribution"});
    }
    return net;
  }

 private:
  static std::vector<LinearGaussian> read_functions(SepsetText& in, const Scope& family) {
    const Variable<>& child = family[family.size() - 1];
    std::vector<LinearGaussian> functions;
    for (const std::size_t count = entry_count(family.extents()); functions.size() < count;) {
      functions.push_back({in.doubles(), in.doubles(), in.doubles()});
      // The short forms of a variance would let a small file ask for a large matrix.
      if (functions.back().variance.size() != std::size_t{child.dimension()} * child.dimension())
        detail::fail<InvalidModel>(
            {"the variance of '", child.name(), "' must be ", child.dimension(), " by ", child.dimension()});
    }
    return functions;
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
    Field field;
    read_real_records(in, field, [&](const Token& word) {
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
    return field;
  }
};

}  // namespace sepset::io
