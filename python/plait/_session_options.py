"""ONNX Runtime's options, so that programs which set them run unchanged."""

import enum
from dataclasses import dataclass, field


class GraphOptimizationLevel(enum.IntEnum):
    """As in ONNX Runtime. Plait optimizes fully at every level."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """As in ONNX Runtime. It has no effect."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass
class RunOptions:
    """As in ONNX Runtime. A run that starts while `terminate` is set fails."""

    terminate: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Has no effect."""


@dataclass
class SessionOptions:
    """As in ONNX Runtime. Only `intra_op_num_threads` and the sizes' overrides have an effect."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: int = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: int = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    use_deterministic_compute: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, repr=False)
    _dims: dict[str, int] = field(default_factory=dict, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Fixes a named size."""
        self._dims[name] = size
