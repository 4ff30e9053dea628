"""Pages of /api/contours among 2 million stored contours, and the memory of their export.

    python -m benchmarks.queries

The rows are made in SQL. As in real results, score falls and error rises with rank, and each
contour has 150 vertices.
"""

import argparse
import json
import random
import sys
from typing import Any, get_args

import numpy as np

from benchmarks.queue_speed import http_export, http_query
from benchmarks.service_rig import Rig, rig, until
from rimline.contour import Contour
from rimline_services.schemas import ContourSort
from rimline_store.outlines import encode_contours
from rimline_store.paging import Paging

RANKS, VERTICES = 20, 150
DEPTHS = (0.0, 0.25, 0.5, 0.75, 0.99)
MANY_BATCHES = 100
NEW_BATCH_DIVISOR = 12
AUTOVACUUM_ROWS = 10_000
"""Fewer new contours than this may not bring it."""
MOST_MILLISECONDS = 50

QUERIES: dict[str, dict[str, Any]] = {
    "everything, in order": {},
    "best scores": {"sort": "-score"},
    "worst first contours": {"max_rank": 1, "sort": "-error"},
    "scored under 0.5": {"max_score": 0.5, "sort": "score"},
    "scored under 0.5, by area": {"max_score": 0.5, "sort": "-area"},
    "top five ranks, by error": {"max_rank": 5, "sort": "error"},
    "distinct objects, by area": {"distinct": True, "sort": "-area"},
    "a narrow range of areas, by score": {"min_area": 5000, "max_area": 5200, "sort": "-score"},
    "confident but wrong": {"min_score": 0.9, "sort": "-error"},
    "touching a corner": {"overlaps": "0,0,20,20", "sort": "-score"},
    "touching a corner pixel": {"overlaps": "0,0,1,1", "sort": "-score"},
    "inside a small region": {"within": "100,100,200,200", "sort": "-score"},
    "one image": {"name": "042/000042.jpg", "sort": "-score"},
    "one folder": {"name": "042/*", "sort": "-score"},
    "every batch, scored under 0.5": {"batch": None, "max_score": 0.5, "sort": "-score"},
}

NEW_FOLDER = {"name": "new/0*", "sort": "-score"}

MIXTURES, SEED = 400, 3
FILTERS: dict[str, tuple[Any, ...]] = {
    "name": ("042/*", "04*", "*42.jpg", "*7.jpg", "042/000042.jpg", "*nothing*"),
    "distinct": (True,),
    "min_rank": (2, 10),
    "max_rank": (1, 5, 10),
    "min_score": (0.3, 0.7, 0.9, 0.98),
    "max_score": (0.1, 0.5, 0.8),
    "min_error": (0.3, 1, 1.7),
    "max_error": (0.02, 0.1, 0.5),
    "min_area": (1000, 30_000, 70_000),
    "max_area": (500, 5000, 40_000),
    "within": ("0,0,30,30", "200,90,280,170", "60,60,210,210", "0,0,300,200", "0,261,481,321"),
    "overlaps": ("0,0,2,2", "471,311,481,321", "0,0,100,100", "240,160,242,162"),
}

IMAGES = """
    INSERT INTO images (batch_id, name, file, recipe, state, width, height, points, score)
    SELECT :batch, :folder || to_char(n % 100, 'fm000') || '/' || to_char(n, 'fm000000') || '.jpg',
        md5(CAST(n AS text)), '', 'done', 481, 321, :points, random()
    FROM generate_series(1, :images) AS n
"""
CONTOURS = """
    INSERT INTO contours
    SELECT batch_id, id, rank, rank = 1, (rank - 1) * :vertices, :vertices,
        round(score * 1e4) / 1e4, round(w * h * 0.6), x, y, x + w, y + h,
        error, error / 2, error / 2, 1 - error / 2
    FROM (
        SELECT *, random() * (481 - w) AS x, random() * (321 - h) AS y,
            2 * (0.7 * (1 - score) + 0.3 * random()) ^ 2 AS error
        FROM (
            SELECT batch_id, id, rank, sqrt(score) * 0.93 ^ (rank - 1) AS score,
                20 + 440 * random() AS w, 20 + 290 * random() AS h
            FROM images, generate_series(1, :ranks) AS rank
            WHERE batch_id = ANY (:batches) ORDER BY id, rank
        ) AS sized
    ) AS placed
"""
UNSEEN = """
    SELECT n_ins_since_vacuum + n_mod_since_analyze FROM pg_stat_user_tables
    WHERE relname = 'contours'
"""


