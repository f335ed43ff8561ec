"""Copies the headers for Doxygen, with only their public names and with every line in its place.

Doxygen cannot hide a base class and still list what is inherited from it. So each internal namespace is blanked here,
and the public members of an internal base are pasted into the classes that derive from it. This relies on the layout
that clang-format gives: namespaces and their classes start in the first column.

Usage: public_headers.py INCLUDE_DIRECTORY OUTPUT_DIRECTORY
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

LITERAL_OR_COMMENT = re.compile(r'''R"\((?s:.*?)\)"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])+'|//.*|/\*(?s:.*?)\*/''')
USING_DECLARATION = re.compile(r"^  using [^=;]*;", re.M)
CLASS_HEAD = re.compile(r"^(class|struct) (\w+)(?:<[^{;]*?>)?(\s+: [^{;]*?)? \{", re.M)


def code_of(text):
    """The text with spaces in place of its literals and comments."""
    return LITERAL_OR_COMMENT.sub(lambda match: re.sub(r".", " ", match[0]), text)


def blank(text):
    return "\n" * text.count("\n")


def declarations(text):
    """Splits the inside of a namespace or class into declarations, each with the comments above it."""
    pending, depth = "", 0
    for line, code in zip(text.splitlines(True), code_of(text).splitlines(True)):
        pending += line
        stands_alone = re.match(r"#|(inline )?namespace .*\{|\}  // namespace| ?(public|protected|private):", line)
        if depth > 0 or not stands_alone:
            depth += sum(map(code.count, "({")) - sum(map(code.count, ")}"))
        if depth == 0 and (stands_alone or code.rstrip().endswith((";", "}"))):
            yield pending
            pending = ""
    yield pending


def scoped_declarations(text):
    """Yields (namespace, declaration), with None for a line that opens or closes a namespace."""
    scopes = []
    for declaration in declarations(text):
        if opened := re.search(r"^(?:inline )?namespace (\S+) \{", declaration, re.M):
            scopes.append(opened[1])
            yield None, declaration
        elif re.search(r"^\}  // namespace", declaration, re.M):
            scopes.pop()
            yield None, declaration
        else:
            yield "::".join(scopes), declaration


def split_list(text):
    """Splits at the commas that are outside angle brackets."""
    items, depth = [""], 0
    for character in text:
        depth += (character == "<") - (character == ">")
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    return [" ".join(item.split()) for item in items if item.strip()]


@dataclass
class Class:
    name: str
    parameters: list
    before: str  # its comment, template line and name
    bases: list  # (is public, name, template arguments)
    base_clause: str
    members: list  # (is listed in the reference, text)
    after: str


def parse_class(declaration):
    code = code_of(declaration)
    head = CLASS_HEAD.search(code)
    if not head:
        return None
    is_struct = head[1] == "struct"
    template = re.search(r"template <(.*)>", code[: head.start()], re.S)
    parameters = [re.findall(r"\w+", item.split("=")[0])[-1] for item in split_list(template[1] if template else "")]
    clause = head[3] or ""
    bases = []
    for base in split_list(clause.strip().removeprefix(":")):
        access, name, arguments = re.fullmatch(r"(?:(public|protected|private) )?([\w:]+)(?:<(.*)>)?.*", base).groups()
        bases.append((access == "public" or (is_struct and not access), name, split_list(arguments or "")))
    end = code.rindex("}")
    members, is_public = [], is_struct
    for member in declarations(declaration[head.end() : end]):
        if label := re.search(r"^ ?(public|protected|private):", member, re.M):
            is_public = label[1] == "public"
        is_listed = is_public and not label and not re.search(r"/// For engines|friend [^(]*;", member)
        members.append((is_listed, member))
    return Class(head[2], parameters, declaration[: head.end() - 2 - len(clause)], bases, clause, members, declaration[end:])


def member_name(member):
    pattern = r"\busing (?:[^=;]*::)?(\w+)|\b(?:class|struct) (\w+) |(operator\W+|\b(?!requires\b)\w+)\("
    named = re.search(pattern, code_of(member))
    return named and named[named.lastindex]


def inherited(derived, namespace, classes):
    """The members that a class takes from its internal bases, and the bases that remain."""
    members, remaining = [], []
    own = [text for is_listed, text in derived.members if is_listed]
    exposed = {member_name(text) for text in own if USING_DECLARATION.search(text)}
    hidden = {member_name(text) for text in own} - exposed - {None}
    for is_public, name, arguments in derived.bases:
        key = next((key for key in (f"{namespace}::{name}", f"sepset::{name}") if key in classes), None)
        # Doxygen shows a public base by itself, but takes a template's own specialisation for a cycle.
        if key is None or (key == f"sepset::{name}" and "::" not in name and is_public and name != derived.name):
            remaining += [name + (f"<{', '.join(arguments)}>" if arguments else "")] * is_public
            continue
        base, given = classes[key], dict(zip(classes[key].parameters, arguments))
        further, further_bases = inherited(base, key.rpartition("::")[0], classes)
        remaining += further_bases * is_public
        declared = [text for is_listed, text in base.members if is_listed and not USING_DECLARATION.search(text)]
        for text in declared + further:
            known_as = member_name(text)
            is_constructor = known_as == base.name
            if known_as in exposed or (is_public and not is_constructor and known_as not in hidden):
                if is_constructor:
                    text = text.replace(f"{base.name}(", f"{derived.name}(", 1)
                # The template arguments go in, outside comments. An engine lacks the queries whose result is void.
                text = re.sub(r"//.*|\w+", lambda word: given.get(word[0], word[0]).removesuffix("..."), text)
                if not re.search(r"!std::is_void_v<void>|using \w+ = void;", text):
                    members.append(re.sub(r"\s+requires\(!std::is_void_v<.*>\)", "", text))
    return members, remaining


def on_one_line(member):
    member = re.sub(r"^((?: *///(?!<).*\n)+)", lambda run: f"/** {run[0].replace('///', '')} */ ", member, flags=re.M)
    member = re.sub(r"///<(.*)", r"/**<\1 */", member)
    return " ".join(LITERAL_OR_COMMENT.sub(lambda match: "" if match[0].startswith("//") else match[0], member).split())


def public_class(parsed, classes):
    members, bases = inherited(parsed, "sepset", classes)
    clause = " : " + ", ".join("public " + base for base in bases) if bases else ""
    own = "".join(
        text if is_listed and not (members and USING_DECLARATION.search(text)) else blank(text)
        for is_listed, text in parsed.members
    )
    pasted = " ".join(map(on_one_line, members))
    return f"{parsed.before}{clause}{blank(parsed.base_clause)} {{ public: {own} {pasted} {parsed.after}"


def public_header(scoped, module, classes):
    text = ""
    for namespace, declaration in scoped:
        if namespace != "sepset":
            text += blank(declaration)
        elif parsed := parse_class(declaration):
            text += public_class(parsed, classes)
        else:
            text += declaration
    # Without parentheses, Doxygen ends a constraint such as `Model::is_directed` at the colons.
    text = re.sub(r"\brequires ((?!std::)\w+::(?:template )?\w+(?:<\w+>)?)", r"requires (\1)", text)
    return f"namespace sepset {{ /** @addtogroup {module} */ /** @{{ */ {text}/** @}} */ }}\n"


def main(source, target):
    headers = {path.relative_to(source): list(scoped_declarations(path.read_text())) for path in source.rglob("*.hpp")}
    classes = {}
    for scoped in headers.values():
        for namespace, declaration in scoped:
            if namespace and (parsed := parse_class(declaration)):
                classes.setdefault(f"{namespace}::{parsed.name}", parsed)
    for path, scoped in headers.items():
        if any(namespace == "sepset" and declaration.strip() for namespace, declaration in scoped):
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            (target / path).write_text(public_header(scoped, path.parts[1].removesuffix(".hpp"), classes))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
