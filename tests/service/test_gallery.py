"""The gallery in Chromium, on the real service."""

import io
import json
import shutil
import zipfile

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw
from playwright.sync_api import expect, sync_playwright
from sqlalchemy import text

from rimline.contour import Contour, Result
from rimline.exports.pictures import encode, svg
from rimline.options import Options
from rimline.photos.source import Source

QUICK = Options(size=96, contours=4)
HOSTILE = '<img src=x onerror=alert("%22")>.png'
DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of files)
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""

expect.set_options(timeout=30_000)


def disc(left=30, colours=("lightblue", "red")):
    image, file = Image.new("RGB", (160, 120), colours[0]), io.BytesIO()
    ImageDraw.Draw(image).ellipse((left, 25, left + 80, 95), colours[1])
    image.save(file, "PNG")
    return file.getvalue()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, service):
    """A page that must raise no error, break no security rule and load nothing from elsewhere."""
    with browser.new_page() as page:
        errors, logged, requested = [], [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: logged.append(message.text))
        page.on("request", lambda request: requested.append(request.url.removeprefix("blob:")))
        yield page
    assert errors + [line for line in logged if "Content Security Policy" in line] == []
    assert all(url.startswith(service.url) for url in requested)


def open_batch(page, client, batch):
    page.goto(client.gallery_link())
    page.locator(f"a[href='#batch={client.wait(batch).id}']").click()


def test_dropped_photos_become_outlines_and_an_export(page, client):
    page.goto(client.gallery_link())
    page.get_by_label("Batch name").fill("<i>dropped</i>")
    assert "ticket" not in page.url
    page.evaluate(DROP, [(HOSTILE, list(disc())), ("bad.jpg", list(b"text")), (".DS_Store", [1])])
    expect(page.get_by_role("heading", level=1)).to_have_text("<i>dropped</i>")
    expect(page.locator(".card.done")).to_contain_text(HOSTILE)
    expect(page.locator(".card.done img")).to_have_js_property("naturalWidth", 160)
    photo, outline = (
        page.locator(f".card.done {tag}").first.bounding_box() for tag in ("img", "polygon")
    )
    assert (outline["x"] - photo["x"]) / photo["width"] == pytest.approx(30 / 160, abs=0.04)

    page.get_by_role("radio", name="Failed").check()
    expect(page.locator(".card")).to_have_count(1)
    expect(page.locator(".card")).to_contain_text("not an image")

    page.get_by_role("button", name="Export").click()
    page.get_by_label("Format").first.select_option("coco")
    page.get_by_label("Most vertices").fill("8")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    coco = json.loads(download.value.path().read_bytes())
    assert [image["file_name"] for image in coco["images"]] == [HOSTILE]
    assert len(coco["annotations"][0]["segmentation"][0]) <= 16

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("heading", name="Drop photos here")).to_be_visible()
    expect(page.get_by_role("link", name="dropped")).to_have_count(0)


def test_folders_and_archives_are_taken(page, client, tmp_path):
    (tmp_path / "trip/day").mkdir(parents=True)
    for name in ("trip/a.png", "trip/day/a.png", "trip/notes.txt"):
        (tmp_path / name).write_bytes(disc())
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.writestr("b.png", disc())
        for name in ("inner.zip", "notes.txt"):
            archive.writestr(name, "")
    page.goto(client.gallery_link())
    page.get_by_label("Batch name").fill("folders")
    page.set_input_files("#pick-folder", tmp_path / "trip")
    expect(page.locator(".card.done")).to_have_count(2)
    expect(page.get_by_role("status")).to_contain_text("Passed over 1 file")
    page.set_input_files("#pick-files", tmp_path / "more.zip")
    expect(page.locator(".card.done .clip")).to_have_text(
        ["trip/a.png", "trip/day/a.png", "more.zip/b.png"]
    )
    expect(page.get_by_role("status")).to_contain_text("Passed over 2 files")


def test_the_keyboard_steps_through_candidates_truth_and_scales(page, client, tmp_path):
    for folder, name, content in [
        ("photos", "fits", disc()),
        ("photos", "misses", disc(70)),
        *(("masks", name, disc(30, ("black", "white"))) for name in ("fits", "misses")),
    ]:
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / f"{name}.png").write_bytes(content)
    open_batch(
        page, client, client.submit(tmp_path / "photos", QUICK, truth=tmp_path / "masks").batch
    )
    expect(page.locator("#figures")).to_contain_text("Best of 20")
    page.get_by_label("Sort").select_option("-error")
    expect(page.locator(".card .clip")).to_have_text(["misses.png", "fits.png"])

    page.locator(".card").first.focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog", name="fits.png")).to_be_visible()
    contours = client.connection.request(
        "GET", "/api/images/" + page.locator("#grid li").last.get_attribute("data-id")
    ).json()["contours"]
    page.keyboard.press("ArrowDown")
    points = " ".join(f"{x:g},{y:g}" for x, y in contours[:2][-1]["points"])
    expect(page.locator("#stage .chosen")).to_have_attribute("points", points)
    expect(page.locator("#stage .truth")).to_have_count(1)
    page.keyboard.press("t")
    expect(page.locator("#stage .truth")).to_have_count(0)
    page.keyboard.press("s")
    expect(page.locator("#stage img")).to_have_js_property("complete", True)
    assert page.locator("#stage img").evaluate("image => image.naturalWidth") > 1000
    page.keyboard.press("c")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("dialog", name="misses.png")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator(".card").first).to_be_focused()


