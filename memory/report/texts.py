"""Each note's rendered text, in the index. The table follows the catalog by the notes' numbers."""

from memory.index.catalog import Catalog

_LAYOUT = "1"
"""Raise this when a text is rendered differently."""
_NOTES_PER_TRANSACTION = 500
_TABLE = (
    "drop table if exists rendered; create table rendered (number integer primary key, html text)"
)


def rendered_texts(catalog: Catalog) -> dict[str, str]:
    """The HTML of every readable note, by id. Only the notes that have changed are rendered."""
    index = catalog.index

    def work() -> dict[str, str]:
        if index.get("rendered layout") != _LAYOUT:
            with index.write():
                index.create_tables(_TABLE)
                index.put("rendered layout", _LAYOUT)
        _update(catalog)
        return dict(index.db.execute("select id, html from rendered join notes using (number)"))

    return index.run(work)


def _update(catalog: Catalog) -> None:
    index = catalog.index
    new_numbers = catalog.column(
        "select number from notes where status != 'broken'"
        " and number not in (select number from rendered)"
    )
    if index.db.execute(
        "select 1 from rendered where number not in (select number from notes)"
    ).get:
        with index.write() as db:
            db.execute("delete from rendered where number not in (select number from notes)")
    for start in range(0, len(new_numbers), _NOTES_PER_TRANSACTION):
        from memory.report.rendering import render

        # Rendering comes before the transaction, so that other commands do not wait for it.
        rows = [
            (number, render(record))
            for number in new_numbers[start : start + _NOTES_PER_TRANSACTION]
            for record in catalog.select("number = ?", (number,))
        ]
        with index.write() as db:
            db.executemany("insert or replace into rendered values (?, ?)", rows)
