"""A page's blocks and words, as a reader meets them."""

from flytrader.reports.pages.index import page_of


def blocks(page):
    return {block.title: block for section in page.sections for block in section.blocks if block}


def texts(table):
    return [[getattr(cell, "text", cell) for cell in row] for row in table.rows]


def by_name(table):
    return {name: cells for name, *cells in texts(table)}


def tiles(page):
    return {
        tile.label: (tile.figure.text, "".join(getattr(part, "text", part) for part in tile.note))
        for tile in page.tiles
    }


def terminal(study):
    return " ".join(repr(study).split())


def all_words(study):
    """Those of the terminal, of the tiles, and of every table and chart."""
    page = page_of(study.run)
    words = [terminal(study), str(tiles(page))]
    for block in blocks(page).values():
        words += [block.title, block.caption]
        if block.kind == "chart":
            words += [block.x_axis.label, block.y_axis.label, *(m.label for m in block.markers)]
        else:
            words += [*block.head, *(cell for row in texts(block) for cell in row)]
    return " | ".join(map(str, words))
