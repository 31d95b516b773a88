# -*- coding: utf-8 -*-
"""Written by Sluice. It points installs of another copy of this project at one worktree."""
import os
import sys


def _redirect(worktree, others):
    from importlib.machinery import PathFinder

    def below(path, parent):
        return (path + "/").startswith(parent + "/")

    # A virtual environment inside the user's checkout holds dependencies, not the project.
    environments = [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]

    def counterpart(path):
        if not os.path.isabs(path):
            return path
        real = os.path.realpath(path)
        roots = [(other[:-2], True) if other.endswith("/*") else (other, False) for other in others + (worktree,)]
        roots = [root for root in roots if below(real, root[0])]
        if not roots or "/site-packages/" in real + "/":
            return path
        root, each = max(roots, key=lambda root: len(root[0]))
        if any(below(real, environment) and below(environment, root) for environment in environments):
            return path
        own = os.path.join(worktree, *real[len(root):].split("/")[2 if each else 1:])
        return path if own == real else own

    class Finder:
        """Wraps an import hook, which is how some build backends make an install editable."""

        def __init__(self, inner):
            self._inner = inner

        def __getattr__(self, name):
            return getattr(self._inner, name)

        def find_spec(self, name, path=None, target=None):
            spec = self._inner.find_spec(name, path, target)
            if spec is None or not spec.origin or counterpart(spec.origin) == spec.origin:
                return spec
            from importlib.util import spec_from_file_location

            own = counterpart(spec.origin)
            return spec_from_file_location(name, own) if os.path.exists(own) else None

    def copied_installs(directory):
        """Yields the sources of what "pip install ." copied from another copy of the project."""
        for name in os.listdir(directory):
            record = os.path.join(directory, name, "direct_url.json")
            if name.endswith(".dist-info") and os.path.exists(record):
                import json
                from urllib.parse import unquote

                with open(record) as file:
                    origin = json.load(file)
                source = unquote(origin["url"][len("file://"):])
                if "dir_info" in origin and not origin["dir_info"].get("editable") and counterpart(source) != source:
                    own = counterpart(source)
                    yield os.path.join(own, "src") if os.path.isdir(os.path.join(own, "src")) else own

    entries = []
    for entry in sys.path:
        if entry.endswith("-packages") and os.path.isdir(entry):
            entries.extend(copied_installs(entry))
        entries.append(counterpart(entry))
    sys.path[:] = entries
    for at, finder in enumerate(sys.meta_path):
        if finder is not PathFinder and "editable" in getattr(finder, "__module__", ""):
            sys.meta_path[at] = Finder(finder)


def _start(worktree, *others):
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    if sys.version_info[0] >= 3:
        _redirect(worktree, others)
    # This module hides any other of its name, such as Debian's.
    this = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize
    except ImportError:
        sys.modules["sitecustomize"] = this
