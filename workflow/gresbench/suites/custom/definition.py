"""file.py:function. Planning reads the file without running it; only a job runs it."""

import importlib.util
import inspect
import modulefinder
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gresbench.core.case import Case, short_hash
from gresbench.core.errors import InputError, suggestion
from gresbench.suites.custom.options import CustomOptions

VERSION = 1  # raise it when a change alters the work that a step does
UNIT = "examples/s"
LEARNING_RATE = 1e-3  # of plain SGD, for a model that brings no optimizer
BATCH_SIZE = 32  # the default, per device, as in Keras


class _Finder(modulefinder.ModuleFinder):
    """Also follows imports into a folder without an __init__.py, on which its parent crashes."""

    def import_module(self, partname: str, fqname: str, parent: Any) -> Any:
        places = [
            Path(folder, partname) for folder in (parent.__path__ or () if parent else self.path)
        ]
        for place in places:
            is_module = (place / "__init__.py").exists() or place.with_suffix(".py").exists()
            if place.is_dir() and not is_module:
                package: Any = self.add_module(fqname)
                package.__path__ = [str(place)]
                return package
        return super().import_module(partname, fqname, parent)

    def determine_parent(self, caller: Any, level: int = -1) -> Any:
        if level > 0 and caller.__name__ == "__main__":
            raise _RelativeImport
        return super().determine_parent(caller, level)


class _RelativeImport(Exception):
    """Not an ImportError, which the finder takes for a module that is elsewhere."""


@dataclass(frozen=True)
class Definition:
    path: Path
    function: str

    @classmethod
    def parse(cls, text: str) -> "Definition":
        path, _, function = text.rpartition(":")
        return cls(Path(path), function)

    def __str__(self) -> str:
        return f"{self.path}:{self.function}"

    @classmethod
    def of(cls, case: Case) -> "Definition":
        """Of a case that is about to run."""
        definition = cls.parse(case.definition or "")
        if definition.fingerprint() != CustomOptions.of(case).source:
            raise InputError(f"{definition.path} has changed since this job was planned")
        return definition

    @property
    def name(self) -> str:
        """The model's name, which must be fit for a job's and a log's."""
        return re.sub(r"[^\w.-]", "_", f"{self.path.stem}.{self.function}", flags=re.ASCII)

    def fingerprint(self) -> str:
        """A hash of the file, and of the modules in its folder that it imports."""
        finder = _Finder(path=[str(self.path.parent)])
        try:
            finder.run_script(str(self.path))
        except OSError as error:
            raise InputError(f"model: cannot read {error.filename}: {error.strerror}") from None
        except (ImportError, _RelativeImport):
            raise InputError(
                f"model: {self.path} runs as a script, so it cannot use a relative import"
            ) from None
        except (SyntaxError, ValueError) as error:
            raise InputError(f"model: {self.path} is not valid Python: {error}") from None
        modules: dict[str, Any] = finder.modules
        main = modules["__main__"]
        if self.function not in main.globalnames and not main.starimports:
            hint = f"; {suggestion(self.function, main.globalnames)}" if main.globalnames else ""
            raise InputError(f"model: {self.path} has no '{self.function}'{hint}")
        code = {
            name: importlib.util.decode_source(Path(module.__file__).read_bytes()).rstrip()
            for name, module in modules.items()
            if (module.__file__ or "").endswith(".py")
        }
        return short_hash([self.function, code])

    def call(self, framework: str) -> Any:
        """Run the file, as Python runs a script but for its name, and call the function.

        A function that requires an argument named `framework` gets it.
        """
        sys.path.insert(0, str(self.path.parent.absolute()))
        sys.dont_write_bytecode = True  # cached code can outlive an edit in the same second
        spec = importlib.util.spec_from_file_location("gresbench_custom_model", self.path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        function = getattr(module, self.function)
        parameter = inspect.signature(function).parameters.get("framework")
        is_required = parameter is not None and parameter.default is parameter.empty
        return function(framework=framework) if is_required else function()
