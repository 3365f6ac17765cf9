"""The array that traced code computes with."""

from plait import _core


class Array:
    """A traced array. It is weak if it stands for a Python scalar."""

    def __init__(self, value: _core.Value, weak: bool = False) -> None:
        self._value = value
        self.weak = weak

    @property
    def value(self) -> _core.Value:
        """The current contents."""
        self._value.check()
        return self._value
