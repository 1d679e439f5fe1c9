"""What a program can rely on, as lines of text: Rust items, Python signatures, flags and JSON keys."""

import dataclasses
import importlib
import inspect
import os
import re
import subprocess
from html.parser import HTMLParser

import lvqkit
from conftest import ROOT

CRATES = ["lvqkit", "lvqkit-diff", "lvqkit-export", "lvqkit-io", "lvqkit-report"]
AUTO_TRAITS = re.compile(r"\b(Send|Sync) for")


class Page(HTMLParser):
    """A page of rustdoc: the item's declaration, and the heading of each field, variant, method and implementation."""

    def __init__(self, html):
        super().__init__()
        self.lines, self.section, self.closing = [], "", None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        classes, name = (dict(attributes).get(key) or "" for key in ("class", "id"))
        if tag == "h2" and "section-header" in classes:
            self.section = name
        is_foreign = self.section in ("trait-implementations", "synthetic-implementations", "foreign-impls")
        is_wanted = "item-decl" in classes or (tag == "span" and "structfield" in classes) or "code-header" in classes
        is_skipped = self.section.startswith(("blanket", "deref")) or (is_foreign and tag == "h4")
        if is_wanted and not is_skipped and not self.closing:
            self.lines.append([self.section, ""])
            self.closing = [tag, 0]
        if self.closing and tag == self.closing[0]:
            self.closing[1] += 1
        if self.closing and tag == "div":
            self.handle_data(" ")

    def handle_endtag(self, tag):
        if self.closing and tag == self.closing[0]:
            self.closing[1] -= 1
            self.closing = self.closing if self.closing[1] else None

    def handle_data(self, text):
        if self.closing:
            self.lines[-1][1] += text


def rust_line(section, text):
    text = re.sub(r",? ?([)\]])", r"\1", re.sub(r"\( ", "(", " ".join(re.sub("[§ⓘ]", "", text).split()))).rstrip(",")
    if section == "synthetic-implementations" and not AUTO_TRAITS.search(text):
        return None
    # The members have lines of their own, so that adding one takes no line away.
    return None if "StructuralPartialEq" in text else text if section else text.split(" {")[0]


def as_written(path, line):
    """Rustdoc spells out `Self` and the alias `Result` in an item that a crate takes over from another."""
    return line.replace("-> Onnx", "-> Self").replace(", Error>", ">") if path == "lvqkit_io::Onnx" else line


def rust():
    # With these targets the dependencies have the same features as in the tests' build, and are not compiled again.
    targets = ["--workspace", "--lib", "--examples"]
    environment = os.environ | {"RUSTDOCFLAGS": "-D warnings"}
    subprocess.run(
        ["cargo", "doc", "--quiet", "--locked", "--no-deps", *targets], cwd=ROOT, env=environment, check=True
    )
    for crate in (name.replace("-", "_") for name in CRATES):
        folder = ROOT / "target" / "doc" / crate
        for link in re.findall(r'<li><a href="([^"#]+\.html)">', (folder / "all.html").read_text(encoding="utf-8")):
            path = "::".join([crate, *link.split("/")[:-1], link.split(".")[-2]])
            lines = (rust_line(*line) for line in Page((folder / link).read_text(encoding="utf-8")).lines)
            yield from (f"{path}: {as_written(path, line)}" for line in lines if line)


def parameters(name, function):
    yield name
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if parameter.kind == parameter.KEYWORD_ONLY else position
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        yield f"{name}: {place} {parameter.name}{default}"


