"""The catalog, against a mirror on this machine. No test contacts a public address."""

import csv
import functools
import gzip
import http.server
import json
import lzma
import shutil
import threading

import pytest

from brevilex.check import check
from brevilex.core.errors import InputError
from brevilex.data.catalog import CACHE_VARIABLE, MIRROR_VARIABLE, catalog
from brevilex.data.lexicons import read_lexicon
from brevilex.data.sources import File, Folder, load
from tests.interfaces import brevilex


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    """An empty folder that a local server offers, and the paths that were asked of it."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_error(self, *_):
            pass

    (folder := tmp_path / "mirror").mkdir()
    server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv(MIRROR_VARIABLE, f"http://me:secret@127.0.0.1:{server.server_port}/")
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    yield folder, asked
    server.shutdown()
    server.server_close()


def offer(folder, name, *contents):
    dataset = catalog()[name]
    for path, content in zip(dataset.files, contents, strict=True):
        (folder / dataset.place(path)).parent.mkdir(parents=True, exist_ok=True)
        (folder / dataset.place(path)).write_bytes(content)


@pytest.fixture
def tagalog(reference_data, mirror):
    content = lzma.decompress((reference_data / "morphology/raw/tgl.xz").read_bytes())
    offer(mirror[0], "unimorph-tgl", content)
    return content


def test_the_catalog_has_every_upstream_file(reference_data):
    with (reference_data / "upstream.tsv").open(encoding="utf-8") as listing:
        upstream = sorted(csv.reader(listing.readlines()[1:], delimiter="\t"))
    assert upstream == sorted(
        [item.name, item.repository, item.commit, path, str(size), sha256, item.license]
        for item in catalog().values()
        for path, (size, sha256) in item.files.items()
    )


def test_a_dataset_is_fetched_once_and_again_if_its_copy_changes(tagalog, mirror, caplog):
    assert load("unimorph-tgl") == load("unimorph-tgl") == File("unimorph-tgl", tagalog)
    assert len(mirror[1]) == 1
    assert "CC-BY-SA-3.0" in caplog.text
    catalog()["unimorph-tgl"].paths()[0].write_text("edited")
    assert load("unimorph-tgl").data == tagalog


def test_a_copy_of_a_cache_is_a_mirror(tagalog, mirror, tmp_path, monkeypatch):
    load("unimorph-tgl")
    shutil.move(tmp_path / "cache", tmp_path / "copy")
    monkeypatch.setenv(MIRROR_VARIABLE, str(tmp_path / "copy"))
    assert load("unimorph-tgl").data == tagalog
    assert len(mirror[1]) == 1


def test_a_dataset_of_several_files(reference_data, mirror):
    folder = reference_data / "reconstruction/cldf/hillburmish"
    names = [path.removeprefix("cldf/") for path in catalog()["hillburmish"].files]
    forms = gzip.decompress((folder / "forms.csv.gz").read_bytes())
    offer(
        mirror[0], "hillburmish", *(forms if n == "forms.csv" else (folder / n).read_bytes() for n in names)
    )
    assert sorted(load("hillburmish").files) == sorted(names)
    assert "ProtoBurmish" in check("hillburmish").languages


def test_what_cannot_be_fetched(mirror):
    with pytest.raises(InputError, match=r"HTTP status 404.*BREVILEX_MIRROR") as error:
        load("cmudict")
    assert "secret" not in str(error.value)
    offer(mirror[0], "cmudict", b"something else")
    with pytest.raises(InputError, match="SHA-256"):
        load("cmudict")
    assert not catalog()["cmudict"].is_cached()
    with pytest.raises(InputError, match="Did you mean 'cmudict'"):
        load("cmudic")


def test_a_real_file_wins(mirror, tmp_path):
    (tmp_path / "cmudict").write_text("mine")
    assert (load("cmudict").data, mirror[1]) == (b"mine", [])


def test_the_commands(tagalog, tmp_path):
    got = brevilex("datasets", "get", "unimorph-tgl", "--out", "data").stdout
    assert "CC-BY-SA-3.0" in got
    assert "Kirov" in got
    assert (tmp_path / "data/unimorph-tgl/tgl").read_bytes() == tagalog
    listed = json.loads(brevilex("datasets", "list", "--json").stdout)
    assert [entry["name"] for entry in listed if entry["cached"]] == ["unimorph-tgl"]
    table = brevilex("datasets", "list").stdout
    assert all(name in table for name in [*catalog(), "wordfreq:LANG"])


def test_wordfreq():
    import wordfreq

    lexicon = read_lexicon("wordfreq:is", {})
    assert lexicon.words[0] == wordfreq.top_n_list("is", 1)[0]
    assert lexicon.frequencies[0] == pytest.approx(
        1e6 * wordfreq.word_frequency(lexicon.words[0], "is"), 0.01
    )
    assert not lexicon.words.str.contains(r"\d").any()
    with pytest.raises(InputError, match="no language 'af'"):
        load("wordfreq:af")


def test_metadata_brings_only_its_own_files(tmp_path):
    (folder := tmp_path / "set").mkdir()
    for path in (folder / "forms.csv", folder / "other.csv", tmp_path / "outside.csv"):
        path.write_text("x")
    names = ["forms.csv", "absent.csv", "../outside.csv", str(tmp_path / "outside.csv")]
    for key, field in (("tables", "url"), ("resources", "path")):
        (folder / "about.json").write_text(json.dumps({key: [{field: name} for name in names]}))
        loaded = load(folder / "about.json")
        assert isinstance(loaded, Folder)
        assert sorted(loaded.files) == ["about.json", "forms.csv"]
