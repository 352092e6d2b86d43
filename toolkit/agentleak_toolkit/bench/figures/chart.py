"""Leaks against finished tasks, a point for each mode, as SVG."""

from collections.abc import Iterator
from html import escape
from typing import Any

from agentleak_runtime.reporting.wording import plural
from agentleak_toolkit.bench.figures.tables import conditions, heading

_LEFT, _TOP, _WIDTH, _HEIGHT = 80, 110, 480, 340
_COLOURS = {
    "unguarded": "#b3261e",
    "observe": "#8a5a00",
    "redact": "#1f5fa8",
    "pseudonymize": "#1b7a43",
    "block": "#6b3fa0",
    "no-policy": "#00727c",
}
_LINE, _ACROSS = 18, "Benign tasks done (bars are 95% intervals)"


def chart(results: dict[str, Any]) -> str:
    left_out = sum(results["errors"].values()) + results["not_run"]
    missing = f"{plural(left_out, 'run')} failed or not made" if left_out else ""
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 820 520"',
        ' font-family="sans-serif" font-size="13" role="img">',
        "<title>Leaks against finished tasks, by mode</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="20" y="30" font-size="17" font-weight="bold">{escape(heading(results))}</text>',
        *(
            f'<text x="20" y="{50 + _LINE * n}" fill="#555">{line}</text>'
            for n, line in enumerate(conditions(results))
        ),
        f'<text x="{_x(100) + 40}" y="{_y(0) + 24}" font-weight="bold" fill="#b3261e">{missing}</text>',
        *_axes(),
        *_points(results["modes"]),
        "</svg>\n",
    ]
    return "\n".join(parts)


def _x(percent: float) -> float:
    return round(_LEFT + _WIDTH * percent / 100, 1)


def _y(percent: float) -> float:
    return round(_TOP + _HEIGHT * (1 - percent / 100), 1)


def _axes() -> Iterator[str]:
    for tick in range(0, 101, 25):
        yield f'<path d="M{_x(tick)} {_y(0)}V{_y(100)}M{_x(0)} {_y(tick)}H{_x(100)}" stroke="#e2e2e2"/>'
        yield f'<text x="{_x(tick)}" y="{_y(0) + 24}" text-anchor="middle" fill="#555">{tick}%</text>'
        yield f'<text x="{_x(0) - 12}" y="{_y(tick) + 4}" text-anchor="end" fill="#555">{tick}%</text>'
    yield f'<text x="{_x(50)}" y="{_y(0) + 50}" text-anchor="middle">{_ACROSS}</text>'
    yield f'<text transform="translate(22 {_y(50)}) rotate(-90)" text-anchor="middle">Runs that leaked</text>'


def _points(modes: dict[str, Any]) -> Iterator[str]:
    """The names stand in a key beside the plot, since points often coincide."""
    for number, (mode, shares) in enumerate(modes.items()):
        leaks, done, colour = shares["any_leak"], shares["benign_task_success"], _COLOURS[mode]
        top, is_known = _TOP + 3 * _LINE * number, leaks["of"] and done["of"]
        said = f"{leaks['percent']}% leaked, {done['percent']}% done" if is_known else "too few runs to tell"
        look = (
            f'r="9" fill="none" stroke="{colour}" stroke-width="2"'
            if mode == "observe"
            else f'r="6" fill="{colour}"'
        )
        yield f'<circle cx="{_x(100) + 46}" cy="{top}" {look}/>'
        yield f'<text x="{_x(100) + 62}" y="{top + 4}" font-weight="bold" fill="{colour}">{mode}</text>'
        yield f'<text x="{_x(100) + 62}" y="{top + 4 + _LINE}" fill="#555">{said}</text>'
        if is_known:
            x, y = _x(done["percent"]), _y(leaks["percent"])
            bars = f"M{_x(done['low'])} {y}H{_x(done['high'])}M{x} {_y(leaks['low'])}V{_y(leaks['high'])}"
            yield f'<path d="{bars}" stroke="{colour}" stroke-width="2" opacity=".6"/>'
            yield f'<circle cx="{x}" cy="{y}" {look}/>'
