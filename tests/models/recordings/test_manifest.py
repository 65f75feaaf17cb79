import pytest

from bearingwatch import InputError
from bearingwatch.models.recordings.manifest import read_manifest
from bearingwatch.models.recordings.reader import Request

CLEAN = (
    "file,label,channels,sample_rate,unit,load\na/1.mat,NA,DE FE,12000,g,0\nb.mat,ball,,48000,,1\n"
)


@pytest.fixture
def manifest(tmp_path):
    def load(text, **options):
        (tmp_path / "m.csv").write_bytes(text.encode())
        return read_manifest(tmp_path / "m.csv", **options)

    return load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n").replace("/", "\\"),
        "sep=;\nMy recordings;;\n\n"
        + CLEAN.replace(",", ";").replace("12000", "12000,0")
        + ";;;\n",
        "# file list, by hand\n" + CLEAN.replace(",", "\t").replace("\nb", "\n\n# spare\nb"),
        CLEAN.replace(",", " , ").replace("file", "File Name").replace("label", "LABEL"),
        CLEAN.replace("sample_rate", "Sample Rate (kHz)").replace("000", ""),
        CLEAN.replace("load\n", "load\n,,,Hz,,hp\n").replace("48000", "48 kHz"),
        CLEAN.replace("load\n", "load\n,,,-,,-\n"),
        CLEAN + CLEAN,
    ],
)
def test_any_way_of_saving_a_manifest_reads_the_same(manifest, tmp_path, text):
    found = manifest(text, given=Request(unit="V"))
    assert not found.problems
    assert [(entry.path, entry.label, entry.request) for entry in found.entries] == [
        (tmp_path / "a/1.mat", "NA", Request(["DE FE"], 12_000, "g")),
        (tmp_path / "b.mat", "ball", Request(None, 48_000, "V")),
    ]


@pytest.mark.parametrize(
    ("where", "labels"),
    [(["load=1.0"], ["1"]), (["Label!=BALL"], ["0"]), (["load=0,1", "unit=g"], ["0"])],
)
def test_filters_and_another_label_column(manifest, where, labels):
    found = manifest(CLEAN, label_column="load", where=where)
    assert [entry.label for entry in found.entries] == labels


def test_every_bad_row_is_reported_by_line(manifest):
    rows = ["c.mat,,,1000,g", ",x,,1000,g", 'd.mat,x,,"12,000",g', "e.mat,x,,1000,furlongs"]
    found = manifest(CLEAN + "\n".join([*rows, "b.mat,cage,,48000", "f.mat,a,b,c,d,e,f"]))
    fields = {line: error.field for line, error in found.problems.items()}
    assert fields == {4: "label", 5: "file", 6: "sample_rate", 7: "unit", 8: "label", 9: "row"}


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (CLEAN, {"label_column": "fault"}, "no column 'fault'; it has file, label"),
        (CLEAN, {"where": ["rig=cwru"]}, "no column 'rig'"),
        (CLEAN, {"where": ["load=7"]}, "leaves no row"),
        (CLEAN, {"where": ["load"]}, "COLUMN=VALUE"),
        ("name,label\na,b\n", {}, "`file` column"),
        ("file,label,Label\na,b,c\n", {}, "two columns"),
    ],
)
def test_an_unusable_manifest_says_why(manifest, text, options, cause):
    with pytest.raises(InputError, match=cause):
        manifest(text, **options)
