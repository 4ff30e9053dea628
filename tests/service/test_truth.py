"""Ground truth and boundary maps through the queue."""

import cv2
import numpy as np
import pytest
from scipy import stats
from sqlalchemy import text

from benchmarks.service_rig import until
from rimline.evaluation.boundary_scores import boundary_counts, summarize_boundaries
from rimline.evaluation.scores import score_result
from rimline.evaluation.truth_files import read_truth
from rimline.photos.source import Source
from rimline_services.cli import main
from rimline_services.cli.remote.steps import obstacle
from rimline_services.client import ServiceError
from tests.service.helpers import (
    CHEAP,
    assert_as_extracted,
    halt_admission,
    new_photo,
    resume_admission,
    write_photos,
)


def assert_scored(client, batch, masks):
    firsts = []
    for result in client.results(batch):
        expected = score_result(result, read_truth(masks / result.image))
        stored = list(client.contours(batch, name=result.image))
        assert [(c.error, c.missed, c.excess, c.iou) for c in stored] == [
            (s.error, s.missed, s.excess, s.iou) for s in expected
        ]
        firsts.append(expected[0].error)
    evaluation = client.evaluation(batch)
    low, high = stats.ttest_1samp(firsts, 0).confidence_interval(0.95)
    assert evaluation.images == len(firsts)
    assert evaluation.first.mean == pytest.approx((low + high) / 2)
    assert evaluation.first.margin == pytest.approx((high - low) / 2)
    assert evaluation.best_of_20.mean <= evaluation.best_of_5.mean <= evaluation.first.mean


def test_truth_sent_with_a_batch_scores_every_contour(client, tmp_path):
    photos = write_photos(tmp_path, 4)
    batch = client.wait(client.submit(photos, CHEAP, truth=tmp_path / "masks").batch)
    assert_scored(client, batch, tmp_path / "masks")


def test_truth_is_attached_and_replaced_with_no_second_extraction(client, tmp_path, counted):
    photos = write_photos(tmp_path, 4)
    write_photos(tmp_path / "other", 4)
    with counted("images:extracted") as counts:
        batch = client.submit(photos, CHEAP).batch  # The first truth arrives while this runs.
        for masks in (tmp_path / "other/masks", tmp_path / "masks"):
            client.wait(client.attach_truth(batch.name, masks).batch)
            assert_scored(client, batch, masks)
    assert counts == [4]


def test_new_truth_ends_the_earlier_scores_even_if_it_is_cancelled(client, db, tmp_path):
    photos, masks = write_photos(tmp_path, 2), tmp_path / "masks"
    batch = client.wait(client.submit(photos, CHEAP, truth=masks, boundaries="pb").batch)
    halt_admission(db)
    (masks / "000.png").write_bytes((masks / "001.png").read_bytes())
    assert client.attach_truth(batch, masks).batch.pending == 1
    assert {c.image for c in client.contours(batch) if c.error is not None} == {"001.png"}
    assert client.image(batch, "000.png").error is None
    assert client.evaluation(batch).images == client.evaluation(batch).boundaries.images == 1

    assert client.cancel(batch).cancelled == 1
    assert_as_extracted(next(client.results(batch)), photos / "000.png")
    resume_admission(db)
    assert_scored(client, client.wait(client.retry(batch)), masks)
    assert client.evaluation(batch).boundaries.images == 2


def test_a_batch_of_an_earlier_model_is_scored_and_not_extracted(client, db, tmp_path):
    photos, masks = write_photos(tmp_path, 4), tmp_path / "masks"
    batch = client.wait(client.submit(photos, CHEAP, boundaries="pb").batch)
    db.execute(text(f"UPDATE batches SET model = 'earlier' WHERE id = {batch.id}"))
    # One image's scoring was sent to the earlier workers just before they left.
    sent = """INSERT INTO jobs (image_id, batch_id, model, due)
        VALUES (:image, :batch, 'earlier', now())"""
    db.execute(text(sent), {"image": client.image(batch, "000.png").id, "batch": batch.id})
    client.upload(batch, [Source("new.png", new_photo())])
    client.attach_truth(batch, masks)
    until(lambda: client.batch(batch).done == 4)
    assert client.image(batch, "new.png").state == "pending"
    assert client.evaluation(batch).images == client.evaluation(batch).boundaries.images == 4
    assert_as_extracted(next(client.results(batch)), photos / "000.png")
    client.delete(batch)


