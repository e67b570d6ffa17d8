"""`perimetric` and `trace`, on drawn shapes, a font and published glyphs."""

import io
import math
import shutil
import tarfile
from pathlib import Path

import matplotlib
import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageDraw
from scipy.ndimage import label
from skimage.filters import threshold_otsu
from skimage.morphology import skeletonize

from brevilex import compression
from brevilex.compression.ink import find_ink
from brevilex.compression.pixels import patches
from brevilex.compression.pixels import thin as skeleton
from brevilex.core.errors import InputError
from brevilex.data.sources import File, Folder
from tests.interfaces import same_everywhere

FONT = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
SHAPES = {
    "cross": ([(10, 50, 90, 50), (50, 10, 50, 90)], "↓ →"),
    "river": ([(20, 10, 20, 90), (50, 10, 50, 90), (80, 10, 80, 90)], "↓ ↓ ↓"),
    "eight": ([(40, 10, 10, 90), (60, 10, 95, 80)], "↙ ↘"),
    "corner": ([(10, 10, 90, 10, 90, 90)], "↴"),
    "cliff": ([(90, 10, 10, 10, 10, 90)], "→ ↓"),
    "bar and hook": ([(10, 10, 10, 90), (40, 10, 40, 90, 90, 90)], "↓ ↳"),
}


def drawn(lines):
    image = Image.new("L", (100, 100))
    for line in lines:
        ImageDraw.Draw(image).line(line, 255, 5, "curve")
    return np.asarray(image) > 0


def encoded(pixels, format="PNG"):
    Image.fromarray(pixels).save(stream := io.BytesIO(), format)
    return stream.getvalue()


def complexity(pixels, **options):
    return compression.perimetric(File("glyph.png", encoded(pixels)), **options).mean_complexity


def test_worked_values():
    square = np.pad(np.ones((100, 100), bool), 60)
    disc = np.hypot(*np.mgrid[-250:250, -250:250]) < 150
    assert complexity(square, thin=False) == pytest.approx(1.290, abs=5e-4)
    assert complexity(disc, thin=False) == pytest.approx(1, abs=0.15)
    assert complexity(square) > 0
    # The thickened outline of a thin line of 300 pixels has five rows, so its perimeter is about 500.
    assert complexity(drawn([(10, 50, 90, 50)])) == pytest.approx(500**2 / (4 * math.pi * 300), rel=0.06)


def test_polarity_depth_and_transparency_change_nothing():
    ink = drawn(SHAPES["cross"][0])

    def painted(fore, back, dtype=np.uint8):
        return np.where(ink[..., None], fore, back).astype(dtype).squeeze()

    card = np.pad(painted([0, 0, 0, 255], [255, 255, 255, 255]), [(9, 9), (9, 9), (0, 0)])
    variants = [
        *(
            ink,
            ~ink,
            painted(90, 160),
            painted([200, 0, 0], [255, 255, 220]),
            painted(9000, 60000, np.uint16),
        ),
        *(
            painted([0, 0, 0, 255], 0),
            painted([255] * 4, [255, 255, 255, 0]),
            painted([0, 255], [255, 0]),
            card,
        ),
        ~ink[10:91, 10:91],
    ]
    for thin in True, False:
        assert len({complexity(variant, thin=thin) for variant in variants}) == 1
    assert complexity(ink, ink="dark", thin=False) != complexity(ink, thin=False)


@pytest.mark.parametrize("dark", [True, False])
def test_closely_cropped_glyphs_follow_the_polarity_of_the_others(dark):
    box = drawn([(10, 10, 90, 10, 90, 90, 10, 90, 10, 10)])[10:91, 10:91]
    glyphs = {"box": box} | {name: drawn(SHAPES[name][0])[10:91, 10:91] for name in list(SHAPES)[:3]}
    folder = Folder("glyphs", {f"{name}.png": encoded(ink ^ dark) for name, ink in glyphs.items()})
    result = compression.perimetric(folder, thin=False)
    assert result.glyphs["complexity"][0] == complexity(np.pad(box, 20), thin=False)
    assert "1 unclear images (box.png)" in result.warnings[0]
    with pytest.raises(InputError, match="could be its own negative"):
        complexity(box)


CROSS = np.pad(drawn(SHAPES["cross"][0]), 50)
ROWS, COLUMNS = np.mgrid[-100:100, -100:100]
DIAMOND = abs(ROWS) + abs(COLUMNS) < 95
GRAIN = np.random.default_rng(0).normal(size=CROSS.shape)


def cut_out(shades, shape):
    return np.dstack([np.clip(shades, 0, 255), 255 * shape]).astype(np.uint8)


@pytest.mark.parametrize("shard", [DIAMOND, np.hypot(ROWS, COLUMNS) < 38, abs(ROWS - COLUMNS) < 50])
@pytest.mark.parametrize(("fore", "back", "grain"), [(0, 200, 0), (240, 40, 12), (110, 150, 0)])
def test_a_glyph_on_a_cut_out_shard_is_found(shard, fore, back, grain):
    pixels = cut_out(np.where(CROSS, fore, back) + grain * GRAIN, shard)
    assert complexity(pixels, thin=False) == complexity(CROSS & shard, thin=False)


