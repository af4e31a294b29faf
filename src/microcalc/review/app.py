"""What the page can ask for, and what it can change."""

from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, Depends, FastAPI, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic_core import to_json

from microcalc.errors import MicrocalcError
from microcalc.geometry import is_on_image
from microcalc.records import Circle
from microcalc.results import Entry
from microcalc.review import display
from microcalc.review.decisions import Decision, Mark, Review, Stale, marks
from microcalc.review.folder import Folder
from microcalc.review.images import Images
from microcalc.review.store import Store
from microcalc.review.worklist import progress, rows

Json = dict[str, Any]
Seen = Annotated[Review, Body()]
"""The review that the page showed when a change was asked for."""
Index = Annotated[int, Query(ge=0)]


def create_app(folder: Folder, store: Store) -> FastAPI:
    """The page and its data, unguarded: `server` puts it behind the token."""
    app = FastAPI(openapi_url=None)
    run, images = folder.record.run, Images(folder.record)
    images.warm_up({key for key, review in store.reviews().items() if review.complete})
    named = Depends(images.entry)

    def marks_of(entry: Entry, review: Review) -> list[Mark]:
        assert entry.facts.spacing
        return marks(images.findings(entry).proposals, review, entry.facts.spacing)

    def state_of(entry: Entry, review: Review) -> Json:
        return {"review": review, "marks": marks_of(entry, review), "progress": progress(review)}

    def save(entry: Entry, seen: Review, wanted: Review, *repeated: Decision) -> Json:
        """The answer's `wanted` is the page's own change, if any: what an undo reverses."""
        for decision in {*wanted.decisions} - {*seen.decisions}:
            _check_inside(decision.circle, entry)
        change = seen, wanted, entry.facts.spacing, *repeated
        review = store.change(entry.facts.pixel_hash, Review.merging, *change)
        return state_of(entry, review) | {"wanted": None if wanted == seen else wanted}

    @app.exception_handler(MicrocalcError)
    def explain(_: Request, error: MicrocalcError) -> Response:
        status = HTTPStatus.PRECONDITION_FAILED if isinstance(error, Stale) else HTTPStatus.CONFLICT
        return JSONResponse({"detail": _text(error)}, status)

    @app.get("/api/run")
    def whole_run() -> Response:
        # Answered as it is: checking 50,000 rows against a type would take longer than making them.
        answer = {
            "folder": _text(folder.path.name),
            "model": run.model_name,
            "calibrated_on": run.calibrated_on,
            "min_score": folder.min_score,
            "own_scale": folder.own_scale,
            "store": _text(store.path),
            "bookmark": store.bookmark(folder.path),
            "images": rows(images.entries(), store.reviews(), folder.unmarked),
        }
        return Response(to_json(answer), media_type="application/json")

    @app.post("/api/bookmark")
    def bookmark(settings: dict[str, str]) -> None:
        store.keep_bookmark(folder.path, settings)

    @app.get("/api/image")
    def image(entry: Annotated[Entry, named]) -> Json:
        picture = images.picture(entry)
        (height, width), (x_px, y_px) = picture.image.pixels.shape, picture.middle
        return state_of(entry, store.review(entry.facts.pixel_hash)) | {
            "others": images.findings(entry).others,
            "middle": {"x_px": x_px, "y_px": y_px},
            "chest_wall": "left" if x_px < width / 2 else "right",
            "height": height,
            "width": width,
            "spacing": picture.image.spacing._asdict(),
            "window": picture.window,
            "range": picture.range,
            "levels": len(picture.levels),
            "tile_px": display.TILE_PX,
            "overlap_px": display.OVERLAP_PX,
        }

    @app.get("/api/tile")
    def tile(entry: Annotated[Entry, named], level: Index, column: Index, row: Index) -> Response:
        levels = images.picture(entry).levels
        if level >= len(levels) or not (values := display.tile(levels[level], column, row)).size:
            raise MicrocalcError(f"{entry.image} has no such tile")
        return Response(values.tobytes(), media_type="application/octet-stream")

    @app.get("/api/why")
    def why(entry: Annotated[Entry, named], place: Annotated[Circle, Depends()]) -> Any:
        from microcalc.review.why import why  # The first view need not wait for the detector.

        _check_inside(place, entry)
        return why(images.picture(entry).image, place, run, images.findings(entry))

    @app.post("/api/decide")
    def decide(
        entry: Annotated[Entry, named],
        seen: Seen,
        decision: Decision,
        instead_of: Decision | None = None,
    ) -> Json:
        if decision in seen.decisions:
            return save(entry, seen, seen, decision)
        return save(entry, seen, seen.deciding(decision, instead_of))

    @app.post("/api/withdraw")
    def withdraw(entry: Annotated[Entry, named], seen: Seen, decision: Decision) -> Json:
        return save(entry, seen, seen.withdrawing(decision))

    @app.post("/api/complete")
    def complete(
        entry: Annotated[Entry, named], seen: Seen, complete: Annotated[bool, Body()]
    ) -> Json:
        undecided = (m.proposal for m in marks_of(entry, seen) if m.proposal and not m.decision)
        if complete and any(proposal.score >= folder.min_score for proposal in undecided):
            raise MicrocalcError("a mark is still undecided; reload the page to see it")
        return save(entry, seen, seen.completing(complete))

    @app.post("/api/restore")
    def restore(entry: Annotated[Entry, named], seen: Seen, wanted: Review) -> Json:
        return save(entry, seen, wanted)

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


def _check_inside(circle: Circle, entry: Entry) -> None:
    assert entry.facts.shape
    inside = is_on_image(circle.x_px, circle.y_px, entry.facts.shape)
    if not (inside and 0 <= circle.radius_px <= sum(entry.facts.shape)):
        raise MicrocalcError("that place is outside the image")


def _text(value: object) -> str:
    """A path may hold bytes that are not UTF-8, and JSON may not."""
    return str(value).encode(errors="backslashreplace").decode()
