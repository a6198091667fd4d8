"""Run every check of the site, print the faults, and exit with an error if there are any."""

import sys
from pathlib import Path

from tools.browser import browse, visit
from tools.check_site import features, links
from tools.check_site.pages import COLOUR_SCHEMES, PHONE, examine_page


def pages_to_examine(site: Path) -> list[str]:
    """List the site's pages. The pages of source code are all alike, so only one is included."""
    names = []
    for path in sorted(site.rglob("*.html")):
        name = path.relative_to(site).as_posix()
        # The page index.html only redirects to the start page.
        if not name.startswith("_") and name != "index.html":
            names.append(name)
    for path in sorted(site.glob("_modules/anodiff/**/*.html"))[:1]:
        names.append(path.relative_to(site).as_posix())
    return names


def find_faults(site: Path) -> list[str]:
    """Return a line for each fault of the site that is built in the folder `site`."""
    faults = []
    with browse(site) as (browser, origin):
        reports = {}
        for name in pages_to_examine(site):
            reports[name] = examine_page(browser, origin, name, site)
            faults += [f"{name}: {fault}" for fault in reports[name].faults]

        faults += links.check_links(reports, origin, site)
        faults += links.check_claims(reports)
        faults += links.check_source_links(site)
        faults += links.check_index(site)

        for scheme in COLOUR_SCHEMES:
            with browser.new_page(viewport=PHONE, color_scheme=scheme) as page:
                visit(page, origin + features.SAMPLE_CHAPTER)
                found = list(features.check_contents_menu(page))
                found += features.check_printing(page)
                found += features.check_search(page, origin)
                faults += [f"in {scheme} mode: {fault}" for fault in found]

        faults += features.check_notebook_download(browser, site)
        faults += features.check_wheel(site)
    # A fault that occurs in both colour schemes is reported once.
    return list(dict.fromkeys(faults))


if __name__ == "__main__":
    all_faults = find_faults(Path(sys.argv[1]).resolve())
    if all_faults:
        sys.exit("\n".join(all_faults))
    print("The site has no faults.")
