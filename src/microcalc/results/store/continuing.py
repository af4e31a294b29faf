"""A later run in an earlier one's record: whether it may write there, and what it changes."""

import logging
import os
import sqlite3
from dataclasses import replace
from pathlib import Path

from microcalc import layout
from microcalc.datasets.names import name_of
from microcalc.errors import MicrocalcError
from microcalc.results.store import schema
from microcalc.results.store.entries import Run, Stamp

_ANALYSED = "SELECT 1 FROM images WHERE status = 'analysed'"


def conflict(folder: Path, difference: str) -> MicrocalcError:
    return MicrocalcError(
        f"{folder} holds results made in another way: {difference}. "
        "Repeat the earlier call, or choose another --out"
    )


def agreed(db: sqlite3.Connection, folder: Path, new: Run) -> Run:
    """The run to go on with. One under which an analysed image would differ is refused."""
    if not db.execute(_ANALYSED).fetchone():
        return new
    old, differences = schema.read_run(db), []
    # A shipped model, which goes by its name and not by a path, changes with the version.
    shipped = old.model_source == new.model_source == old.model_name
    if old.model_digest != new.model_digest and not (shipped and old.version != new.version):
        before, now = (f"{run.model_name} ({run.model_digest[:8]})" for run in (old, new))
        differences.append(f"the model was {before} and is now {now}")
    sized_by_option = f"{_ANALYSED} AND spacing_source = 'option'"
    if old.spacing_mm != new.spacing_mm and db.execute(sized_by_option).fetchone():
        before, now = (str(run.spacing_mm or "not given") for run in (old, new))
        differences.append(f"--spacing-mm was {before} and is now {now}")
    for flag in "invert", "all_calcifications":
        if getattr(old, flag) != getattr(new, flag):
            before, now = ("on" if getattr(run, flag) else "off" for run in (old, new))
            differences.append(f"--{flag.replace('_', '-')} was {before} and is now {now}")
    if old.regions != new.regions:
        before, now = ("measure" if run.regions else "detect" for run in (old, new))
        differences.append(f"the command was {before} and is now {now}")
    if differences:
        raise conflict(folder, "; ".join(differences))
    if old.version != new.version:  # Its findings can only be exported, and stay its own.
        return replace(
            old,
            root=new.root,
            min_score=new.min_score,
            keep=new.keep,
            exports=new.exports,
            dicom_objects=new.dicom_objects,
        )
    return new


def adopt(db: sqlite3.Connection, folder: Path, run: Run) -> None:
    """Take on a run's settings, under a root that holds the earlier images as well as its own."""
    old = schema.read_run(db)
    # An export is kept up to date, whether asked for again or not, until its folder is deleted.
    chosen = {*run.exports, *(name for name in old.exports if (folder / name).is_dir())}
    run = replace(
        run,
        exports=tuple(name for name in layout.FOLDERS if name in chosen),
        dicom_objects=run.dicom_objects or old.dicom_objects,
    )
    if run.root != old.root:
        run = replace(run, root=_share_root(db, old.root, run.root))
    if dropped := [name for name in old.keep if name not in run.keep]:
        logging.getLogger("microcalc").warning(
            "Erasing %s from the results, as --keep does not name it.", ", ".join(dropped)
        )
        _keep_only(db, run.keep)
    db.execute("UPDATE run SET settings = ?", [schema.run_text(run)])


def _share_root(db: sqlite3.Connection, old: Path, new: Path) -> Path:
    rows = db.execute("SELECT id, path, stamp FROM images").fetchall()
    paths = {row["id"]: os.fsdecode(row["path"]) for row in rows}
    root = Path(os.path.commonpath([old, new])) if rows else new
    if not old.exists():
        moved = {key: str(new / Path(path).relative_to(old)) for key, path in paths.items()}
        if any(_same_file(schema.stamp_of(row["stamp"]), moved[row["id"]]) for row in rows):
            root, paths = new, moved
    if root != old:
        renamed = ((name_of(path, root), os.fsencode(path), key) for key, path in paths.items())
        db.executemany("UPDATE images SET image = ?, path = ? WHERE id = ?", renamed)
    return root


def _same_file(then: Stamp | None, path: str) -> bool:
    """A file of the same name, size and age shows that the images have only moved."""
    now = Stamp.of(path)
    return bool(then and now and (then.size, then.modified_ns) == (now.size, now.modified_ns))


def _keep_only(db: sqlite3.Connection, keep: tuple[str, ...]) -> None:
    def only_kept(text: str | None) -> str | None:
        stored = schema.kept_of(text)
        return schema.to_json({name: stored[name] for name in keep if name in stored})

    db.create_function("only_kept", 1, only_kept)
    db.execute("UPDATE images SET cells = only_kept(cells), attributes = only_kept(attributes)")
    db.execute("UPDATE run SET erasing = 1")
