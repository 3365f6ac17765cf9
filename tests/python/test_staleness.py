"""What a function reads besides its arguments is never stale."""

import array
import contextvars
import functools
import sys
import threading
import types
from dataclasses import asdict, dataclass

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import plait

X = np.ones(3)

# Each program defines f(x), and is followed by changes that each alter its result.
PROGRAMS = {
    "global array": ("W = ones()\ndef f(x): return x * W", "W = W + 1", "W[1] = 7"),
    "global scalar": ("k = 0.0\ndef f(x): return np.copysign(x, k)", "k = -0.0"),
    "eager product": ("W = ones()\ndef f(x): return x * (W * 2).sum()", "W[0] = 5"),
    "eager transpose": ("W = np.eye(3, order='F')\ndef f(x): return x @ W.T", "W[0, 1] = 5"),
    "strided view": ("B = np.ones(6)\nW = B[::2]\ndef f(x): return x * (W + 0)", "B[2] = 5"),
    "branch": ("on = True\ndef f(x): return x if on else -x", "on = False"),
    "helper": (
        "W = ones()\ndef g(): return W + 1\ndef f(x): return x * g()",
        "W += 1",
        "def g(): return 9",
    ),
    "shadowed builtin": ("def f(x): return abs(-x)", "abs = lambda x: x"),
    "closure": (
        "def make(w):\n def set(v):\n  nonlocal w; w = v\n return lambda x: x * (w + 0), set, w\n"
        "f, set, w = make(ones())",
        "w[0] = 3",
        "set(8)",
    ),
    "defaults": (
        "def f(x, a=ones(), *, b=ones()): return x * (a + b)",
        "f.__defaults__[0][0] = 2",
        "f.__kwdefaults__['b'] = 5",
    ),
    "containers": (
        "P = {'a': [(ones(),)]}\ndef f(x): return x * sum(w for w, in P['a'])",
        "P['a'][0][0][0] = 2",
        "P['a'].append((1,))",
        "P['a'] = [(9,)]",
    ),
    "attributes": (
        "class A:\n k = 2\n def __call__(self, x): return x * (self.w * self.k)\n"
        "f = A(); f.w = ones()",
        "f.w[0] = 3",
        "f.w = f.w + 1",
        "A.k = 4",
        "f.k = 5",
        "f.__dict__ = {'w': 11}",
    ),
    "slots and property": (
        "class A:\n __slots__ = '_w'\n w = property(lambda self: self._w + 1)\n"
        "a = A(); a._w = 1\ndef f(x): return x * a.w",
        "a._w = 2",
    ),
    "computed name": (
        "c = types.SimpleNamespace(w0=1)\ndef f(x): return x * getattr(c, 'w' + '1', c.w0)",
        "c.w1 = 2",
        "c.w1 = 3",
    ),
    "asdict": (
        "@dataclass\nclass C: k: int\nc = C(1)\ndef f(x): return x * asdict(c)['k']",
        "c.k = 2",
    ),
    "globals()": ("k = 1\ndef f(x): return x * globals()['k']", "k = 2"),
    "module": (
        "m = types.ModuleType('m'); m.k = 1\ndef f(x): return x * m.k",
        "m.k = 2",
    ),
    "partial": ("w = ones()\nf = functools.partial(lambda w, x: x * (w + 0), w)", "w[0] = 2"),
    "bound method": ("w = ones(); total = w.sum\ndef f(x): return x * total()", "w[0] = 2"),
    "nested jit and grad": (
        "def make(w): return plait.jit(lambda x: (x * (w + 0)).sum())\n"
        "w = ones(); f = plait.grad(make(w))",
        "w[0] = 2",
    ),
    "loop body": ("k = 1\ndef f(x): return plait.scan(lambda c, _: (c * k, 0), x, X)[0]", "k = 2"),
    "memoized array": (
        "g = functools.cache(ones)\ndef f(x): return x * g()",
        "g()[0] = 2",
    ),
    "own append": (
        "class C:\n def append(self, x): return x * self.k\nc = C(); c.k = 1\n"
        "def f(x): return c.append(x)",
        "c.k = 2",
    ),
    "list read by a helper": (
        "L = [1]\ndef g(): return L[0]\ndef f(x):\n if x is None: L.append(0)\n return x * g()",
        "L[0] = 2",
    ),
    "outputs of a model": (
        "y = plait.compile(plait.trace(abs, X))(X)\ndef f(x): return x * (y[0] + 0)",
        "y[0][0] = 2",
    ),
    "record": ("t = np.ones(1, 'f8,f8'); r = t[0]\ndef f(x): return x * r[0]", "t['f0'] = 2"),
    "buffer": ("b = array.array('d', [1])\ndef f(x): return x * b[0]", "b[0] = 2"),
    "foreign array": (
        "class T:\n __array__ = staticmethod(ones().__array__)\nt = T()\n"
        "def f(x): return x * np.asarray(t).sum()",
        "np.asarray(t)[0] = 2",
    ),
    "thread-local": ("t = threading.local(); t.k = 1\ndef f(x): return x * t.k", "t.k = 2"),
    "context": (
        "v = contextvars.ContextVar('v')\ndef f(x): return x * v.get(1)",
        "v.set(2)",
    ),
}