@pytest.mark.parametrize("shades", [128 + 3 * ROWS, 90 + 25 * GRAIN, 200 * (abs(ROWS) < 3)])
def test_cut_out_strokes_are_all_ink_whatever_their_tones(shades):
    assert complexity(cut_out(shades, CROSS), thin=False) == complexity(CROSS, thin=False)


def test_an_ambiguous_cut_out_is_refused_until_the_ink_is_named():
    halves = cut_out(200 * (ROWS < 0), DIAMOND)
    with pytest.raises(InputError, match="may be the glyph"):
        complexity(halves)
    assert complexity(halves, ink="opaque", thin=False) == complexity(DIAMOND, ink="light", thin=False)
    assert complexity(halves, ink="light", thin=False) == complexity(DIAMOND & (ROWS < 0), thin=False)


@pytest.mark.parametrize(("fore", "back"), [(255, 0), (0, 120)])
def test_a_shard_on_a_page_is_not_taken_for_the_glyph(fore, back):
    with pytest.raises(InputError, match="shard that lies on a page"):
        complexity(np.where(CROSS, fore, np.where(DIAMOND, back, 255)).astype(np.uint8))


def test_bad_images_are_named():
    files = {
        "a.png": encoded(drawn(SHAPES["cross"][0])),
        "b.png": encoded(drawn([])),
        "c.png": b"\x89PNG",
        "d.txt": b"",
    }
    with pytest.raises(InputError, match=r"(?s)b.png: it is blank.*c.png: it is damaged"):
        compression.perimetric(Folder("glyphs", files))
    result = compression.perimetric(Folder("glyphs", files), skip_bad_images=True)
    assert (result.images, len(result.warnings)) == (1, 2)
    with pytest.raises(InputError, match="--characters does not apply"):
        compression.perimetric(Folder("glyphs", files), characters="a")
    with pytest.raises(InputError, match="lacks 1 of the characters: 木"):
        compression.perimetric(FONT, characters="a木")
    with pytest.raises(InputError, match="damaged font"):
        compression.perimetric(File("font.ttf", FONT.read_bytes()[:100]))


def test_a_font_through_every_interface(server, tmp_path):
    result = same_everywhere(server, tmp_path / "out", compression.perimetric, FONT, characters="I L E")
    assert result.glyphs.sort("complexity")["image"].to_list() == ["I", "L", "E"]


def test_tracing_through_every_interface_and_on_to_a_comparison(server, tmp_path):
    for stage in "early", "late":
        (tmp_path / "glyphs" / stage).mkdir(parents=True)
        for name, (lines, _) in SHAPES.items():
            ink = drawn(lines) if stage == "early" else ~drawn(lines)
            (tmp_path / "glyphs" / stage / f"{name}.png").write_bytes(encoded(ink))
    result = same_everywhere(server, tmp_path / "out", compression.trace, tmp_path / "glyphs")
    expected = {
        (name, stage, strokes) for name, (_, strokes) in SHAPES.items() for stage in ("early", "late")
    }
    assert set(result.strokes.select("id", "stage", "strokes").rows()) == expected
    zipped = shutil.make_archive(str(tmp_path / "all"), "zip", tmp_path / "glyphs")
    assert compression.trace(zipped).strokes.equals(result.strokes)
    compared = compression.compare(tmp_path / "out", subsamples=2)
    assert compared.stages["perimetric"].to_list() == pytest.approx([result.strokes["perimetric"].mean()] * 2)
    assert compared.contrasts["changed"].to_list() == [0]


def test_published_glyphs(reference_data):
    with tarfile.open(reference_data / "compression/han2022_glyphs.tar.gz") as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive.getmembers()[3::8]}
    result = compression.trace(
        Folder("glyphs", files), names="{id}_{stage}_*", known=compression.chinese_strokes()
    )
    table = pl.read_csv(
        reference_data / "compression/han2022_complexity_change.csv.gz", columns=["image_path", "complexity"]
    )
    published = [
        dict(table.select("image_path", "complexity").rows())[name] for name in result.strokes["image"]
    ]
    assert np.corrcoef(published, result.strokes["perimetric"])[0, 1] >= 0.95
    modern = result.agreement.filter(stage="Simplified").row(0, named=True)
    assert modern["count_r"] > 0.6
    assert modern["similarity"] > modern["control_similarity"]


def test_thinning_and_patches_agree_with_scikit_image_and_scipy():
    rng = np.random.default_rng(0)
    noise = [(rng.random((20, 25)) < density).T for density in np.linspace(0.1, 0.95, 60)]
    for ink in noise + [np.ones((height, width), bool) for height in range(1, 9) for width in range(1, 9)]:
        assert np.array_equal(patches(ink), label(ink)[0])
        assert np.array_equal(skeleton(ink), skeletonize(ink, method="lee"))


def test_ink_ends_at_otsus_threshold():
    rng = np.random.default_rng(0)
    for shape in SHAPES.values():
        shade = rng.normal(np.where(drawn(shape[0]), 60, 190), 25).clip(0, 255).astype(np.uint8)
        assert np.array_equal(find_ink(encoded(shade), "dark").mask, shade <= threshold_otsu(shade))
