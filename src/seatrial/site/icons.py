"""Line icons, each one path on a grid of 24."""


def _ring(x: float, y: float, r: float) -> str:
    return f"M{x - r:g} {y}a{r} {r} 0 1 0 {2 * r:g} 0a{r} {r} 0 1 0-{2 * r:g} 0"


def _box(x: int, y: int, width: int, height: int) -> str:
    across, down, arc = width - 4, height - 4, "a2 2 0 0 1"
    return f"M{x + 2} {y}h{across}{arc} 2 2v{down}{arc}-2 2h-{across}{arc}-2-2v-{down}{arc} 2-2z"


ICONS = {
    "spark": "M12 3q1 8 9 9q-8 1-9 9q-1-8-9-9q8-1 9-9z",
    "check": "M5 13l4.5 4.5L19 7",
    "arrow": "M4 12h16m-6-6l6 6l-6 6",
    "bell": "M4 17h16l-2-3v-4a6 6 0 0 0-12 0v4zm6 4h4",
    "bolt": "M14 2L5 14h6l-1 8l9-12h-6z",
    "book": "M12 7Q8 4 3 5v13q5-1 9 2q4-3 9-2V5q-5-1-9 2v13",
    "box": "M12 3l8 4v10l-8 4l-8-4V7zM4 7l8 4l8-4m-8 4v10",
    "branch": f"{_ring(6, 19, 2)}{_ring(6, 5, 2)}{_ring(18, 7, 2)}M6 7v10m12-8q0 5-12 5",
    "calendar": f"{_box(4, 5, 16, 16)}M4 10h16M9 3v4m6-4v4",
    "camera": f"{_box(3, 7, 18, 13)}{_ring(12, 13.5, 3)}M8 7l1-3h6l1 3",
    "card": f"{_box(2, 5, 20, 14)}M2 10h20M6 15h4",
    "chart": "M4 4v16h16M8 15l4-5l3 3l5-7",
    "chat": "M6 4h12q3 0 3 3v7q0 3-3 3h-7l-5 4v-4q-3 0-3-3V7q0-3 3-3zm2 5h8m-8 3h5",
    "clock": f"{_ring(12, 12, 9)}M12 7v5l3 3",
    "cloud": "M7 19a4.5 4.5 0 0 1-1-9a6 6 0 0 1 12 0a4.5 4.5 0 0 1-1 9z",
    "code": "M7 7l-5 5l5 5M17 7l5 5l-5 5M14 4l-4 16",
    "compass": f"{_ring(12, 12, 9)}M16 8l-2 6l-6 2l2-6z",
    "cup": "M4 9h13v6q0 5-5 5H9q-5 0-5-5zm13 1h1a3 3 0 0 1 0 6h-1M8 3v3m5-3v3",
    "database": "M4 6a8 3 0 0 0 16 0a8 3 0 0 0-16 0v12a8 3 0 0 0 16 0V6M4 12a8 3 0 0 0 16 0",
    "drop": "M12 3q7 7 7 11a7 7 0 0 1-14 0q0-4 7-11z",
    "eye": f"M2 12q10-14 20 0q-10 14-20 0z{_ring(12, 12, 2.5)}",
    "file": "M5 3h9l5 5v13H5zm9 0v5h5M9 13h6m-6 4h4",
    "flag": "M5 21V4h14l-3 5l3 5H5",
    "globe": f"{_ring(12, 12, 9)}h18M12 3q-8 9 0 18q8-9 0-18",
    "heart": "M12 20Q3 14 3 9c0-5 7-6 9-1c2-5 9-4 9 1q0 5-9 11z",
    "home": "M4 10l8-7l8 7v11h-5v-7H9v7H4z",
    "key": f"{_ring(8, 16, 4)}M11 13l9-9m-3 3l3 3m-6 0l2 2",
    "layers": "M12 3l9 5l-9 5l-9-5zM3 12l9 5l9-5M3 16l9 5l9-5",
    "leaf": "M6 18Q2 5 20 4q1 17-14 14zm-3 3L14 10",
    "lock": f"{_box(5, 10, 14, 11)}M8 10V7a4 4 0 0 1 8 0v3m-4 4v3",
    "mail": f"{_box(3, 5, 18, 14)}M3 8l9 6l9-6",
    "moon": "M11 3a9 9 0 1 0 10 10A7 7 0 0 1 11 3z",
    "mountain": "M2 20L10 5l5 9l2-3l5 9zM7 11l3 2l2-3",
    "music": f"{_ring(6, 18, 3)}{_ring(17, 16, 3)}M9 18V6l11-3v13",
    "paw": f"M12 12c-4 0-9 9-3 8q3-1 6 0c6 1 1-8-3-8z{_ring(4, 11, 1.5)}{_ring(9, 6, 1.5)}"
    f"{_ring(15, 6, 1.5)}{_ring(20, 11, 1.5)}",
    "pen": "M4 20l1-5L16 4l4 4L9 19zM13 7l4 4",
    "people": f"{_ring(9, 8, 3.5)}M2 20q1-5 7-5t7 5M16 5a3 3 0 0 1 0 6m2 4q3 1 4 5",
    "phone": f"{_box(6, 2, 12, 20)}M11 18h2",
    "pin": f"M12 22q-7-7-7-12a7 7 0 0 1 14 0q0 5-7 12z{_ring(12, 10, 2)}",
    "pulse": "M2 12h4l3-8l6 16l3-8h4",
    "repeat": "M4 11q0-5 5-5h11m-3-3l3 3l-3 3m3 4q0 5-5 5H4m3 3l-3-3l3-3",
    "search": f"{_ring(10, 10, 7)}M15 15l6 6",
    "shield": "M12 3l8 3q0 12-8 15q-8-3-8-15zM9 12l2 2l4-4",
    "sliders": f"{_ring(9, 7, 2.5)}{_ring(15, 17, 2.5)}M3 7h3m6 0h9M3 17h9m6 0h3",
    "star": "M12 3l3 6l6 1l-4.5 4.5l1 6.5l-5.5-3l-5.5 3l1-6.5L3 10l6-1z",
    "sun": f"{_ring(12, 12, 4)}M12 2v2m0 16v2M2 12h2m16 0h2M5 5l1 1m12 12l1 1M5 19l1-1M18 6l1-1",
    "tag": "M3 3h9l9 9l-9 9l-9-9zm5 5h.1",
    "target": f"{_ring(12, 12, 9)}{_ring(12, 12, 4.5)}M12 12h.1",
    "truck": f"M5 17H2V5h12v12H9m5-8h5l3 4v4h-2m-4 0h-2{_ring(7, 18, 2)}{_ring(18, 18, 2)}",
}
