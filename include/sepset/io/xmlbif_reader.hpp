#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "sepset/io/network_builder.hpp"
#include "sepset/io/xml.hpp"

namespace sepset::io {

/// The content of a `BIF` element: XMLBIF 0.3, or 0.2, in whose tables the child's state is slowest.
template <std::floating_point T>
class XmlBifReader {
 public:
  explicit XmlBifReader(XmlReader& xml) noexcept : xml_(xml), builder_(xml.in) {}

  TableNetwork<T> read(const XmlReader::Element& root) && {
    // Tools that write 0.3 sometimes keep the older element's name.
    is_new_ = xml_.attribute(root, "VERSION").text.starts_with("0.3");
    bool has_network = false;
    for (XmlReader::Element element; xml_.child(element);) {
      if (!element.is("NETWORK"))
        xml_.in.fail_at(element.offset, {"expected <NETWORK>, found <", element.name, ">"});
      if (std::exchange(has_network, true))
        xml_.in.fail_at(element.offset, {"the file holds a second network; save each to its own"});
      read_network();
    }
    if (!has_network) xml_.in.fail_at(root.offset, {"expected a <NETWORK> in this element"});
    for (Definition& definition : definitions_) {
      std::vector<Index> parents;
      for (const XmlReader::Text& parent : definition.parents) parents.push_back(builder_.find(parent.token()));
      builder_.set_table(
          builder_.open(builder_.find(definition.child.token()), std::move(parents), definition.offset),
          std::move(definition.table), definition.is_old);
    }
    return std::move(builder_).finish();
  }

 private:
  /// Kept until all variables are known.
  struct Definition {
    std::size_t offset;
    bool is_old;
    XmlReader::Text child{};
    std::vector<XmlReader::Text> parents{};
    std::vector<T> table{};
  };

  void skip_property(const XmlReader::Element& element, std::string_view expected) {
    if (!element.is("PROPERTY"))
      xml_.in.fail_at(element.offset, {"expected ", expected, " or <PROPERTY>, found <", element.name, ">"});
    xml_.skip();
  }

  void read_network() {
    for (XmlReader::Element element; xml_.child(element);) {
      if (element.is("VARIABLE")) {
        read_variable(element);
      } else if (element.is("DEFINITION") || element.is("PROBABILITY")) {
        read_definition({element.offset, element.is("PROBABILITY") && !is_new_});
      } else {
        element.is("NAME") ? xml_.skip() : skip_property(element, "<VARIABLE>, <DEFINITION>");
      }
    }
  }

  void read_variable(const XmlReader::Element& variable) {
    XmlReader::Text name{{}, variable.offset};
    std::string kind = xml_.attribute(variable, "TYPE").text;
    std::vector<std::string> labels;
    bool has_name = false;
    for (XmlReader::Element element; xml_.child(element);) {
      if (element.is("NAME")) {
        xml_.require_first(element, has_name);
        name = xml_.content();
      } else if (element.is("OUTCOME") || element.is("VALUE")) {
        labels.push_back(xml_.content().text);
      } else if (element.is("TYPE") && (kind.empty() || kind == "nature")) {
        kind = xml_.content().text;
      } else {
        element.is("TYPE") ? xml_.skip() : skip_property(element, "<NAME>, <OUTCOME>");
      }
    }
    if (!kind.empty() && kind != "nature" && kind != "chance" && kind != "discrete")
      builder_.refuse_node(name.token(), kind);
    builder_.declare(name.token(), std::move(labels));
  }

  void read_definition(Definition definition) {
    for (XmlReader::Element element; xml_.child(element);) {
      if (element.is("FOR") && definition.child.text.empty()) {
        definition.child = xml_.content();
      } else if (element.is("GIVEN")) {
        definition.parents.push_back(xml_.content());
      } else if (element.is("TABLE") && definition.table.empty()) {
        definition.offset = element.offset;
        definition.table = xml_.numbers<T>("a probability");
      } else {
        skip_property(element, "one <FOR>, <GIVEN>, one <TABLE>");
      }
    }
    if (definition.child.text.empty())
      xml_.in.fail_at(definition.offset, {"expected a <FOR> in this definition"});
    definitions_.push_back(std::move(definition));
  }

  XmlReader& xml_;
  NetworkBuilder<TableNetwork<T>> builder_;
  std::vector<Definition> definitions_;
  bool is_new_ = false;
};

}  // namespace sepset::io
