#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "sepset/factor/scope.hpp"
#include "sepset/io/file.hpp"
#include "sepset/io/xml.hpp"

namespace sepset {

/// What GeNIe's diagnosis marks in an XDSL file, in the file's order. Other nodes are auxiliary.
struct DiagnosisRoles {
  Scope targets;                    ///< What is to be diagnosed.
  std::vector<Observation> faults;  ///< The targets' faulty states, each as `variable.is(state)`.
  Scope observations;               ///< What can be seen or tested.
};

namespace io {

/// Reads the open node to its end.
inline void read_role(XmlReader& xml, const XmlReader::Element& node, const Registry& variables,
                      DiagnosisRoles& roles) {
  const XmlReader::Text role = xml.attribute(node, "diagtype");
  if (role.text.empty() || role.text == "auxiliary") return xml.skip();
  const bool is_target = role.text == "target";
  if (!is_target && role.text != "observation")
    xml.in.fail_at(role.offset,
                   {"expected the diagtype target, observation or auxiliary, found '", role.text, "'"});
  const XmlReader::Text name = xml.attribute(node, "id");
  const Variable<> variable = xml.in.at(name.offset, [&] { return variables.at(name.text); });
  (is_target ? roles.targets : roles.observations).push_back(variable);
  for (XmlReader::Element part; xml.child(part); xml.skip()) {
    const std::string fault = xml.attribute(part, "fault").text;
    if (!is_target || !part.is("state") || (fault != "true" && fault != "1")) continue;
    const XmlReader::Text state = xml.attribute(part, "id");
    roles.faults.push_back(xml.in.at(state.offset, [&] { return variable.is(state.text); }));
  }
}

}  // namespace io

/// The roles in XDSL text, matched to the model by name; none if it marks none. Throws `FileError`.
template <HasVariables Model>
[[nodiscard]] DiagnosisRoles parse_diagnosis_roles(std::string_view text, const Model& model,
                                                   std::string_view source = "model") {
  io::XmlReader xml{text, source};
  io::XmlReader::Element root;
  if (!xml.child(root) || !root.is("smile"))
    xml.in.fail_at(root.offset, {"expected the element <smile>; only XDSL files hold diagnostic roles"});
  DiagnosisRoles roles;
  for (io::XmlReader::Element section; xml.child(section);) {
    if (!section.is("nodes")) xml.skip();
    for (io::XmlReader::Element node; section.is("nodes") && xml.child(node);)
      io::read_role(xml, node, *model.shared_variables(), roles);
  }
  return roles;
}

/// The same from a file.
template <HasVariables Model>
[[nodiscard]] DiagnosisRoles read_diagnosis_roles(const std::filesystem::path& path, const Model& model) {
  return parse_diagnosis_roles(io::read_file(path), model, path.string());
}

}  // namespace sepset
