"""Reading a feed-forward TorchScript module from the text of its code, which is never run.

The text is parsed, and followed with a `Flow` in the place of the observation. Whatever is not
understood becomes `Unknown`, and stops the reading if the action depends on it.
"""

import ast
from dataclasses import dataclass, replace
from typing import Any

from ..core.limits import MEGABYTE, over_limit
from .blocks import Unaccounted, convolutional, recurrent
from .drafts import Draft, with_ending_apart
from .entries import Entry
from .pickles import Pickled
from .script_operations import Flow, Unknown, operate
from .steps import Linear
from .tensors import read_record
from .wrapping import quoted

_MAX_NODES = 100_000


def is_script(folder: Entry) -> bool:
    return "code" in folder.children


def script_drafts(folder: Entry, name: str) -> tuple[Draft, ...]:
    """One for each output that may be the action. Call it inside `reading`."""
    module = read_record(folder, "data", name)
    try:
        reader = _Reader(folder.children["code"], read_record(folder, "constants", name))
        results = _leaves(reader.call(_Function(module.name, "forward", module), [Flow()], {}))
    except SyntaxError as error:
        raise Unaccounted("holds TorchScript whose code Shapline cannot read") from error
    if not (results and isinstance(first := results[0], Flow)):
        what = results[0].cause if results and isinstance(results[0], Unknown) else "no tensor"
        raise Unaccounted(f"holds TorchScript whose action depends on {quoted(what)}")
    flows = [(i, flow) for i, flow in enumerate(results) if isinstance(flow, Flow)]
    flows = [(i, flow) for i, flow in flows if any(isinstance(s, Linear) for s in flow.steps)]
    if not flows:
        raise Unaccounted("holds TorchScript with no linear layer")
    if first.width > 1:  # A single number beside it is a value or a probability.
        flows = [(i, flow) for i, flow in flows if flow.width > 1]
    return tuple(_draft(f"output{i}", flow) for i, flow in flows)


def _draft(name: str, flow: Flow) -> Draft:
    draft = with_ending_apart(Draft(name, flow.steps, ("clip",)))
    return replace(draft, outputs="choice") if flow.only_ranks else draft


