"""Keeping what is made from a frozen weight, for as long as that weight lives unchanged."""

from collections.abc import Callable, Hashable
from weakref import WeakKeyDictionary

from torch import Tensor, UntypedStorage

MOST_FORMS = 12  # of one weight. A step needs up to two for each level of the loss

_forms: WeakKeyDictionary[UntypedStorage, dict[Hashable, Tensor]] = WeakKeyDictionary()


def prepared(weight: Tensor, purpose: Hashable, prepare: Callable[[], Tensor]) -> Tensor:
    forms = _forms.setdefault(weight.untyped_storage(), {})
    edits = 0 if weight.is_inference() else weight._version
    if (
        key := (purpose, edits, weight.storage_offset(), weight.shape, weight.stride())
    ) not in forms:
        if len(forms) == MOST_FORMS:
            forms.clear()
        forms[key] = prepare()
    return forms[key]