def test_scoring_by_other_workers_is_not_reported_as_a_stall(client, db, tmp_path):
    batch = client.wait(client.submit(write_photos(tmp_path, 1), CHEAP).batch)
    db.execute(text(f"UPDATE batches SET model = 'earlier' WHERE id = {batch.id}"))
    client.upload(batch, [Source("new.png", new_photo())])
    assert "No worker has model earlier" in obstacle(client.status(), client.batch(batch))

    halt_admission(db)
    client.attach_truth(batch, tmp_path / "masks")
    assert obstacle(client.status(), client.batch(batch)) is None
    resume_admission(db)
    until(lambda: client.batch(batch).done == 1)
    assert "No worker has model earlier" in obstacle(client.status(), client.batch(batch))
    client.delete(batch)


def test_bad_truth_is_named_and_costs_only_its_scores(client, tmp_path):
    photos, masks = write_photos(tmp_path, 4), tmp_path / "masks"
    cv2.imwrite(str(masks / "000.png"), np.pad(np.full((10, 10), 255, np.uint8), 5))
    cv2.imwrite(str(masks / "001.png"), np.zeros((72, 96), np.uint8))
    (masks / "002.png").rename(masks / "stray.png")
    submission = client.submit(photos, CHEAP, truth=masks)
    batch = client.wait(submission.batch)
    assert ["001.png" in problem for problem in submission.problems] == [True]
    assert len(submission.notes) == 2
    assert "000.png: the ground truth is 20×20" in client.image(batch, "000.png").truth_failure
    assert_as_extracted(next(client.results(batch)), photos / "000.png")
    evaluation = client.evaluation(batch)
    assert (batch.done, evaluation.images, evaluation.truth_failures) == (4, 1, 1)


def test_a_failed_image_counts_as_the_worst(client, tmp_path):
    photos = write_photos(tmp_path, 2)
    (photos / "000.png").write_bytes(b"broken")
    batch = client.wait(client.submit(photos, CHEAP, truth=tmp_path / "masks").batch)
    expected = (2 + client.image(batch, "001.png").error) / 2
    assert client.evaluation(batch).first.mean == pytest.approx(expected)


def test_a_mask_can_be_put_on_one_image(client, tmp_path):
    batch = client.wait(client.submit(write_photos(tmp_path, 1), CHEAP).batch)
    path = f"/api/images/{client.image(batch, '000.png').id}/truth"
    with pytest.raises(ServiceError, match=r"the truth of 000\.png"):
        client.connection.request("PUT", path, content=b"no mask")
    client.connection.request("PUT", path, content=(tmp_path / "masks/000.png").read_bytes())
    assert client.evaluation(client.wait(batch)).first.mean < 0.5
    assert len(client.connection.request("GET", path).json()["outlines"]) == 1


@pytest.mark.parametrize("cues", ["learned", "pb", "completion"])
def test_boundary_maps_are_stored_scored_and_served(client, tmp_path, cues):
    photos, masks = write_photos(tmp_path, 2), tmp_path / "masks"
    assert main(["boundaries", str(photos), "-o", str(tmp_path / "maps"), "--cues", cues]) == 0
    batch = client.wait(client.submit(photos, CHEAP, boundaries=cues).batch)
    client.wait(client.attach_truth(batch, masks).batch)
    counts = []
    for image in client.images(batch):
        expected = tmp_path / "maps" / image.name
        assert client.boundary_map(image.id) == expected.read_bytes()
        strength = cv2.imread(str(expected), cv2.IMREAD_GRAYSCALE)
        counts.append(boundary_counts(strength, read_truth(masks / image.name)))
    assert client.evaluation(batch).boundaries.ods == summarize_boundaries(counts).ods
