"""`rimline evaluate` on a batch in the service."""

import json

import pytest
from PIL import Image, ImageDraw

from rimline.options import Options
from rimline_services.cli import main


def test_a_stored_batch_scores_like_its_file(service, client, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RIMLINE_URL", service.url)
    monkeypatch.setenv("RIMLINE_TOKEN", service.token)
    for folder, colours in (("photos", ("tan", "blue")), ("masks", ("black", "white"))):
        (tmp_path / folder).mkdir()
        for left in (20, 50):
            image = Image.new("RGB", (160, 120), colours[0])
            ImageDraw.Draw(image).ellipse((left, 25, left + 80, 95), colours[1])
            image.save(f"{folder}/{left}.png")
    client.submit("photos", Options(size=96), name="scored", truth="masks", boundaries="pb")
    client.wait("scored")
    assert main(["export", "scored", "-o", "file.jsonl"]) == 0

    assert main(["evaluate", "scored", "file.jsonl", "--json", "-o", "report.html"]) == 0
    figures = json.loads(capfd.readouterr().out)
    stored, file = figures["runs"]
    assert figures["boundaries"][0]["ods"] == client.evaluation("scored").boundaries.ods
    assert stored["first"] == pytest.approx(file["first"], abs=1e-3)
    assert stored["first"]["mean"] == pytest.approx(
        client.evaluation("scored").first.mean, abs=1e-4
    )
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("data:image/jpeg") == page.count('<polygon class="truth"') == 2

    assert main(["evaluate", "no-such-batch"]) == 2
    assert "is not a file, and as a batch" in capfd.readouterr().err
