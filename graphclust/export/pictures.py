"""A drawing as a picture, by Matplotlib. Users' text is never read as mathematics or markup."""

import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.extras import require
from .views import Drawing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INCHES, DPI = 10, 180
CAPTIONS = 24  # the most that a picture has
SIDES = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (0, 0)])  # of its subject, where a caption may go
LETTERS = 32  # of a caption
EDGES = 200_000  # drawn at most; beyond that, a random sample
SHAPES = 20_000  # more nodes or edges than this go into an SVG file as an image


def write_picture(drawing: Drawing, path: Path) -> None:
    """Write a PNG or SVG file, by suffix.

    Parameters
    ----------
    drawing : Drawing
    path : Path

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from pathlib import Path
    >>> from graphclust.export import pictures, views
    >>> drawing = views.items(graphclust.cluster(nx.Graph([("Ada", "Bob")])))
    >>> pictures.write_picture(drawing, Path("pair.svg"))
    >>> ">Ada</text>" in Path("pair.svg").read_text()
    True
    """
    matplotlib = require("matplotlib", "plot", "a picture")
    from matplotlib import style
    from matplotlib.figure import Figure

    low, high = _bounds(drawing)
    shape = np.maximum((high - low) / (high - low).max(), 0.4)
    svg, settings = path.suffix.lower() == ".svg", {"svg.fonttype": "none", "svg.hashsalt": "0"}
    with style.context("default"), matplotlib.rc_context(settings), warnings.catch_warnings():
        if svg:  # whose text the viewer's fonts draw
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=tuple(INCHES * shape), dpi=DPI)
        draw(drawing, figure.add_axes((0, 0, 1, 1)))
        figure.savefig(path, metadata={"Date": None} if svg else None)


def draw(drawing: Drawing, ax: "Axes") -> None:
    """Draw the edges, the nodes, and those captions that do not cover one another.

    Parameters
    ----------
    drawing : Drawing
    ax : matplotlib.axes.Axes

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from matplotlib.figure import Figure
    >>> from graphclust.export import pictures, views
    >>> ax = Figure().gca()
    >>> pictures.draw(views.items(graphclust.cluster(nx.Graph([("Ada", "Bob")]))), ax)
    >>> sorted(text.get_text() for text in ax.texts)
    ['Ada', 'Bob']
    """
    from matplotlib.collections import EllipseCollection

    low, high = _bounds(drawing)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    ax.set_axis_off()
    ax.apply_aspect()
    scale = ax.bbox.width * 72 / ax.figure.dpi / (high - low)[0]  # points per unit of the drawing
    positions, colors = drawing.style["x", "y"].to_numpy(), drawing.style["r", "g", "b"].to_numpy() / 255
    widths = np.maximum(2 * scale * drawing.style["size"].to_numpy(), 1.0)
    if len(drawing.edges):
        _edges(drawing, ax, scale * positions, widths, colors, scale)
    nodes = EllipseCollection(
        widths, widths, 0, units="points", offsets=positions, offset_transform=ax.transData, facecolors=colors
    )
    nodes.set(edgecolor="white", linewidth=np.clip(widths / 12 - 0.2, 0, 1), zorder=3)
    nodes.set_rasterized(len(widths) > SHAPES)
    ax.add_collection(nodes, autolim=False)
    _captions(drawing, ax, scale)


