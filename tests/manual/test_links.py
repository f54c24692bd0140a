from urllib.parse import urlsplit

import pytest

from tests.manual.pages import PAGES, TOP, anchors, links


def resolves(page, link):
    target = page.parent / link.path if link.path else page
    return target.exists() and (not link.fragment or link.fragment in anchors(target))


@pytest.mark.parametrize("page", [*PAGES, TOP / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_and_anchor_resolves(page):
    local = [link for link in map(urlsplit, links(page)) if not link.scheme]
    assert [link.geturl() for link in local if not resolves(page, link)] == []


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    assert {str(page.relative_to(TOP)) for page in others} <= set(links(readme))
