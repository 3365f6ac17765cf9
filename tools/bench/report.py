"""Shows measurements: as rows of a table, and as a chart."""

from collections.abc import Mapping, Sequence
from pathlib import Path


def print_row(label: str, cells: Sequence[str], last: str = "") -> None:
    print(f"{label:<24}{''.join(f'{cell:>18}' for cell in cells)}   {last}".rstrip(), flush=True)


def draw_chart(engines: Sequence[str], times: Mapping[str, Sequence[float]], file: Path) -> None:
    """Bars of each engine's speed, where that of the fastest peer is 1. Plait's time is first."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    colors = ["#2563eb", "#94a3b8", "#cbd5e1", "#64748b"]
    width = 0.8 / len(engines)
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    axes = figure.subplots()
    for number, (engine, color) in enumerate(zip(engines, colors, strict=False)):
        speeds = [min(row[1:]) / row[number] for row in times.values()]
        places = [place + number * width for place in range(len(times))]
        bars = axes.bar(places, speeds, width, label=engine, color=color)
        if number == 0:
            axes.bar_label(bars, fmt="{:.2f}x", fontsize=9)
    axes.axhline(1, color="black", linewidth=0.5)
    middles = [place + 0.4 - width / 2 for place in range(len(times))]
    axes.set_xticks(middles, list(times), rotation=20, ha="right")
    axes.set_ylabel("Speed; the fastest peer is 1")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(engines), frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "plait"}):
        figure.savefig(file, metadata={"Date": None})
