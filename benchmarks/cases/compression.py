"""Words of languages that the learner was not developed on, letters of many scripts, and made-up programs."""

import random
from collections.abc import Callable
from itertools import islice, product
from pathlib import Path

import matplotlib
import wordfreq
from PIL import Image, ImageDraw, ImageFont

from benchmarks.cases import Job, Size
from brevilex import compression
from brevilex.results.result import Result

FONTS = Path(matplotlib.get_data_path(), "fonts/ttf")


def count(size: Size, small: int, usual: int) -> int:
    return {"small": small, "usual": usual, "large": 10 * usual}[size]


def words(language: str, number: int) -> list[str]:
    return list(islice((w for w in wordfreq.iter_wordlist(language) if w.isalpha() and w.islower()), number))


def written(path: Path, lines: list[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def learn(size: Size, folder: Path) -> Job:
    corpus = words("it", count(size, 40, 2500))
    return Job(f"{len(corpus):,} Italian words", [written(folder / "words.txt", ["word", *corpus])])


def parse(size: Size, folder: Path) -> Job:
    known, new = min(count(size, 60, 3000), 3000), count(size, 30, 3000)
    corpus = words("pt", known + new)
    library = compression.learn(corpus[:known], shuffles=0, threads=1).save(folder / "library", report=False)
    return Job(f"{new:,} Portuguese words", [library, written(folder / "new.txt", ["word", *corpus[known:]])])


def compare(size: Size, folder: Path) -> Job:
    """An invented spelling reform, which writes long sounds once."""
    rows = [
        f"{word}\t{word}\t{''.join(a for a, b in zip(word, word[1:] + ' ', strict=True) if a != b)}"
        for word in words("fi", count(size, 30, 250))
    ]
    table = written(folder / "reform.tsv", ["id\told_strokes\tnew_strokes", *rows])
    return Job(f"{len(rows):,} Finnish words in two spellings", [table])


def glyphs(size: Size, folder: Path) -> Job:
    number = count(size, 20, 120)
    letters = [chr(point) for point in (*range(0x430, 0x450), *range(0x561, 0x587), *range(0x10D0, 0x10F1))]
    faces = [f"DejaVu{face}.ttf" for face in ("Sans", "Sans-Bold", "SansMono", "SansMono-Bold")]
    (images := folder / "glyphs").mkdir()
    for index, (tilt, face, letter) in enumerate(islice(product((0, 4, -4, 8), faces, letters), number)):
        image = Image.new("L", (300, 300), 255)
        ImageDraw.Draw(image).text((150, 150), letter, 0, ImageFont.truetype(FONTS / face, 200), "mm")
        image.rotate(tilt, fillcolor=255).save(images / f"{index}.png")
    return Job(f"{number:,} images", [images])


def abstract(size: Size, folder: Path) -> Job:
    rng = random.Random(2027)

    def program(depth: int) -> str:
        if depth == 0:
            return f"(scale {rng.choice(['circle', 'line', 'square'])} {rng.randint(1, 4)})"
        frame = rng.choice(["(move {} {n} 0)", "(repeat {} {n} (turn {n}))", "(beside {} {})"])
        return frame.format(program(depth - 1), program(depth - 1), n=rng.randint(1, 6))

    programs = [program(3) for _ in range(count(size, 20, 150))]
    return Job(f"{len(programs):,} programs", [written(folder / "programs.txt", programs)])


CASES: dict[Callable[..., Result], Callable[[Size, Path], Job]] = {
    compression.learn: learn,
    compression.parse: parse,
    compression.compare: compare,
    compression.perimetric: glyphs,
    compression.trace: glyphs,
    compression.abstract: abstract,
}
