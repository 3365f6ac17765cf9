"""Every benchmark that is an exported model, by name."""

from tools.bench import architectures, sweep, zoo

CASES = zoo.ZOO | architectures.ARCHITECTURES | sweep.OPS | sweep.SIZES | sweep.LARGE_KERNELS
