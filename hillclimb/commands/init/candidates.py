"""List what in a repository may be a ranker, without running anything."""

import ast
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from hillclimb.commands.init import signs
from hillclimb.commands.init.listing import Listing
from hillclimb.errors import InputError
from hillclimb.ranker.formats import labels
from hillclimb.ranker.formats.python.scan import UNPARSABLE, local_imports, parse_quietly, returned_buckets
from hillclimb.ranker.formats.tables.read_script import SUFFIXES as SCRIPTS
from hillclimb.ranker.formats.tables.slots import fold
from hillclimb.ranker.formats.yaml_rules.parse import parse_rules
from hillclimb.text.decoding import as_text, decode

DATA = (".json", ".yaml", ".yml", ".toml")
_TELLING_NAME = re.compile("rank|triage|verdict|classif|categori|bucket", re.IGNORECASE)
# Also the names of much else, so one of these is believed only once it is seen to sort.
_HINTING_NAME = re.compile("categor|label|rout(e|ing)|intent|sort|detect|analy[sz]e|tag|guess|pick|choose", re.I)
_MOST_UNNAMED = 200  # modules that are parsed though no name in them is a sign
_PATH_GLOB = re.compile(r"/\*|\*\.\w|\*\*")

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Candidate(Struct, frozen=True):
    name: str  # as the configuration spells it
    buckets: frozenset[str] = frozenset()  # that it visibly gives
    catch_all: str | None = None  # only a function shows its own
    parameters: tuple[str, ...] = ()  # those that must be given, or else the first
    keys: tuple[str, ...] = ()  # that it reads from its first parameter
    is_plain: bool = True  # its source alone shows it to be a ranker
    is_table: bool = False
    takes_item: bool = False  # its first parameter is plainly no string
    only_searches: bool = False  # it looks for several words in a text, and calls nothing that could do harm
    not_texts: tuple[str, ...] = ()  # parameters that are plainly no string
    numbers: tuple[str, ...] = ()  # parameters and keys that are plainly numbers
    opens: tuple[str, ...] = ()  # parameters that name a file
    sets: tuple[str, ...] = ()  # what it writes into the item, if it returns nothing
    tables: dict[str, tuple[str, ...]] = {}  # for a parameter that it loops over, what in the module may be passed


def find(listing: Listing, seen: Collection[str]) -> list[Candidate]:
    """First the one that explains most of the buckets `seen` in the traces."""
    # Parsing every file of a large repository would take minutes.
    words = [word.encode() for word in seen or ("bucket", "def verdict", "def triage")]
    defined = re.compile(rf"def \w*(?:{_TELLING_NAME.pattern}|{_HINTING_NAME.pattern})".encode(), re.IGNORECASE)
    found: list[tuple[tuple[int, ...], Candidate]] = []
    unnamed = 0
    for path in listing.ending_in(".yaml", ".yml", ".py"):
        source = listing.peek(path)
        is_named = _TELLING_NAME.search(path) or _HINTING_NAME.search(posixpath.basename(path))
        is_sign = any(word in source for word in words) or (path.endswith(".py") and defined.search(source))
        if is_named or is_sign or (path.endswith(".py") and (unnamed := unnamed + 1) <= _MOST_UNNAMED):
            found += ((merit, it) for it in in_file(listing, path) if (merit := _merit(listing, it, seen)))
    return [candidate for _, candidate in sorted(found, key=lambda pair: [-n for n in pair[0]])]


def in_file(listing: Listing, path: str) -> list[Candidate]:
    source = listing.peek(path)
    try:
        if path.endswith(".py"):
            return list(_functions(path, source))
        text = decode(path, source)
    except (InputError, *UNPARSABLE):
        return []
    try:
        rules = parse_rules(path, text)
    except (InputError, RecursionError):
        return _table(path, source)
    return [Candidate(path, frozenset(rule.bucket for rule in rules))] if "rules" in text else []


def likeliest_first(found: Sequence[Candidate]) -> list[Candidate]:
    """Of one file's functions, those with a sign of being its ranker."""
    likely = [it for it in found if it.buckets or _naming(it) > 1 or it.only_searches] or list(found[: len(found) == 1])
    return sorted(likely, key=lambda it: (-_naming(it), -len(it.buckets)))


