#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "sepset/io/network_builder.hpp"
#include "sepset/io/xml.hpp"

namespace sepset::io {

/// The content of GeNIe's `smile` element. Nodes and states go by their `id`.
template <std::floating_point T>
class XdslReader {
  using Builder = NetworkBuilder<TableNetwork<T>>;

 public:
  explicit XdslReader(XmlReader& xml) noexcept : xml_(xml), builder_(xml.in) {}

  TableNetwork<T> read(const XmlReader::Element& root) && {
    bool has_nodes = false;
    for (XmlReader::Element section; xml_.child(section);) {
      if (section.is("dynamic"))
        xml_.in.fail_at(section.offset,
                        {"this is a dynamic network, which is not supported; save it unrolled"});
      has_nodes = has_nodes || section.is("nodes");
      if (!section.is("nodes")) section.is("extensions") ? check_origin() : xml_.skip();
      for (XmlReader::Element element; section.is("nodes") && xml_.child(element);) read_node(element);
    }
    if (!has_nodes) xml_.in.fail_at(root.offset, {"expected <nodes> in this element"});
    for (Index child = 0; child < nodes_.size(); ++child) define(child, nodes_[child]);
    return std::move(builder_).finish();
  }

 private:
  enum class Kind : std::uint8_t { table, deterministic, noisy_max };
  /// Kept until all nodes are known.
  struct Node {
    Kind kind;
    std::size_t offset;
    std::vector<XmlReader::Text> parents{};
    std::vector<T> numbers{};
    std::vector<XmlReader::Text> outcomes{};
    std::vector<Index> strengths{};
  };

  /// aGrUM writes the first parent fastest, unlike GeNIe. Were that mended, a guess either way would go wrong.
  void check_origin() {
    for (XmlReader::Element element; xml_.child(element); xml_.skip()) {
      const XmlReader::Text app = xml_.attribute(element, "app");
      if (app.text.starts_with("aGrUM") &&
          std::ranges::any_of(nodes_, [](const Node& node) { return node.parents.size() > 1; }))
        xml_.in.fail_at(app.offset, {"aGrUM wrote this file, and lays out XDSL tables unlike GeNIe; have it "
                                     "save .bif, .bifxml or .net"});
    }
  }

  void read_node(const XmlReader::Element& element) {
    const XmlReader::Text name = xml_.attribute(element, "id");
    Node node{element.is("cpt")             ? Kind::table
              : element.is("deterministic") ? Kind::deterministic
                                            : Kind::noisy_max,
              element.offset};
    if (node.kind == Kind::noisy_max && !element.is("noisymax"))
      builder_.refuse_node(name.token(), element.name);
    std::vector<std::string> labels;
    bool has_parents = false;
    bool has_distribution = false;
    bool has_strengths = false;
    for (XmlReader::Element part; xml_.child(part);) {
      if (part.is("parents")) {
        xml_.require_first(part, has_parents);
        node.parents = xml_.words();
      } else if (part.is("probabilities") || part.is("parameters")) {
        xml_.require_first(part, has_distribution);
        node.offset = part.offset;
        node.numbers = xml_.numbers<T>("a probability");
      } else if (part.is("resultingstates")) {
        xml_.require_first(part, has_distribution);
        node.outcomes = xml_.words();
      } else if (part.is("strengths")) {
        xml_.require_first(part, has_strengths);
        node.strengths = xml_.numbers<Index>("a state's number");
      } else {
        if (part.is("state")) labels.push_back(xml_.attribute(part, "id").text);
        xml_.skip();
      }
    }
    builder_.declare(name.token(), std::move(labels));
    nodes_.push_back(std::move(node));
  }

  void define(Index child, Node& node) {
    std::vector<Index> parents;
    for (const XmlReader::Text& parent : node.parents) parents.push_back(builder_.find(parent.token()));
    const auto own = builder_.open(child, std::move(parents), node.offset);
    if (node.kind == Kind::noisy_max) return builder_.set_noisy_max(own, effects_of(own, node), true);
    if (node.kind == Kind::deterministic) {
      builder_.require_count(own, node.outcomes.size(), own.rows, node.offset, "resulting states");
      node.numbers.assign(own.rows * own.columns, 0);
      for (std::size_t row = 0; row < own.rows; ++row) {
        const XmlReader::Text& outcome = node.outcomes[row];
        node.numbers[row * own.columns + xml_.in.at(outcome.offset, [&] {
          return builder_.child_of(own).state(outcome.text);
        })] = 1;
      }
    }
    builder_.set_table(own, std::move(node.numbers));
  }

  /// `strengths` says which state of its parent each row of the parameters belongs to.
  std::vector<T> effects_of(const typename Builder::Conditional& own, const Node& node) const {
    const std::vector<std::size_t> firsts = builder_.effect_rows(own);
    builder_.require_count(own, node.strengths.size(), firsts.back(), node.offset, "strengths");
    builder_.require_count(own, node.numbers.size(), (firsts.back() + 1) * own.columns, node.offset);
    std::vector<T> effects = node.numbers;
    std::vector<bool> is_placed(firsts.back());
    for (std::size_t axis = 0; axis + 1 < firsts.size(); ++axis) {
      for (std::size_t row = firsts[axis]; row < firsts[axis + 1]; ++row) {
        const std::size_t place = firsts[axis] + node.strengths[row];
        if (place >= firsts[axis + 1] || is_placed[place])
          xml_.in.fail_at(node.offset, {"the strengths of '", builder_.child_of(own).name(),
                                        "' must list each state of '", node.parents[axis].text, "' once"});
        is_placed[place] = true;
        std::copy_n(&node.numbers[row * own.columns], own.columns, &effects[place * own.columns]);
      }
    }
    return effects;
  }

  XmlReader& xml_;
  Builder builder_;
  std::vector<Node> nodes_;
};

}  // namespace sepset::io