def python(iris):
    fitted = lvqkit.GMLVQ().fit(iris.iloc[:, :-1], iris.iloc[:, -1])
    yield from (f"every estimator.{name}" for name in vars(fitted) if name.endswith("_") and name[0] != "_")
    for module in map(importlib.import_module, ("lvqkit", "lvqkit.dask", "lvqkit.torch")):
        for name in module.__all__:
            item, path = getattr(module, name), f"{module.__name__}.{name}"
            if not inspect.isclass(item):
                yield from parameters(path, item) if callable(item) else [path]
                continue
            yield from parameters(path, item) if hasattr(item, "fit") else [path]
            if dataclasses.is_dataclass(item) and not hasattr(item, "fit"):
                yield from (f"{path}.{field.name}" for field in dataclasses.fields(item) if field.name[0] != "_")
            # A method that the estimators share is listed once.
            for method, function in inspect.getmembers(item, inspect.isroutine):
                if method[0] != "_" and (getattr(function, "__module__", None) or "").startswith("lvqkit"):
                    yield from parameters(f"{'every estimator' if hasattr(item, 'fit') else path}.{method}", function)


def flags(lvq, *command):
    text, name = lvq.run(*command, "-h", env=os.environ | {"COLUMNS": "2000"}).stdout, " ".join(["lvq", *command])
    yield from (f"{name} {argument}" for argument in re.findall(r"^  ([<\[]\w+[>\]])", text, re.MULTILINE))
    for entry in re.split(r"\n(?=  -\w, --|      --)", text)[1:]:
        spellings = re.match(r"\s*(-\w, )?(--[\w-]+)( <)?", entry)
        flag = f"{name} {spellings[2]}"
        yield flag + (" VALUE" if spellings[3] else "")
        yield from [f"{flag} is also {spellings[1][:2]}"] if spellings[1] else []
        values = re.search(r"\[possible\s+values:([^\]]*)\]", entry)
        yield from (f"{flag} {value.strip()}" for value in values[1].split(",")) if values else []
    listed = re.search(r"^Commands:\n(.*?)\n\n", text, re.DOTALL | re.MULTILINE)
    for inner in re.findall(r"^  (\w+)", listed[1], re.MULTILINE) if listed else []:
        yield from flags(lvq, *command, inner) if inner != "help" else []


JSON_COMMANDS = [
    "train t.csv --test t.csv --validation 0.2 --select 3 --epochs 3 --tune",
    "train t.csv --distance sum(a^2*abs(x-w)) --param a[n]=1 --epochs 3 -o formula.json",
    "train t.csv --epochs 3 -o m.json",
    "calibrate m.json t.csv -o c.json --max-error 0.2 --score stability"
    " --coverage 0.9 --outliers 0.1 --specificity 0.9",
    "predict c.json t.csv --proba --winner-order",
    "evaluate c.json t.csv --specificity 0.9",
    "show m.json",
    "show formula.json",
    "train t.csv --preset warped --epochs 3 -o warped.json",
    "show warped.json",
    "data t.csv",
    "validate t.csv --epochs 3 --select 3 --permutations 1 --specificity 0.9",
    "validate t.csv --epochs 3 --compare",
    "variants",
    "train t.csv --variant sparse --epochs 3 -o sparse.json",
    "grad compute sparse.json t.csv",
    "markers t.csv --epochs 3 --permutations 19",
    "report m.json t.csv -o page.html",
    "stability m.json t.csv --draws 5",
    "explain m.json t.csv --row 1",
    "export m.json -o m.onnx",
    "grad compute m.json t.csv --method manual",
    "grad compare m.json t.csv --sweep --train --epochs 1",
    "grad trace x*x --at x=1",
]


def key_paths(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from key_paths(inner, f"{path}.{key}")
    elif isinstance(value, list):
        yield from (line for item in value for line in key_paths(item, f"{path}[]"))


def json_keys(lvq, iris):
    iris[50:].set_axis(["f1", "f2", "f3", "f4", "class"], axis=1).to_csv("t.csv", index=False)
    for command in map(str.split, JSON_COMMANDS):
        name = " ".join(["lvq", *command[: 1 + (command[0] == "grad")]])
        lines = (
            re.sub(r"\.variants\.[\w-]+", ".variants.NAME", line) for line in key_paths(lvq.json(*command), f"{name}: ")
        )
        yield from (re.sub(r"\bf\d\b", "FEATURE", line) for line in lines)