def fill(stack: Rig, batches: list[int], images: int, folder: str = "") -> None:
    """So many images in all."""
    angles = np.linspace(0, 2 * np.pi, VERTICES, endpoint=False)
    circle = (150 + 100 * np.column_stack([np.cos(angles), np.sin(angles)])).round(2)
    points, _ = encode_contours([Contour(circle, 0.0)] * RANKS)
    for batch in batches:
        stack.sql(IMAGES, batch=batch, images=images // len(batches), points=points, folder=folder)
    stack.sql(CONTOURS, vertices=VERTICES, ranks=RANKS, batches=batches)


def cursor_at(stack: Rig, sort: str, depth: float, rows: int) -> str:
    """The `after` that a reader has reached `depth` of the way through the order."""
    paging = Paging(sort)
    keys, direction = paging.contour_keys, "DESC" if paging.falling else "ASC"
    order = ", ".join(f"{name} {direction}" for name in keys)
    query = f"SELECT {', '.join(keys)} FROM contours WHERE {keys[0]} IS NOT NULL ORDER BY {order}"
    return paging.cursor(stack.sql(f"{query} OFFSET {int(depth * rows)} LIMIT 1")[0])


def time_queries(stack: Rig, batch: int | None, rows: int) -> float:
    """Prints each query's times over pages of 100 at five depths. Gives the 95th percentile."""
    sorts = {query.get("sort", "id") for query in QUERIES.values()}
    cursors = {sort: [cursor_at(stack, sort, depth, rows) for depth in DEPTHS] for sort in sorts}
    everything: list[float] = []
    http_query(stack)
    for name, query in QUERIES.items():
        given = {"batch": batch, **query}
        afters = cursors[query.get("sort", "id")]
        times = [t for after in afters for t in http_query(stack, 8, **given, after=after)]
        everything += times
        median, high = np.percentile(times, [50, 95])
        print(f"{name:36} {len(times):3} pages, median {median:5.1f} ms, 95% {high:5.1f} ms")
    return float(np.percentile(everything, 95))


def time_mixtures(stack: Rig, batch: int | None) -> None:
    """Three pages each of up to three filters, in any order, on one batch or on every batch."""
    draw, times = random.Random(SEED), []
    for _ in range(MIXTURES):
        names = draw.sample(list(FILTERS), draw.randint(1, 3))
        query = {name: draw.choice(FILTERS[name]) for name in names}
        query |= draw.choice([{}, {"batch": batch}, {"batch": batch}])
        times += http_query(stack, 3, **query, sort=draw.choice(get_args(ContourSort)))
    median, high, worst = np.percentile(times, [50, 95, 100])
    print(f"random mixtures: median {median:.1f} ms, 95% {high:.1f} ms, worst {worst:.0f} ms")
    print("the API's peak after them:", stack.megabytes()["api"], "MB")


def time_new_batch(stack: Rig, images: int) -> float:
    """The first pages of one more batch, left to autovacuum. Gives the later 95th percentile."""

    def time_pages(when: str) -> float:
        queries = [{**query, "batch": batch} for query in (*QUERIES.values(), NEW_FOLDER)]
        times = [t for query in queries for t in http_query(stack, 8, **query)]
        median, high, worst = np.percentile(times, [50, 95, 100])
        print(f"a new batch, {when}: median {median:.1f}, 95% {high:.1f}, worst {worst:.0f} ms")
        return float(high)

    fill(stack, [batch := stack.client.open_batch("new").id], images, "new/")
    time_pages("at once")
    until(lambda: stack.sql(UNSEEN)[0][0] <= AUTOVACUUM_ROWS, 300)
    return time_pages("after autovacuum")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100_000)
    images = parser.parse_args().images
    with rig(processes=1) as stack:
        print("Postgres", stack.sql("SHOW server_version")[0][0])
        batch = stack.client.open_batch("queries")
        fill(stack, [batch.id], images)
        stack.sql("VACUUM ANALYZE")
        high = time_queries(stack, batch.id, images * RANKS)
        print(f"all pages: 95% under {high:.1f} ms")
        print("the API's peak before any export:", stack.megabytes()["api"], "MB")
        for form in ("jsonl", "coco"):
            print(form, json.dumps(http_export(stack, stack.client.batch(batch), form)))
        time_mixtures(stack, batch.id)
        new = time_new_batch(stack, images // NEW_BATCH_DIVISOR)
    with rig(processes=1) as stack:
        print(f"the same in {MANY_BATCHES} batches, all queried at once")
        fill(stack, [stack.client.open_batch(f"part {n}").id for n in range(MANY_BATCHES)], images)
        stack.sql("VACUUM ANALYZE")
        spread = time_queries(stack, None, images * RANKS)
        print(f"all pages: 95% under {spread:.1f} ms")
        time_mixtures(stack, None)
    return int(max(high, new, spread) > MOST_MILLISECONDS)


if __name__ == "__main__":
    sys.exit(main())