def test_a_large_batch_comes_in_pages(page, client):
    batch = client.open_batch("pages", QUICK)
    client.upload(batch, (Source(f"{index}.png", disc()) for index in range(62)))
    open_batch(page, client, batch)
    page.get_by_role("button", name="59.png").click()
    expect(page.get_by_role("dialog", name="59.png")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("dialog", name="60.png")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="60.png")).to_be_focused()
    page.reload()
    expect(page.locator(".card")).to_have_count(2)
    page.get_by_label("Find by name").fill("6")
    expect(page.locator(".card")).to_have_count(8)

    page.locator(".card").first.click()
    expect(page.locator("#viewer")).to_be_visible()
    page.go_back()
    expect(page.locator("#viewer")).to_be_hidden()
    page.go_back()
    expect(page.get_by_role("heading", name="Drop photos here")).to_be_visible()
    page.go_forward()
    expect(page.locator(".card")).to_have_count(8)


def test_a_search_ignores_case(page, client):
    batch = client.open_batch("cases", QUICK)
    names = ("IMG_1.PNG", "img_2.png", "imgs3.png", "Éire.png", "Straße.png", "οδος.png")
    client.upload(batch, (Source(name, disc()) for name in names))
    open_batch(page, client, batch)
    for typed, found in (
        ("Img_", names[:2]),
        ("éI", names[3:4]),
        ("stRAße", names[4:5]),
        ("ΟΔΟΣ", names[5:]),
    ):
        page.get_by_label("Find by name").fill(typed)
        expect(page.locator(".card .clip")).to_have_text(list(found))


def test_a_thumbnail_shows_the_contour_that_its_score_belongs_to(page, client, db):
    batch = client.open_batch("whole", QUICK)
    client.upload(batch, [Source("a.png", encode(skimage.data.coffee(), ".png"))])
    best, *others = client.contours(client.wait(batch))
    assert others
    db.execute(text(f"UPDATE contours SET is_distinct = rank = 2 WHERE batch_id = {batch.id}"))
    open_batch(page, client, batch)
    points = " ".join(f"{x:g},{y:g}" for x, y in best.points)
    expect(page.locator(".card .chosen")).to_have_attribute("points", points)
    expect(page.locator(".card .others")).to_have_count(1)


def test_an_open_page_catches_up_after_an_outage_and_a_wait(page, client, db):
    batch = client.open_batch("late", QUICK, model="1" * 16)
    client.upload(batch, [Source("a.png", disc())])
    page.route("**/preview?*", lambda route: route.abort(), times=1)
    page.goto(client.gallery_link())
    page.get_by_role("link", name="late").click()
    expect(page.locator(".card img")).to_have_count(1)
    page.locator(".card").click()
    expect(page.locator("#viewer-facts")).to_have_text("pending")
    db.execute(text(f"UPDATE batches SET model = '{client.status().model}' WHERE id = {batch.id}"))
    expect(page.locator("#stage .chosen")).to_have_count(1)


def test_a_batch_that_no_worker_takes_says_so_and_can_be_cancelled(page, client):
    batch = client.open_batch("stalled", QUICK, model="0" * 16)
    client.upload(batch, [Source("a.png", disc())])
    page.goto(client.gallery_link())
    page.get_by_role("link", name="stalled").click()
    expect(page.locator("#progress-text")).to_contain_text("0 of 1 image. No worker")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".card")).to_contain_text("Cancelled")
    expect(page.get_by_role("button", name="Retry")).to_be_visible()


def test_the_token_is_asked_for(page, service):
    page.goto(f"{service.url}/#ticket=spent")
    for token in ("wrong", service.token):
        page.get_by_label("Token", exact=True).fill(token)
        page.keyboard.press("Enter")
        if token == "wrong":
            expect(page.get_by_role("alert")).to_be_visible()
    expect(page.locator("#workers")).to_contain_text("ready")


def test_a_browser_draws_an_exported_svg(page):
    square = Contour(np.array([(100, 100), (700, 100), (700, 500), (100, 500)], float), 1)
    page.set_content(f"<body style='margin: 0'>{svg(Result(HOSTILE, 800, 600, [square])).decode()}")
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    assert [picture.getpixel((400, y)) for y in (100, 300)] == [(255, 196, 0), (255, 255, 255)]
    expect(page.locator("img")).to_have_count(0)