def _naming(it: Candidate) -> int:
    name = re.split("[:.]", it.name)[-1]
    return 3 if _TELLING_NAME.search(name) else 2 if _HINTING_NAME.search(name) else bool(_TELLING_NAME.search(it.name))


def keyword_files(listing: Listing, programs: Sequence[str], seen: Collection[str]) -> list[str]:
    """The modules that these import, and the data files that any of them names or that name two buckets."""
    modules = [it for path in programs for it in local_imports(path, listing.unfiltered, listing.peek)]
    code = b"\n".join(map(listing.peek, (*programs, *modules)))
    required = set(re.findall(r"""["']\.[./\w-]*?/([\w-]+)(?:\.[cm]?[jt]sx?)?["']""", as_text(code)))
    modules += [it for it in listing.ending_in(*SCRIPTS) if posixpath.basename(it).partition(".")[0] in required]
    data = [path for path in listing.ending_in(*DATA) if posixpath.basename(path).encode() in code]
    if not data and seen and re.search(rb"json|yaml|toml", code):
        data = [path for path in listing.ending_in(*DATA) if _mentioned(listing.head(path, 2**16), seen) > 1]
    return sorted([*data, *modules], key=lambda path: -_mentioned(listing.peek(path), seen))


def data_files(listing: Listing, program: str, seen: Collection[str]) -> list[str]:
    """Those that a function may be handed, the likeliest first."""
    named = [it for it in keyword_files(listing, [program], seen) if it.endswith(DATA)]
    others = (it for it in listing.ending_in(*DATA) if re.search("rule|keyword|categor|pattern|label", it, re.I))
    return list(dict.fromkeys([*named, *sorted(others, key=lambda it: -_mentioned(listing.head(it, 2**16), seen))]))


def _mentioned(source: bytes, buckets: Collection[str]) -> int:
    text = fold(as_text(source))
    return sum(fold(bucket) in text for bucket in buckets if bucket)


def _merit(listing: Listing, it: Candidate, seen: Collection[str]) -> tuple[int, ...]:
    """Empty for one that is not worth a trial."""
    path, _, name = it.name.partition(".py:")
    is_telling, shared = bool(_TELLING_NAME.search(it.name)), len(it.buckets.intersection(seen))
    if it.is_table:
        return (shared, 0) if shared > 1 or (not seen and "label" in path.lower()) else ()
    if not name:
        return (shared, 3 + is_telling) if it.buckets or is_telling else ()  # other tools have an empty `rules` too
    named = _naming(it)
    if not seen:
        return (0, named + it.only_searches, len(it.buckets)) if named or it.only_searches else ()
    files = (
        [f"{path}.py", *keyword_files(listing, [f"{path}.py"], ())]
        if (named or it.only_searches) and shared < 2
        else []
    )
    files += data_files(listing, f"{path}.py", seen)[:2] if files and (it.opens or it.tables) else []
    nearby = _mentioned(b"\n".join(map(listing.peek, files)), seen)
    is_likely = shared >= (1 if is_telling else 2) or nearby >= min(2, len(seen))
    return (max(shared, nearby), named, shared) if is_likely else ()


def _table(path: str, source: bytes) -> list[Candidate]:
    try:
        _, found = labels.read(path, source) or (None, [])
    except (InputError, RecursionError):
        return []
    # A labeller of pull requests has the same shape, with paths in the place of patterns.
    if not found or any(_PATH_GLOB.search(it.text.value) for label in found for it in label.wanted):
        return []
    return [Candidate(path, frozenset(label.name for label in found), is_plain=False, is_table=True)]