def _leaves(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    return list(value) if isinstance(value, tuple | list) else [value]


@dataclass(frozen=True)
class _Name:
    """The start of a dotted name, such as torch or __torch__.torch.nn."""

    dotted: str


@dataclass(frozen=True, eq=False)
class _Function:
    """A method of the class ``owner``, or with no ``module`` a function of that package."""

    owner: str
    name: str
    module: Pickled | None = None


class _Returned(Exception):
    def __init__(self, value: Any) -> None:
        self.value = value


class _Reader:
    def __init__(self, code: Entry, constants: Any) -> None:
        self._code, self._constants = code, constants
        self._files: dict[str, list[ast.stmt]] = {}
        self._nodes = 0

    def call(self, function: _Function, arguments: list[Any], named: dict[str, Any]) -> Any:
        if function.module:
            package, _, kind = function.owner.rpartition(".")
            if ".nn.modules.rnn" in package:
                raise recurrent(kind)
            if ".nn.modules.conv" in package:
                raise convolutional(kind)
            body = _defined(self._file(package), kind).body
            arguments = [function.module, *arguments]
        else:
            body = self._file(function.owner)
        definition = _defined(body, function.name)
        assert isinstance(definition, ast.FunctionDef)
        names = [argument.arg for argument in definition.args.args]
        defaults = [self._value(default, {}) for default in definition.args.defaults]
        scope = {name: Unknown(f"a second input, {name}") for name in names}
        scope |= dict(zip(names[::-1], defaults[::-1], strict=False))
        scope |= dict(zip(names, arguments, strict=False)) | named
        try:
            self._follow(definition.body, scope)
        except _Returned as returned:
            return returned.value
        return None

    def _file(self, package: str) -> list[ast.stmt]:
        if package not in self._files:
            *folders, name = package.split(".")
            entry = self._code
            for part in (*folders, f"{name}.py"):
                entry = entry.children[part]
            text = entry.read(MEGABYTE)
            self._spend(len(text) // 100)
            self._files[package] = ast.parse(text).body
        return self._files[package]

    def _spend(self, nodes: int) -> None:
        self._nodes += nodes
        if self._nodes > _MAX_NODES:
            excess = over_limit(self._nodes, "steps to follow", _MAX_NODES, partial=True)
            raise Unaccounted(f"holds TorchScript whose code takes {excess}")

    def _follow(self, body: list[ast.stmt], scope: dict[str, Any]) -> None:
        for statement in body:
            self._spend(1)
            match statement:
                case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                    self._assign(target, self._value(value, scope), scope)
                case ast.Return(value):
                    raise _Returned(value and self._value(value, scope))
                case ast.Expr(value):
                    self._value(value, scope)
                case ast.If(test, then, otherwise):
                    self._follow(self._branch(self._value(test, scope), then, otherwise), scope)
                case ast.Pass():
                    pass
                case _:
                    kind = type(statement).__name__.lower()
                    raise Unaccounted(f"holds TorchScript with a {kind} statement")

    def _branch(self, test: Any, then: list[ast.stmt], otherwise: list[ast.stmt]) -> list[ast.stmt]:
        if isinstance(test, bool):
            return then if test else otherwise
        for check, rest in ((then, otherwise), (otherwise, then)):
            last = check[-1] if check else None
            if isinstance(last, ast.Expr) and "RaiseException" in ast.unparse(last):
                return rest
        raise Unaccounted("holds TorchScript that branches on its input")

    def _assign(self, target: ast.expr, value: Any, scope: dict[str, Any]) -> None:
        match target:
            case ast.Name(name):
                scope[name] = value
            case ast.Tuple(targets):
                known = isinstance(value, tuple | list)
                for i, each in enumerate(targets):
                    self._assign(each, value[i] if known else value, scope)
            case _:
                raise recurrent(f"it keeps {ast.unparse(target)}")

    def _value(self, node: ast.expr, scope: dict[str, Any]) -> Any:
        self._spend(1)
        match node:
            case ast.Constant(value):
                return value
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                return -value
            case ast.Name(name):
                return scope[name] if name in scope else _Name(name)
            case ast.Tuple(items) | ast.List(items):
                return [self._value(item, scope) for item in items]
            case ast.Dict(_, items):
                return [self._value(item, scope) for item in items]
            case ast.Attribute(owner, name):
                return self._member(self._value(owner, scope), name)
            case ast.Subscript(owner, ast.Constant(int() as index)):
                items = self._value(owner, scope)
                return items[index] if isinstance(items, list | tuple) else Unknown("an index")
            case ast.Call(ast.Name("annotate" | "unchecked_cast"), [_, value]):
                return self._value(value, scope)
            case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str() as name)]):
                return self._member(self._value(owner, scope), name)
            case ast.Call(function, arguments, keywords):
                called = self._value(function, scope)
                values = [self._value(argument, scope) for argument in arguments]
                named = {str(each.arg): self._value(each.value, scope) for each in keywords}
                return self._called(called, values, named)
        return Unknown(type(node).__name__.lower())

    def _member(self, owner: Any, name: str) -> Any:
        if isinstance(owner, _Name) and owner.dotted == "CONSTANTS":
            return self._constants[int(name.removeprefix("c"))]
        if isinstance(owner, _Name):
            return _Name(f"{owner.dotted}.{name}")
        if not isinstance(owner, Pickled):
            return owner if isinstance(owner, Unknown) else Unknown(name)
        if name == "training":  # It acts as in evaluation, however it was saved.
            return False
        if isinstance(owner.state, dict) and name in owner.state:
            return owner.state[name]
        return _Function(owner.name, name, owner)

    def _called(self, called: Any, values: list[Any], named: dict[str, Any]) -> Any:
        if isinstance(called, _Function):
            return self.call(called, values, named)
        if not isinstance(called, _Name):
            return called if isinstance(called, Unknown) else Unknown("a call")
        package, _, name = called.dotted.rpartition(".")
        if package.startswith("__torch__"):
            return self.call(_Function(package, name), values, named)
        return operate(name, values, named)


def _defined(body: list[ast.stmt], name: str) -> ast.FunctionDef | ast.ClassDef:
    for statement in body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef) and statement.name == name:
            return statement
    raise Unaccounted(f"holds TorchScript that does not define {quoted(name)}")
