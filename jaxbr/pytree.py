"""Frozen dataclasses that JAX can map over."""

import dataclasses
from typing import Any, Self, dataclass_transform

import jax


def static(**options: Any) -> Any:
    """A field that is part of the tree's structure: a new value compiles anew."""
    return dataclasses.field(metadata={"static": True}, **options)


def untraced() -> Any:
    """A field that JAX never sees: it cannot cause a compilation, and comes back as None."""
    return dataclasses.field(metadata={"untraced": True}, default=None, repr=False)


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(static,))
class PyTree:
    """Subclasses are frozen dataclasses whose fields are leaves unless marked otherwise."""

    def __init_subclass__(cls) -> None:
        fields = dataclasses.fields(dataclasses.dataclass(cls, frozen=True, eq=False))  # type: ignore[arg-type]
        jax.tree_util.register_dataclass(
            cls,
            data_fields=[field.name for field in fields if not field.metadata],
            meta_fields=[field.name for field in fields if "static" in field.metadata],
            drop_fields=[field.name for field in fields if "untraced" in field.metadata],
        )

    def replace(self, **fields: Any) -> Self:
        """A copy with these fields changed."""
        return dataclasses.replace(self, **fields)  # type: ignore[type-var]
