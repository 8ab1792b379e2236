"""Patches that wait for their module's import, and can be undone."""

import functools
import inspect
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import wrapt

from agenttrace.instrumentation.guard import guarded

Wrapper = Callable[[Any, Any, tuple[Any, ...], dict[str, Any]], Any]
"""Called with the original, the instance if it is a method, and the arguments."""


class Patches:
    def __init__(self) -> None:
        self._active = True
        self._undo: list[Callable[[], object]] = []

    def on_import(self, name: str, patch: Callable[[ModuleType], None]) -> None:
        """Patch the module now if it is loaded, and otherwise when the host imports it."""

        def hook(module: ModuleType) -> None:
            with guarded:
                if self._active:
                    patch(module)

        wrapt.register_post_import_hook(hook, name)

    def on_undo(self, action: Callable[[], object]) -> None:
        self._undo.append(action)

    def wrap(self, owner: Any, name: str, wrapper: Wrapper) -> None:
        self._replace(owner, name, wrapt.FunctionWrapper(vars(owner)[name], wrapper, lambda: self._active))

    def wrap_everywhere(self, module: ModuleType, name: str, wrapper: Wrapper) -> None:
        """Wrap a function, also where `from module import name` has already copied it."""
        original = vars(module)[name]

        # Real functions, not proxies, because hosts copy and pickle them.
        def plain(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, None, args, kwargs) if self._active else original(*args, **kwargs)

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            return await plain(*args, **kwargs)

        replacement = functools.wraps(original)(awaited if inspect.iscoroutinefunction(original) else plain)
        replacement.__module__ = module.__name__
        self._replace(module, name, replacement)
        for other_name, other in list(sys.modules.items()):
            if type(other) is ModuleType and other_name.partition(".")[0] != module.__name__:
                for alias in [alias for alias, value in list(vars(other).items()) if value is original]:
                    self._replace(other, alias, replacement)

    def undo(self) -> None:
        self._active = False
        while self._undo:
            with guarded:
                self._undo.pop()()

    def _replace(self, owner: Any, name: str, replacement: Any) -> None:
        original = vars(owner)[name]
        setattr(owner, name, replacement)

        def restore() -> None:
            # If another library has patched over ours, ours stays in place and passes calls through.
            if vars(owner).get(name) is replacement:
                setattr(owner, name, original)

        self.on_undo(restore)
