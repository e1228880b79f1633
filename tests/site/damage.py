"""Ways to make a page invalid: what is replaced, by what, and what the receipt then says."""

INVALID = {
    "no doctype": ("<!doctype html>", "", "Expected DOCTYPE"),
    "unclosed": ("</h1>", "", "line "),
    "stray end": ("</main>", "</span></main>", "Unexpected end tag (span)"),
    "repeated attribute": ("<main ", '<main id="x" ', "duplicate attribute"),
    "repeated id": ("</main>", '<p id="main">x</p></main>', "the id main is used 2 times"),
    "block in heading": ("</h1>", "<div>x</div></h1>", "<div> is not allowed in <h1>"),
    "loose item": ("</main>", "<li>x</li></main>", "<li> is not allowed in <main>"),
    "text in list": ("</ul>", "<p>x</p></ul>", "<p> is not allowed in <ul>"),
    "nested links": ("</a>", '<a href="docs.html">x</a></a>', "implies end tag (a)"),
    "unknown element": ("</main>", "<blink>x</blink></main>", "<blink> is not an element"),
    "empty title": ("About · Fern &amp; Furrow</title>", "</title>", "it has no title"),
}


def damaged(files, path, old, new):
    assert old.encode() in files[path]
    return files | {path: files[path].replace(old.encode(), new.encode(), 1)}
