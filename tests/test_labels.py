import unicodedata

import pytest

from fakesift.domain.errors import LabelsError
from fakesift.learning.labels import evaluation_files, training_files

CLEAN = "path,label\nin/a.jpg,real\nin/café.jpg,ai_generated\n"


@pytest.fixture
def sheet(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("a.jpg", "café.jpg", "c.jpg"):
        (tmp_path / "in" / name).touch()

    def write(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return tmp_path / "labels.csv"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "Labels, January\n\n" + CLEAN.replace("\n", "\n,\n"),
        ' Label , PATH ,notes\nReal , in/a.jpg\nAI-generated, "in/café.jpg","one, two"',
        CLEAN.replace("/", "\\"),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN + CLEAN,
    ],
)
def test_sheet_as_people_save_it_reads_like_a_clean_one(sheet, text):
    expected = training_files(sheet(CLEAN))

    assert [(file.path.name, file.label) for file in expected] == [("a.jpg", "real"), ("café.jpg", "ai_generated")]
    assert training_files(sheet(text)) == expected


def test_split_decides_who_takes_a_row(sheet, tmp_path):
    labels = sheet(f"path,label,split\nin/a.jpg,real,Train\nin/café.jpg,real,dev\n{tmp_path}/in/c.jpg,real,\n")

    assert [file.path.name for file in training_files(labels)] == ["a.jpg", "c.jpg"]
    assert [file.path.name for file in evaluation_files(labels)] == ["café.jpg", "c.jpg"]


def test_every_bad_row_is_named(sheet):
    with pytest.raises(LabelsError) as raised:
        training_files(sheet(CLEAN + "in/c.jpg,fake\n\nin/gone.jpg,real\nin/a.jpg,cloned\n"))

    assert "row 4: unknown label 'fake'" in str(raised.value)
    assert "row 6: no file 'in/gone.jpg'" in str(raised.value)
    assert "row 7: in/a.jpg is cloned here but real in row 2" in str(raised.value)


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("file,class\nin/a.jpg,real\n", "utf-8", "no header row"),
        ("path,label\n", "utf-8", "no rows"),
        ("path,label,label\nin/a.jpg,real,cloned\n", "utf-8", "more than one column"),
        ("path,label\nin/a,b.jpg,real\n", "utf-8", "Row 2 .* more cells"),
        ('path,label,group\nin/a.jpg,real,"open\nin/c.jpg,real,x\n', "utf-8", "quotation mark"),
        (CLEAN, "cp1252", "not UTF-8"),
    ],
)
def test_unusable_sheet_says_why(sheet, text, encoding, message):
    with pytest.raises(LabelsError, match=message):
        training_files(sheet(text, encoding))


def test_folders_give_the_class_and_subfolders_the_collection(tmp_path):
    for name in ("Real/phone/a.jpg", "Real/.DS_Store", "AI generated/b.jpg", "notes.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()

    found = {(file.path.name, file.label, file.collection) for file in training_files(tmp_path)}

    assert found == {("a.jpg", "real", "phone"), ("b.jpg", "ai_generated", "")}
    (tmp_path / "fake").mkdir()
    with pytest.raises(LabelsError, match="fake is not named after a class"):
        training_files(tmp_path)
