#pragma once

#include <algorithm>
#include <charconv>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sepset/io/scanner.hpp"

// As much of XML as model files use. A general parser would give no places for the errors in a model, and would
// refuse JavaBayes's `<?XML`. Entities are the predefined and numbered ones, so nothing is ever fetched or
// expanded.
namespace sepset::io {

inline constexpr std::size_t max_xml_depth = 256;

/// Markup stays text, and white space survives trimming. Throws `FileError` for what XML cannot hold.
inline std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char& c : text) {
    const bool is_space =
        c == '\t' || c == '\n' || c == '\r' || (c == ' ' && (&c == &text.front() || &c == &text.back()));
    if (static_cast<unsigned char>(c) < ' ' && !is_space)
      detail::fail<FileError>({"XML cannot hold the control code in '", text, "'"});
    const char* const entity = c == '&'   ? "&amp;"
                               : c == '<' ? "&lt;"
                               : c == '>' ? "&gt;"
                               : c == '"' ? "&quot;"
                                          : nullptr;
    entity != nullptr ? escaped += entity
    : is_space        ? escaped += detail::text({"&#", int{c}, ";"})
                      : escaped += c;
  }
  return escaped;
}

/// Walks the elements in order. Each that `child` returns must be read to its end before the next.
class XmlReader {
 public:
  struct Element {
    std::string_view name;  ///< Without a namespace's prefix.
    std::size_t offset = 0;
    std::vector<std::pair<std::string_view, Token>> attributes{};

    [[nodiscard]] bool is(std::string_view other) const { return detail::same_letters(name, other); }
  };
  struct Text {
    std::string text;
    std::size_t offset = 0;

    [[nodiscard]] Token token() const noexcept { return {text, offset}; }
  };

  Scanner in;

  XmlReader(std::string_view text, std::string_view source)
      : in(text, source, {"", "", ""}), text_(text), position_(in.offset()) {
    if (!rest().starts_with("<?")) return;
    const std::string declaration = detail::in_lower_case(rest().substr(0, rest().substr(0, 200).find("?>")));
    is_latin1_ = declaration.find("iso-8859-1\"") != std::string::npos ||
                 declaration.find("iso-8859-1'") != std::string::npos;
  }

  /// Opens the next element within the open one, or else closes that and returns false.
  bool child(Element& element) {
    while (true) {
      if (std::exchange(is_empty_, false)) return close();
      position_ = std::min(text_.find('<', position_), text_.size());
      if (position_ == text_.size() && open_.empty()) return false;
      if (skip_remark() || cdata() != nullptr) continue;
      if (at_end_tag()) return close();
      open(element);
      return true;
    }
  }

  /// Passes over the rest of the open element.
  void skip() {
    Element ignored;
    for (const std::size_t depth = open_.size(); open_.size() >= depth;) child(ignored);
  }

  /// Empty if it has none.
  [[nodiscard]] Text attribute(const Element& element, std::string_view name) const {
    const Token* found = nullptr;
    for (const auto& [own, value] : element.attributes) {
      if (detail::same_letters(own, name) && std::exchange(found, &value) != nullptr)
        in.fail_at(value.offset, {"<", element.name, "> has the attribute '", name, "' twice"});
    }
    return found != nullptr ? Text{decoded(found->text, found->offset), found->offset}
                            : Text{{}, element.offset};
  }

  /// For an element that may come only once, where a second would silently replace the first.
  void require_first(const Element& element, bool& is_seen) const {
    if (std::exchange(is_seen, true)) in.fail_at(element.offset, {"<", element.name, "> is given twice"});
  }

  /// The open element's content, without the white space around it.
  Text content() {
    Text whole{{}, position_};
    std::size_t kept = 0;
    for_each_piece([&](std::string_view piece, bool is_literal) {
      if (!is_literal && whole.text.empty())
        piece.remove_prefix(std::min(piece.find_first_not_of(blanks), piece.size()));
      const std::size_t end = is_literal ? piece.size() : piece.find_last_not_of(blanks) + 1;
      whole.text += decoded(piece.substr(0, end), offset_of(piece), is_literal);
      if (end > 0) kept = whole.text.size();
      whole.text += piece.substr(end);
    });
    whole.text.resize(kept);
    return whole;
  }

  /// The open element's content, as numbers between white space.
  template <typename Number>
  std::vector<Number> numbers(std::string_view what) {
    std::vector<Number> values;
    for_each_piece([&](std::string_view piece, bool /*is_literal*/) {
      for (in.restrict_to(piece); !in.peek_is_end();) values.push_back(in.number<Number>(what));
    });
    return values;
  }

  /// The open element's content, as words between white space.
  std::vector<Text> words() {
    std::vector<Text> all;
    for_each_piece([&](std::string_view piece, bool is_literal) {
      for (in.restrict_to(piece); !in.peek_is_end();) {
        const Token word = in.next();
        all.push_back({decoded(word.text, word.offset, is_literal), word.offset});
      }
    });
    return all;
  }

 private:
  static constexpr std::string_view blanks = " \t\r\n";

  [[nodiscard]] std::string_view rest() const noexcept { return text_.substr(position_); }
  [[nodiscard]] std::size_t offset_of(std::string_view piece) const noexcept {
    return static_cast<std::size_t>(piece.data() - text_.data());
  }
  void skip_blanks() noexcept {
    position_ = std::min(text_.find_first_not_of(blanks, position_), text_.size());
  }
  bool accept(std::string_view mark) noexcept {
    const bool is_there = rest().starts_with(mark);
    position_ += is_there ? mark.size() : 0;
    return is_there;
  }
  void expect(std::string_view mark) {
    if (!accept(mark))
      in.fail_at(position_, {"expected '", mark, position_ == text_.size() ? "', but the file ends" : "'"});
  }

