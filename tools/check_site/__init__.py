"""Check the built site in a browser: ``python -m tools.check_site _build/html``.

Each check yields a line of text for every fault that it finds.

- ``pages`` examines one page on a phone, on a wide screen and on paper.
- ``controls`` uses a page's dropdowns, questions, figures, sliders and game.
- ``features`` tries the menus, the printing, the search and the downloads.
- ``links`` checks what connects one page to another.
"""
