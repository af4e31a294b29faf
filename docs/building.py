"""What `mkdocs build` needs beyond mkdocs.yml."""

import re
from pathlib import Path

import griffe
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]
OUTSIDE_DOCS = ("README.md", "CHANGELOG.md", "LICENSE", "CITATION.cff", "src/**/README.md")
EXAMPLE = re.compile(r"^(Example:\n)( .*(?:\n+ .*)*)", re.M)


def on_files(files, config):
    """Lay the site out as the repository is, so that one link serves both."""
    ours = [file for file in files if file.src_dir == config.docs_dir]
    paths = [
        *(Path(file.abs_src_path) for file in ours if file.inclusion.is_included()),
        *(path for pattern in OUTSIDE_DOCS for path in sorted(ROOT.glob(pattern))),
    ]
    place = str(ROOT), config.site_dir, config.use_directory_urls
    moved = (File(path.relative_to(ROOT).as_posix(), *place) for path in paths)
    return Files([*(file for file in files if file not in ours), *moved])


class ExamplesAsCode(griffe.Extension):
    """A docstring's `Example:` holds bare Python, which would otherwise be set as prose."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = EXAMPLE.sub(r"\1    ```python\n\2\n    ```", obj.docstring.value)