  /// What lies before the mark, which is passed too.
  std::string_view take_until(std::string_view mark) {
    const std::size_t end = text_.find(mark, position_);
    if (end == std::string_view::npos)
      in.fail_at(position_, {"expected '", mark, "' to close this, but the file ends"});
    const std::string_view taken = rest().substr(0, end - position_);
    position_ = end + mark.size();
    return taken;
  }

  std::string_view take_name() {
    const std::string_view name = rest().substr(0, rest().find_first_of(" \t\r\n=/<>"));
    if (name.empty()) in.fail_at(position_, {"expected the name of an element or attribute"});
    position_ += name.size();
    skip_blanks();
    return name;
  }

  /// A comment, an instruction or a declaration. Those within a document type come one by one.
  bool skip_remark() {
    if (const bool is_comment = accept("<!--"); is_comment || accept("<?")) {
      take_until(is_comment ? "-->" : "?>");
      return true;
    }
    if (rest().starts_with("<![CDATA[") || !accept("<!")) return false;
    while (position_ < text_.size() && !accept(">") && !accept("[")) {
      const std::string_view mark = text_.substr(position_++, 1);
      if (mark == "\"" || mark == "'") take_until(mark);
    }
    return true;
  }

  /// Null if none starts here.
  const std::string_view* cdata() { return accept("<![CDATA[") ? &(literal_ = take_until("]]>")) : nullptr; }

  bool at_end_tag() {
    const std::size_t start = position_;
    if (start == text_.size()) in.fail_at(start, {"expected </", open_.back(), ">, but the file ends"});
    if (!accept("</")) return false;
    const std::string_view name = take_name();
    if (open_.empty()) in.fail_at(start, {"</", name, "> closes no element"});
    if (name != open_.back()) in.fail_at(start, {"expected </", open_.back(), ">, found </", name, ">"});
    expect(">");
    return true;
  }

  bool close() noexcept {
    open_.pop_back();
    return false;
  }

  void open(Element& element) {
    element.offset = position_++;
    if (open_.size() == max_xml_depth)
      in.fail_at(element.offset, {"elements are nested deeper than the limit of ", max_xml_depth});
    const std::string_view name = open_.emplace_back(take_name());
    element.name = name.substr(name.find(':') + 1);
    element.attributes.clear();
    while (!(is_empty_ = accept("/>")) && !accept(">")) {
      const std::string_view attribute = take_name();
      expect("=");
      skip_blanks();
      const std::string_view quote = rest().starts_with('\'') ? "'" : "\"";
      expect(quote);
      const std::string_view value = take_until(quote);
      element.attributes.emplace_back(attribute, Token{value, offset_of(value)});
      skip_blanks();
    }
  }

  /// Calls `visit(text, is_literal)` up to the open element's end.
  template <typename Visit>
  void for_each_piece(const Visit& visit) {
    while (!std::exchange(is_empty_, false)) {
      const std::string_view piece = rest().substr(0, rest().find('<'));
      position_ += piece.size();
      visit(piece, false);
      if (at_end_tag()) break;
      if (cdata() != nullptr) {
        visit(literal_, true);
      } else if (!skip_remark()) {
        in.fail_at(position_, {"expected only text in <", open_.back(), ">"});
      }
    }
    close();
  }

  [[nodiscard]] std::string decoded(std::string_view raw, std::size_t offset, bool is_literal = false) const {
    std::string text;
    for (std::size_t i = 0; i < raw.size(); ++i) {
      if (raw[i] == '&' && !is_literal) {
        const std::string_view name = raw.substr(i + 1, raw.find(';', i) - i - 1);
        Utf8::encode(code_of(name, offset + i), std::back_inserter(text));
        i += name.size() + 1;
      } else if (is_latin1_) {
        Utf8::encode(static_cast<unsigned char>(raw[i]), std::back_inserter(text));
      } else {
        text += raw[i];
      }
    }
    return text;
  }

  [[nodiscard]] std::uint32_t code_of(std::string_view entity, std::size_t offset) const {
    for (const auto& [name, letter] :
         {std::pair{"lt", U'<'}, {"gt", U'>'}, {"amp", U'&'}, {"quot", U'"'}, {"apos", U'\''}}) {
      if (entity == name) return letter;
    }
    const bool is_hexadecimal = entity.starts_with("#x");
    std::uint32_t code = 0;
    const char* const end = entity.data() + entity.size();
    if (!entity.starts_with('#') ||
        std::from_chars(entity.data() + (is_hexadecimal ? 2 : 1), end, code, is_hexadecimal ? 16 : 10).ptr !=
            end ||
        code == 0 || !boost::locale::utf::is_valid_codepoint(code))
      in.fail_at(offset, {"expected an entity such as &amp; or &#233;, found '&", entity.substr(0, 20), "'"});
    return code;
  }

  std::string_view text_;
  std::size_t position_;
  std::vector<std::string_view> open_;
  std::string_view literal_;
  bool is_empty_ = false;  // The open element's tag closed it too.
  bool is_latin1_ = false;
};

}  // namespace sepset::io
