"""What holds for all of the server's pages, which are found by following their links."""

import html
import re
from urllib.parse import parse_qs, urldefrag, urljoin, urlsplit

import pytest

from served_site import MARKUP, REPOSITORY_PATH, SIGNED_IN

RELEASED = ("/", "/runs/1", "/runs/3.json", f"{REPOSITORY_PATH}/history", f"{REPOSITORY_PATH}/waivers")
MOST_OF_A_KIND = 12

# Returns the controls that the Tab key skips, or that have no name for a screen reader. The grid's passed
# cells are skipped on purpose, since each row has a link to its run.
UNUSABLE_CONTROLS = """
return [...document.querySelectorAll("a[href], button, input, select, summary")]
  .filter((node) => node.checkVisibility() && !node.closest("[aria-hidden=true], svg"))
  .filter((node) => (node.tabIndex !== 0 && !node.closest(".cell")) ||
    !(node.textContent.trim() || node.ariaLabel || node.title || node.labels?.length))
  .map((node) => node.outerHTML.slice(0, 200));
"""


def route_of(address):
    path = re.sub(r"/(logs|branches)/.*?(\.log)?$", r"/\1/NAME\2", urlsplit(address).path)
    return re.sub(r"\d+", "N", path)


def kind_of(address):
    return route_of(address), tuple(sorted(parse_qs(urlsplit(address).query)))


@pytest.fixture(scope="module")
def answers(site):
    """The response to each address that the released routes lead to."""
    found, kinds, waiting = {}, [], [*RELEASED, "/runs/999"]
    while waiting:
        address = waiting.pop(0)
        if address in found or kinds.count(kind_of(address)) == MOST_OF_A_KIND:
            continue
        kinds.append(kind_of(address))
        answer = found[address] = site.bot.server.request(address, headers={**SIGNED_IN, "Accept": "text/html"})
        links = re.findall(r'<a [^>]*href="([^"]*)"', answer.text) + answer.headers.get_all("Location", [])
        targets = (urldefrag(urljoin(address, html.unescape(link))).url for link in links)
        waiting += [target for target in targets if target.startswith("/")]
    return found


def test_every_link_leads_somewhere_and_needs_the_password(site, answers):
    assert {address: answer.status for address, answer in answers.items() if answer.status >= 400} == {"/runs/999": 404}
    assert {site.bot.server.request(address).status for address in answers} == {401}


def test_nothing_shows_a_path_of_the_servers(site, answers):
    logs = [address for address in answers if route_of(address).endswith(".log")]
    texts = {address: answer.text for address, answer in answers.items()}
    texts.update({address + " as text": site.bot.server.request(address, headers=SIGNED_IN).text for address in logs})
    assert any("the sum is wrong in ./" in text for address, text in texts.items() if address.endswith(" as text"))
    assert [address for address, text in texts.items() if str(site.bot.server.folder) in html.unescape(text)] == []


def test_no_text_of_a_user_becomes_markup(answers):
    pages = {address: answer.text for address, answer in answers.items()
             if answer.headers["Content-Type"].startswith("text/html")}
    assert sum(html.escape(MARKUP) in text for text in pages.values()) > 3
    assert [address for address, text in pages.items() if "<img" in text] == []
    assert all("default-src 'none'" in answers[address].headers["Content-Security-Policy"] for address in pages)


def test_every_page_fits_a_phone_works_by_keyboard_and_loads_nothing_from_elsewhere(site, answers, reader):
    pages = [address for address, answer in answers.items()
             if answer.status == 200 and answer.headers["Content-Type"].startswith("text/html")]
    fullest = {route_of(address): address for address in sorted(pages, key=lambda address: len(answers[address].text))}
    assert len(fullest) >= 4
    for route, address in fullest.items():
        reader.open(site.root + address)
        assert len(reader.texts("h1")) == 1, address
        assert reader.evaluate(UNUSABLE_CONTROLS) == [], address
        reader.tab_to("a.skip", most=1)
        reader.press("ENTER")
        assert reader.evaluate("return document.activeElement.id") == "main", address
        if reader.texts("main :is(a, input, summary)"):
            reader.tab_to("main *", most=1)
        reader.check_appearance("every" + route.replace("/", "-"))
    assert [address for address in reader.requests() if not address.startswith(site.root + "/")] == []