def _bounds(drawing: Drawing) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the nodes, with a margin."""
    if not len(drawing.style):
        return -np.ones(2), np.ones(2)
    positions, radii = drawing.style["x", "y"].to_numpy(), drawing.style["size"].to_numpy()[:, None]
    low, high = (positions - radii).min(0), (positions + radii).max(0)
    margin = 0.04 * (high - low).max() + radii.min()
    return low - margin, high + margin


def _edges(
    drawing: Drawing, ax: "Axes", points: np.ndarray, widths: np.ndarray, colors: np.ndarray, scale: float
) -> None:
    """Edges take their ends' colour, or grey between clusters, and fade the more they would cover."""
    from matplotlib.collections import LineCollection, PolyCollection

    edges = drawing.edges if len(drawing.edges) <= EDGES else drawing.edges.sample(EDGES, seed=0)
    a, b, weights = (edges[name].to_numpy() for name in ("source", "target", "weight"))
    inside, lengths = (colors[a] == colors[b]).all(1), np.hypot(*(points[b] - points[a]).T)
    weights = np.abs(weights)
    thickness = np.sqrt(weights / (np.median(weights) or 1)).clip(0.5, 4) * np.clip(
        np.median(widths) / 14, 0.35, 1
    )
    ink, area = lengths * thickness, np.square(np.ptp(points, axis=0).max() + widths.max())
    shades = np.column_stack([np.where(inside[:, None], colors[a], 0.45), np.zeros(len(a))])
    for part, cover, most in ((inside, 0.07, 0.55), (~inside, 0.04, 0.35)):
        shades[part, 3] = min(most, cover * area / (ink[part].sum() + 1e-9))
    # Fainter lines than 8 bits can blend are drawn as a share of stronger ones.
    shown = np.flatnonzero(np.random.default_rng(0).random(len(a)) < shades[:, 3] / 0.05)
    shown = shown[np.argsort(inside[shown], kind="stable")]
    a, b, shades, thickness, lengths = (each[shown] for each in (a, b, shades, thickness, lengths))
    shades[:, 3] = shades[:, 3].clip(0.05)
    segments: Any = np.stack([points[a], points[b]], 1) / scale
    lines = LineCollection(segments, colors=shades, linewidths=thickness, rasterized=len(a) > SHAPES)
    ax.add_collection(lines, autolim=False)
    if drawing.directed and np.median(widths) > 6 and len(a) <= SHAPES:  # arrowheads, where they can be seen
        along = (points[b] - points[a]) / (lengths[:, None] + 1e-9)
        tip, back = points[b] - along * widths[b, None] / 2, along * (4 + 2 * thickness[:, None])
        side = back[:, ::-1] * (0.35, -0.35)
        heads: Any = np.stack([tip, tip - back + side, tip - back - side], 1) / scale
        ax.add_collection(PolyCollection(heads, facecolors=shades ** (1, 1, 1, 0.4)), autolim=False)


def _captions(drawing: Drawing, ax: "Axes", scale: float) -> None:
    """A caption goes on its subject if that is large or crowded, and else beside it."""
    taken = np.empty((0, 4))  # x, y, half the width and half the height, in the drawing's units
    texts, nodes = (
        [_short(text) for text in drawing.captions["text"]],
        drawing.style["x", "y", "size"].to_numpy(),
    )
    fonts, zoom = _fonts("".join(texts)), np.sqrt(max(ax.bbox.size) / ax.figure.dpi / INCHES)
    halo = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0, "alpha": 0.7}
    largest, (low, high) = drawing.captions["size"].to_numpy().max(initial=0), _bounds(drawing)
    for text, (x, y, size) in zip(texts, drawing.captions["x", "y", "size"].rows(), strict=True):
        if len(taken) == CAPTIONS:
            break
        label = ax.text(x, y, text, size=zoom * (7 + 7 * size / largest), family=fonts, color="#1d232b")
        label.set(parse_math=False, usetex=False, bbox=halo, zorder=4, ha="center", va="center")
        half = np.array(label.get_window_extent().size) * 36 / ax.figure.dpi / scale + 2 / scale
        sides = (
            np.roll(SIDES, 1, 0) if size > 2.5 * half[1] else SIDES if size > 0.7 * half[1] else SIDES[:-1]
        )
        places = ((x, y) + sides * (half + size)).clip(low + half, high - half)
        visible = nodes[nodes[:, 2] > 0.7 * half[1]]
        blocked = _touch(places, half, taken[:, :2], taken[:, 2:])
        blocked |= _touch(places, half, visible[:, :2], 0.7 * visible[:, 2:]) & sides.any(1)
        if blocked.all():
            label.remove()
        else:
            label.set_position(places[blocked.argmin()])
            taken = np.vstack([taken, [*places[blocked.argmin()], *half]])


def _touch(places: np.ndarray, half: np.ndarray, centres: np.ndarray, halves: np.ndarray) -> np.ndarray:
    """For a box at each of these places, whether it touches any of the other boxes."""
    return (np.abs(places[:, None] - centres) < half + halves).all(2).any(1)


def _short(text: str) -> str:
    """One line, without the characters that XML cannot hold."""
    text = re.sub(r"[\s\x00-\x1f\x7f-\x9f\ufffe\uffff]+", " ", text).strip()
    return text if len(text) <= LETTERS else text[: LETTERS - 1] + "…"


def _fonts(text: str) -> list[str]:
    """The default family, then installed ones that have the characters that it lacks."""
    from matplotlib import font_manager

    def lacking(path: str, codes: set[int]) -> set[int]:
        return codes - font_manager.get_font(path).get_charmap().keys()

    families, codes = ["sans-serif"], lacking(font_manager.findfont("DejaVu Sans"), set(map(ord, text)))
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name):
        usable = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
        if codes and usable and Path(font.fname).exists() and (left := lacking(font.fname, codes)) < codes:
            families, codes = [*families, font.name], left
    return families
