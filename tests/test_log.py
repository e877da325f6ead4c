import csv
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from PIL import ExifTags, Image

import berrysight
from berrysight.core.errors import BerrysightError, UsageError
from berrysight.harvest.farm import read_farm
from berrysight.harvest.log import CountLog

DAY = date(2025, 6, 2)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.csv"


@pytest.fixture
def add(tmp_path, log):
    def add(name, content, mature, block=None, day=DAY, **more):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
        with CountLog(log) as opened:
            opened.add(tmp_path / name, day, block, {"immature": 0, "mature": mature, **more})

    return add


def table(path, delimiter=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def ripe(log):
    return {block.block: block.weeks[0].fruit for block in berrysight.forecast(log).blocks}


def test_different_files_add_up_and_the_same_file_counts_once(add, log):
    add("north/1.jpg", "one", 10)
    add("north/2.jpg", "two", 5)
    add("north/copy of 2.jpg", "two", 6)
    add("south/1.jpg", "three", 7)
    assert len(table(log)) == 3 and ripe(log) == {"north": 16, "south": 7}
    log.write_bytes(log.read_bytes() * 2)  # as when two copies are pasted together
    log.write_text(log.read_text(encoding="utf-8").replace("\ufeff", ""))
    assert ripe(log) == {"north": 16, "south": 7}


def test_a_count_without_stages_does_not_block_the_forecast(add, log, tmp_path):
    add("north/1.jpg", "one", 10)
    (tmp_path / "2.jpg").write_text("two")
    with CountLog(log) as opened:
        opened.add(tmp_path / "2.jpg", DAY, "north", {"strawberry": 99})
    assert ripe(log) == {"north": 10}
    assert any("'strawberry' have no stage" in note for note in berrysight.forecast(log).notes)


def test_a_block_that_the_forecast_would_pass_over_is_refused(add):
    with pytest.raises(BerrysightError, match="row of totals"):
        add("Tunnel 2 total/1.jpg", "one", 10)


@pytest.mark.parametrize("spelling", ["02/06/2025", "6/2/25", "02.06.25", "45810"])
def test_it_survives_a_spreadsheet(add, log, spelling):
    add("a/1.jpg", "one", 10, block="3-4")
    add("a/2.jpg", "two", 5, block="=SUM(A1)")
    rows = table(log)
    assert [row["block"] for row in rows] == ["'3-4", "'=SUM(A1)"]
    with log.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["remarks", *rows[0]], delimiter=";")
        file.write("Our counts\n")
        writer.writeheader()
        writer.writerows(row | {"date": spelling, "remarks": "wet; windy"} for row in reversed(rows))
    add("a/1.jpg", "one", 11, block="3-4")
    add("a/3.jpg", "three", 1, block="3-4", transition=0)
    assert read_farm(log).counts.days == [DAY] * 3
    assert ripe(log) == {"3-4": 12, "=SUM(A1)": 5}
    assert log.read_text(encoding="utf-8-sig").startswith("Our counts\n") and log.read_text().count("wet; windy") == 2


def test_runs_at_the_same_time_lose_no_rows(add, log):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: add(f"a/{n}.jpg", str(n), 1), range(12)))
    assert ripe(log) == {"a": 12}


def test_a_stopped_run_keeps_its_rows(log, tmp_path):
    (tmp_path / "1.jpg").write_text("one")
    with pytest.raises(KeyboardInterrupt), CountLog(log) as opened:
        opened.add(tmp_path / "1.jpg", DAY, "north", {"mature": 3})
        raise KeyboardInterrupt
    assert ripe(log) == {"north": 3}


def test_another_table_or_a_newer_log_is_left_alone(add, log):
    add("a/1.jpg", "one", 1)
    newer = log.read_text(encoding="utf-8").replace(",v1_", ",v2_")
    for text, error, message in (newer, BerrysightError, "newer berrysight"), ("date,kg\n", UsageError, "not a count"):
        log.write_text(text, encoding="utf-8")
        with pytest.raises(error, match=message):
            add("a/2.jpg", "two", 1)
        assert log.read_text(encoding="utf-8") == text


def test_detect_logs_photos_by_their_own_date_and_folder(cli, picture, tmp_path, log):
    (tmp_path / "north").mkdir()
    for name, taken in ("dated", "2025:06:02 23:50:00"), ("unset", "0000:00:00 00:00:00"):
        exif = Image.Exif()
        exif[ExifTags.Base.DateTime] = "2026:01:01 10:00:00"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        picture.reduce(2).save(tmp_path / f"north/{name}.jpg", exif=exif)
    done = cli("detect", "north", "--json", "--log", log, status=1)
    assert "not logged: north/unset.jpg" in done.stderr and "--date" in done.stderr
    cli("detect", "north/unset.jpg", "--log", log, "--date", "2025-06-03", "--block", "east")
    rows = table(log)
    assert [(row["date"], row["block"]) for row in rows] == [("2025-06-02", "north"), ("2025-06-03", "east")]
    assert int(rows[0]["mature"]) == done.lines[0]["counts"]["mature"] > 0