def run(source):
    modules = (array, contextvars, functools, plait, threading, types)
    namespace = {module.__name__: module for module in modules}
    namespace |= {"np": np, "asdict": asdict, "dataclass": dataclass, "X": X, "__name__": "program"}
    namespace["ones"] = lambda: np.ones(3)
    exec(source, namespace)
    return namespace


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_change_is_seen(name):
    source, *changes = PROGRAMS[name]
    namespace = run(source)
    f = namespace["f"]
    compiled = plait.jit(f)
    previous = compiled(X)
    for change in changes:
        exec(change, namespace)
        result = compiled(X)
        assert not np.array_equal(result, previous), change
        assert_array_equal(result, f(X), change)
        previous = result


@pytest.mark.parametrize("name", PROGRAMS)
def test_without_a_change_nothing_is_traced_again(name, monkeypatch):
    compiled = plait.jit(run(PROGRAMS[name][0])["f"])
    expected = compiled(X)
    monkeypatch.delattr(plait.Function, "_specialize")
    assert_array_equal(compiled(X), expected)


def test_a_module_imported_in_the_function_is_watched(monkeypatch):
    monkeypatch.setitem(sys.modules, "settings", settings := types.ModuleType("settings"))
    f = plait.jit(run("def f(x):\n from settings import k\n return x * k")["f"])
    for settings.k in (1, 2):
        assert_array_equal(f(X), X * settings.k)


@dataclass
class Layer:
    w: np.ndarray
    steps: int = 0
    traces: int = 0

    @plait.jit
    def forward(self, x):
        self.traces += 1
        return x * self.w.T


def test_each_instance_of_a_method_has_its_own_attributes():
    a, b = Layer(X * 2), Layer(X * 3)
    assert (a.forward(X)[0], b.forward(X)[0]) == (2, 3)
    a.w[0] = 4
    assert (a.forward(X)[0], b.forward(X)[0]) == (4, 3)


def test_attributes_that_are_not_read_may_change():
    layer = Layer(X)
    for layer.steps in range(3):
        layer.forward(X)
    assert layer.traces == 1


def test_an_array_in_a_static_argument_is_watched():
    f, w = plait.jit(lambda x, w: x * w.sum(), static_argnums=1), np.ones(2)
    f(X, w)
    w[0] = 2
    assert_array_equal(f(X, w), X * 3)


def test_a_tally_of_traces_does_not_cause_more():
    count, log, table = 0, [], {"f": 0}

    @plait.jit
    def f(x):
        nonlocal count
        count += 1
        table["f"] += 1
        log.append(x.shape)
        return x

    for x in (X, X[:1], X, X[:1]):
        f(x)
    assert (count, len(log), table["f"]) == (2, 2, 2)


def test_a_function_that_changes_what_it_reads_gives_pythons_answers(monkeypatch):
    monkeypatch.setattr("plait._function._RETRACES_TO_WARN_AT", 2)
    f = plait.jit(run("n = 0\ndef f(x):\n global n\n n += 1\n return x * n")["f"])
    with pytest.warns(RuntimeWarning, match="pass them as arguments"):
        assert [f(X)[0] for _ in range(3)] == [1, 2, 3]


def test_the_body_of_a_loop_outside_jit_is_watched():
    w = np.ones(3)

    def body(carry, _):
        return carry + w * 2, None

    plait.scan(body, X, length=1)
    w[:] = 2
    assert_array_equal(plait.scan(body, X, length=1)[0], X + 4)


def test_an_array_that_cannot_be_watched_is_refused():
    class Remote:
        scale = 2

        def __array__(self):
            raise OSError

    remote = Remote()
    with pytest.raises(plait.Error, match="Remote whose elements cannot be watched"):
        plait.jit(lambda x: x * remote.scale)(X)


def test_a_function_that_hides_from_the_watcher_is_refused():
    with pytest.raises(plait.Error, match="setprofile"):
        plait.jit(lambda: sys.setprofile(None))()
