import numpy as np
import pytest
from PIL import Image

from support.files import imported, read, refusal, trained_on, write


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def flat(level, width=4, height=2):
    return np.full((height, width), level, np.uint8)


def test_subfolders_give_labels_and_files_come_in_natural_order(tmp_path):
    for name, level in [("b/1.png", 30), ("a/10.bmp", 20), ("a/2.pgm", 10), ("b/2.tif", 40)]:
        save(tmp_path / "train" / name, flat(level))
    for name in ("README.txt", "a/Thumbs.db", "a/._2.pgm", ".git/x.png"):
        write(tmp_path / "train" / name, "not an image")
    for folder in (tmp_path / "train", tmp_path):
        data = read(folder)
        assert data.samples[:, 0].tolist() == [10, 20, 30, 40]
        assert data.labels.tolist() == ["a", "a", "b", "b"]


def test_a_pattern_takes_labels_from_file_names(tmp_path):
    for name in ("subject02.sad", "subject11.wink"):
        save(tmp_path / name, flat(9), format="GIF")
    assert read(tmp_path).labels is None
    assert read(tmp_path, label_pattern=r"subject(\d+)").labels.tolist() == [2, 11]
    assert read(tmp_path, label_pattern=r"[a-z]+$").labels.tolist() == ["sad", "wink"]
    assert "no label in 'subject11.wink'" in refusal(read, tmp_path, label_pattern="sad")
    assert "not a regular expression" in refusal(read, tmp_path, label_pattern="*.(")


def test_two_levels_of_subfolders_are_not_guessed_between(tmp_path):
    for name in ("test/a/1.png", "train/a/1.png", "train/b/1.png"):
        save(tmp_path / name, flat(9))
    assert "two levels" in refusal(read, tmp_path)
    assert read(tmp_path, label_pattern="/(.)/").labels.tolist() == ["a", "a", "b"]


def test_size_is_width_by_height_and_averages_what_each_pixel_covers(tmp_path):
    save(tmp_path / "a.png", np.array([[0, 20, 100, 100], [40, 60, 200, 200]], np.uint8))
    assert read(tmp_path, size=(2, 1)).samples.tolist() == [[30, 150]]


def test_mixed_sizes_need_a_size_which_the_model_then_keeps(tmp_path):
    save(tmp_path / "d/a.png", flat(10))
    later = save(tmp_path / "d/b.png", flat(20, 8, 8))
    assert "b.png is 8x8" in refusal(read, tmp_path / "d")
    model = trained_on(tmp_path / "d", size=(3, 2))
    assert read(later, model).samples.tolist() == [[20] * 6]
    assert read(write(tmp_path / "x.npy", flat(7)[None]), model).samples.tolist() == [[7] * 6]


def test_arrays_of_another_size_are_resized_only_on_request(tmp_path):
    model = trained_on(write(tmp_path / "d.npy", flat(9, 2, 2)[None]))
    for name, content in [("x.npy", flat(7, 4, 4)[None]), ("x.csv", ",".join("7" * 16))]:
        path = write(tmp_path / name, content)
        assert "Resize with `size=(2, 2)`" in refusal(read, path, model)
        assert read(path, model, size=(2, 2)).samples.tolist() == [[7] * 4]
    assert "`size=(3, 3)` gives 9 values" in refusal(read, path, model, size=(3, 3))


def test_images_turned_on_their_side_are_refused(tmp_path):
    model = trained_on(write(tmp_path / "d.npy", flat(9, 4, 2)[None]))
    assert "shape (4, 2)" in refusal(read, write(tmp_path / "x.npy", flat(9, 2, 4)[None]), model)


@pytest.mark.parametrize(
    ("pixels", "grey"),
    [
        (np.array([[[255, 0, 0], [0, 255, 0]]], np.uint8), [76, 150]),  # ITU-R 601 luma
        (np.array([[[0, 0, 0, 0], [0, 0, 0, 255]]], np.uint8), [255, 0]),
        (np.array([[257 * 51, 65535]], np.uint16), [51, 255]),
        (np.array([[False, True]]), [0, 255]),
        (np.array([[0, 1]], np.uint8), [0, 1]),
    ],
    ids=["colour", "transparent", "16 bits", "1 bit", "nearly black"],
)
def test_an_image_is_read_as_a_viewer_shows_it(tmp_path, pixels, grey):
    assert read(save(tmp_path / "a.png", pixels), imported(2)).samples.tolist() == [grey]


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 3  # Orientation: upside down
    path = save(tmp_path / "a.png", np.array([[1, 2], [3, 4]], np.uint8), exif=exif)
    assert read(path).samples.tolist() == [[4, 3, 2, 1]]


def test_a_damaged_image_is_refused_and_not_skipped(tmp_path):
    whole = save(tmp_path / "a.png", flat(9)).read_bytes()
    write(tmp_path / "b.png", whole[:45])
    assert "b.png is corrupt" in refusal(read, tmp_path)


def test_a_link_back_to_the_folder_is_followed_once(tmp_path):
    save(tmp_path / "a.png", flat(9))
    (tmp_path / "loop").symlink_to(tmp_path)
    assert len(read(tmp_path).samples) == 1


def test_the_yale_folder_loads_as_it_is(real_data):
    data = read(real_data / "yalefaces", size=(40, 30), label_pattern=r"subject(\d+)")
    assert data.samples.shape == (164, 1200)
    assert np.bincount(data.labels).tolist() == [0, 10, *[11] * 14]
    with Image.open(real_data / "yalefaces/subject01.glasses") as first:
        assert data.samples[0].mean() == pytest.approx(np.mean(first.convert("L")), abs=1)


def test_a_tiff_loses_its_thumbnail_but_never_a_page(tmp_path):
    def with_page(page):
        pages = [Image.fromarray(page)]
        return save(tmp_path / "a.tif", flat(10), save_all=True, append_images=pages)

    assert read(with_page(flat(20, 2, 1))).samples.tolist() == [[10] * 8]
    assert "a stack of pages" in refusal(read, with_page(flat(20)))


def test_a_column_called_p4_is_no_pnm_file(tmp_path):
    data = read(write(tmp_path / "eeg.csv", "P4\n8\n2\n130\n17\n"))
    assert data.samples.tolist() == [[8], [2], [130], [17]]
    assert read(save(tmp_path / "face", flat(10), format="PPM")).samples.tolist() == [[10] * 8]
