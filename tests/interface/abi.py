"""The binary interface as lines of text: symbols, signatures, layouts and constants.

After an addition to the interface, record it with

    make install PREFIX=build/prefix && python3 tests/interface/abi.py build/prefix

A line that is already recorded is a promise, so this only ever adds lines.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BASELINE = Path(__file__).with_name("abi.txt")
HEADERS = "#include <seqwave/seqwave.h>\n#include <acl/acl.h>\n#include <aclnnop/acl_stft.h>\n"
OURS = re.compile("sqw_|acl", re.IGNORECASE)


def output(*command, stdin=None):
    return subprocess.check_output(command, input=stdin, text=True)


def include_flags(prefix):
    return [f"-I{prefix}/include", f"-I{next(prefix.rglob('aclnnop')).parent}"]


def libraries(prefix):
    return sorted(prefix.rglob("libseqwave*.so"))


def exported(library):
    return {line.split()[-1] for line in output("nm", "-D", "--defined-only", library).splitlines()}


def declarations(prefix):
    dump = ["-Xclang", "-ast-dump=json", "-fsyntax-only", "-xc", "-"]
    return json.loads(output("clang", *include_flags(prefix), *dump, stdin=HEADERS))["inner"]


def functions(nodes):
    """The type of each function that a library has to define."""
    return {
        node["name"]: node["type"]["qualType"]
        for node in nodes
        if node["kind"] == "FunctionDecl"
        and OURS.match(node["name"])
        and node.get("storageClass") != "static"
    }


def numbers(prefix, nodes):
    """Yields labels, each with the C expression for its number."""
    for node in nodes:
        members = [member for member in node.get("inner", []) if "name" in member]
        if node["kind"] == "EnumDecl":
            yield from (
                (f"enum {m['name']} =", m["name"]) for m in members if OURS.match(m["name"])
            )
        elif node["kind"] == "RecordDecl" and members and OURS.match(node.get("name", "")):
            struct = f"struct {node['name']}"
            if members[0]["name"] != "size":  # one that carries its size may grow
                yield f"{struct} has size", f"sizeof({struct})"
            for member in members:
                label = f"{struct}.{member['name']}: {member['type']['qualType']} at"
                yield label, f"offsetof({struct}, {member['name']})"
    macros = output("clang", *include_flags(prefix), "-dM", "-E", "-xc", "-", stdin=HEADERS)
    for name in re.findall(r"^#define (SQW_AUTO|SQW_MAX_\w+) ", macros, re.MULTILINE):
        yield f"macro {name} =", name


def evaluate(prefix, labelled):
    prints = "".join(f'printf("{label} %lld\\n", (long long){c});\n' for label, c in labelled)
    source = f"#include <stdio.h>\n{HEADERS}int main(void) {{\n{prints}}}\n"
    with tempfile.TemporaryDirectory() as folder:
        output("clang", *include_flags(prefix), "-xc", "-", "-o", f"{folder}/abi", stdin=source)
        return output(f"{folder}/abi").splitlines()


def describe(prefix):
    nodes = declarations(prefix)
    types = functions(nodes)
    lines = set(evaluate(prefix, numbers(prefix, nodes)))
    for library in libraries(prefix):
        soname = re.search(r"SONAME\s+(\S+)", output("objdump", "-p", library))[1]
        lines |= {f"{soname} {name}: {types.get(name)}" for name in exported(library)}
    return lines


def recorded():
    return set(BASELINE.read_text().splitlines())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    BASELINE.write_text("\n".join(sorted(recorded() | describe(Path(sys.argv[1])))) + "\n")