def _functions(path: str, source: bytes) -> Iterator[Candidate]:
    module = parse_quietly(source)
    for node in module.body:
        members = node.body if isinstance(node, ast.ClassDef) else [node]
        for function in (it for it in members if isinstance(it, Function)):
            is_maker = function.name == "__init__" and signs.only_searches(module, function)
            if function.name.startswith("__") and not is_maker:
                continue
            is_static = any(isinstance(it, ast.Name) and it.id == "staticmethod" for it in function.decorator_list)
            parameters = _parameters(function.args, skip=int(function is not node and not is_static))
            answers = any(isinstance(it, ast.Return) and it.value for it in ast.walk(function))
            sets = signs.written(function, parameters[0]) if parameters and not answers else ()
            if parameters and (answers or sets or is_maker):
                name = function.name
                if isinstance(node, ast.ClassDef):
                    name = node.name if is_maker else f"{_owner(module, node)}.{name}"
                buckets = frozenset(returned_buckets(source, function.name))
                last = _last_bucket(module, function) if buckets else None
                is_plain = bool(_TELLING_NAME.search(f"{path}:{name}") and len(buckets) > 1 and last)
                keys = _keys(function, parameters[0])
                numbers = tuple(it for it in signs.numbers(function) if it in (*parameters, *keys))
                takes_item = bool(keys) or parameters[0] in {*signs.not_texts(function)} - {*numbers}
                yield Candidate(
                    f"{path}:{name}",
                    buckets,
                    last,
                    parameters,
                    keys,
                    is_plain,
                    takes_item=takes_item,
                    not_texts=signs.not_texts(function),
                    numbers=numbers,
                    opens=signs.opened(function, parameters),
                    sets=sets,
                    only_searches=signs.only_searches(module, function),
                    tables=signs.tables(module, function, parameters),
                )


def _parameters(arguments: ast.arguments, skip: int) -> tuple[str, ...]:
    positional = [it.arg for it in (*arguments.posonlyargs, *arguments.args)]
    needed = positional[: len(positional) - len(arguments.defaults)][skip:]
    named = [it.arg for it, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if default is None]
    # A second text with a default, as in `(title, body="")`, is wanted too.
    optional = zip(positional[::-1], arguments.defaults[::-1], strict=False)
    empty = {name for name, default in optional if isinstance(default, ast.Constant) and default.value == ""}
    given = needed or positional[skip:][:1]
    more = positional[skip + len(given) :][:1]
    return (*given, *(name for name in more if name in empty and not named), *named)


def _owner(module: ast.Module, definition: ast.ClassDef) -> str:
    """The class, with the plain values that the file itself makes one with, if it needs some."""
    start = next((it for it in definition.body if isinstance(it, Function) and it.name == "__init__"), None)
    if not start or len(start.args.args) - len(start.args.defaults) < 2:
        return definition.name
    constants = {
        target.id
        for it in module.body
        if isinstance(it, ast.Assign)
        for target in it.targets
        if isinstance(target, ast.Name)
    }
    for call in ast.walk(module):
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and call.func.id == definition.name:
            values = [*call.args, *(it.value for it in call.keywords)]
            if all(isinstance(it, ast.Constant) or (isinstance(it, ast.Name) and it.id in constants) for it in values):
                return ast.unparse(call)
    return definition.name


def _keys(function: Function, parameter: str) -> tuple[str, ...]:
    found = []
    for node in ast.walk(function):
        match node:
            case (
                ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=str(key)))
                | ast.Call(
                    func=ast.Attribute(value=ast.Name(id=name), attr="get"), args=[ast.Constant(value=str(key)), *_]
                )
            ) if name == parameter:
                found.append(key)
            case ast.Attribute(value=ast.Name(id=name), attr=key) if name == parameter:
                found += [] if hasattr("", key) or hasattr({}, key) else [key]
    return tuple(dict.fromkeys(found))


def _last_bucket(module: ast.Module, function: Function) -> str | None:
    """What the function returns when no branch is taken."""
    last = function.body[-1]
    while isinstance(last, ast.If) and last.orelse:
        last = last.orelse[-1]
    if not isinstance(last, ast.Return):
        return None
    # A function of that one line, in the same module, so that constants are followed.
    probe = f"{ast.unparse(module)}\ndef _hillclimb_last(): {ast.unparse(last)}"
    buckets = returned_buckets(probe.encode(), "_hillclimb_last")
    return buckets.pop() if len(buckets) == 1 else None
