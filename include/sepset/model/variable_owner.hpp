#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sepset/core/real_variable.hpp"
#include "sepset/core/registry.hpp"

namespace sepset::detail {

inline void require_all_real(const Registry& variables) {
  for (const Variable<>& variable : variables) {
    if (!variable.is_real())
      fail<InvalidModel>({"variable '", variable.name(), "' is discrete, which takes a HybridNetwork"});
  }
}

/// The variables of a model. Engines, evidence and copies share the registry until the model adds to it.
template <typename Model>
class VariableOwner {
 public:
  /// A variable of type `bool`, an enum class, or `Count<N>`.
  /// Every form throws `InvalidModel` for an empty or repeated name or label.
  template <StaticDomain D>
  Variable<D> add_variable(std::string name) {
    return announce(editable().template add<D>(std::move(name)));
  }
  /// A variable with these state labels.
  Variable<> add_variable(std::string name, std::vector<std::string> labels) {
    return announce(editable().add(std::move(name), std::move(labels)));
  }
  /// A variable with states "0", "1", ...
  Variable<> add_variable(std::string name, std::size_t cardinality) {
    return announce(editable().add(std::move(name), cardinality));
  }

  /// With the states, or the dimension, of a variable of any model.
  Variable<> add_variable_like(std::string name, const Variable<>& other) {
    return announce(editable().add_like(std::move(name), other));
  }

  /// `count` such variables at once, called `name_of(0)`, `name_of(1)`, ..., in half the memory.
  template <std::invocable<std::size_t> NameOf>
  void add_variables(std::size_t count, std::size_t cardinality, const NameOf& name_of) {
    editable().add_many(count, cardinality, name_of, [&] { static_cast<Model&>(*this).variable_added(); });
  }

  /// Gives a model without variables those of another, so that their handles work in both. Else `InvalidModel`.
  template <HasVariables Other>
  void share_variables(const Other& other) {
    if (registry_->size() > 0) fail<InvalidModel>({"only a model without variables can share another's"});
    registry_ = std::const_pointer_cast<Registry>(std::shared_ptr<const Registry>{other.shared_variables()});
    for (Index variable = 0; variable < registry_->size(); ++variable)
      static_cast<Model&>(*this).variable_added();
  }

  /// Throws `InvalidArgument` if there is no such variable.
  [[nodiscard]] Variable<> variable(std::string_view name) const { return registry_->at(name); }

  /// A typed handle, checked against the variable's labels as `Registry::typed` describes.
  template <StaticDomain D>
  [[nodiscard]] Variable<D> variable(std::string_view name) const {
    return registry_->template typed<D>(registry_->at(name));
  }

  template <RealValue V>
  [[nodiscard]] RealVariable<real_dimension<V>> variable(std::string_view name) const {
    return RealVariable<real_dimension<V>>{registry_->at(name)};
  }

  [[nodiscard]] const Registry& variables() const noexcept { return *registry_; }
  [[nodiscard]] std::shared_ptr<const Registry> shared_variables() const noexcept { return registry_; }

 protected:
  template <RealValue V>
  RealVariable<real_dimension<V>> add_real(std::string name, Eigen::Index dimension) {
    if (real_dimension<V> != Eigen::Dynamic && dimension != real_dimension<V>)
      fail<InvalidModel>({"the type of '", name, "' has dimension ", real_dimension<V>, ", not ", dimension});
    return RealVariable<real_dimension<V>>{announce(editable().add_real(std::move(name), dimension))};
  }

 private:
  SEPSET_NOINLINE Registry& editable() {
    if (registry_.use_count() > 1) registry_ = detail::make_shared<Registry>(*registry_);
    return *registry_;
  }

  template <Domain D>
  Variable<D> announce(Variable<D> variable) {
    static_cast<Model&>(*this).variable_added();
    return variable;
  }

  std::shared_ptr<Registry> registry_ = detail::make_shared<Registry>();
};

}  // namespace sepset::detail
