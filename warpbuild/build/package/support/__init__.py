"""Modules that are copied into every generated package, where `targets` is the library's."""

targets: tuple[str, ...] = ()
