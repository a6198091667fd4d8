import hdf5storage
import numpy as np
import pytest
from scipy.io import savemat

from anodiff import read_tracks

# Two tracks, as frame, x and y. They are the points of the fixture `two_tracks`.
PATHS = [[[1, 1.5, 10.25], [2, 2.5, 11.0], [4, 2.75, 12.5]], [[2, -7.0, 3.5], [3, -6.5, 3.0]]]


@pytest.fixture(params=["5", "7.3"])
def read_variables(request, tmp_path):
    """Return a function that saves variables in one version of the format, and reads the tracks."""

    def save_and_read(variables, **options):
        path = tmp_path / "tracks.mat"
        path.unlink(missing_ok=True)
        if request.param == "5":
            savemat(path, variables)
        else:
            hdf5storage.savemat(str(path), variables, store_python_metadata=False)
        return read_tracks(path, **options)

    return save_and_read


def paths_of(tracks):
    """Return tracks in the form of `PATHS`."""
    return [part[["frame", "x", "y"]].to_numpy().tolist() for _, part in tracks.groupby("track")]


def struct_array(fields, rows):
    array = np.empty((1, len(rows)), [(field, object) for field in fields])
    for index, row in enumerate(rows):
        array[0, index] = tuple(np.atleast_2d(np.asarray(value, float)) for value in row)
    return array


def cell_array(matrices):
    cells = np.empty((len(matrices), 1), object)
    for index, matrix in enumerate(matrices):
        cells[index, 0] = np.array(matrix)
    return cells


@pytest.mark.parametrize(
    ("paths", "dt"), [([*PATHS, [[7, 1, 2]]], 0.5), (PATHS[:1], 0.5), ([[[7, 1, 2]]] * 2, None)]
)
def test_spot_on(read_variables, paths, dt):
    rows = []
    for path in map(np.array, paths):
        frames = path[:, :1]
        rows.append((path[:, 1:], frames, 0.5 * frames))
    structs = struct_array(["xy", "Frame", "TimeStamp"], rows)

    tracks = read_variables({"trackedPar": structs, "m": np.eye(3)})
    assert paths_of(tracks) == paths
    assert tracks.attrs["dt"] == dt


def utrack_fields(*segments):
    """Return u-track's matrix of coordinates and its sequence of events, for one track."""
    first_frame = min(path[0][0] for path in segments)
    last_frame = max(path[-1][0] for path in segments)
    values = np.full((len(segments), last_frame + 1 - first_frame, 8), np.nan)
    for row, path in zip(values, segments, strict=True):
        for frame, x, y in path:
            row[frame - first_frame] = x, y, 0, 9, 0.1, 0.2, 0, 1
    events = [[first_frame, 1, 1, np.nan], [last_frame, 2, 1, np.nan]]
    return values.reshape(len(segments), -1), events


@pytest.mark.parametrize(
    ("rows", "names", "n_cut"),
    [
        ([utrack_fields(path) for path in PATHS], [1, 2], 0),
        ([utrack_fields(*PATHS)], ["1/1", "1/2"], 1),
    ],
    ids=["two tracks", "one track with two segments"],
)
def test_utrack(read_variables, rows, names, n_cut):
    structs = struct_array(["tracksCoordAmpCG", "seqOfEvents"], rows)
    tracks = read_variables({"tracksFinal": structs})
    assert paths_of(tracks) == PATHS
    assert list(tracks.track.unique()) == names
    assert tracks.attrs["n_cut"] == n_cut
    assert tracks.loc[0, ["x_error", "y_error", "amplitude"]].tolist() == [0.1, 0.2, 9]


def test_matrices(read_variables, two_tracks):
    matrix = two_tracks.to_numpy()
    columns = ["track", "frame", "x", "y"]
    assert paths_of(read_variables({"m": matrix, "dt": 0.1, "name": "a"}, columns=columns)) == PATHS
    assert len(read_variables({"m": matrix, "n": matrix[:3]}, columns=columns, sheet="n")) == 3
    assert paths_of(read_variables({"tracks": cell_array(PATHS)}, columns=columns[1:])) == PATHS


def test_the_rows_of_a_matrix_of_positions_are_its_frames(read_variables, rng):
    positions = rng.normal(size=(3, 5, 2))
    variables = {"paths": cell_array(positions)}
    tracks = read_variables(variables, columns=["x", "y"])
    assert tracks.frame.tolist() == 3 * [0, 1, 2, 3, 4]
    assert tracks.track.nunique() == 3
    assert np.array_equal(tracks[["x", "y"]], positions.reshape(-1, 2))
    with pytest.raises(ValueError, match="none of the 2 columns"):
        read_variables(variables)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"m": np.eye(4)}, "columns="),
        ({"m": np.eye(4), "n": np.eye(4)}, "sheet="),
        ({"dt": 0.1}, "holds no tracks"),
    ],
)
def test_variables_that_cannot_be_read_are_explained(read_variables, variables, cause):
    with pytest.raises(ValueError, match=cause):
        read_variables(variables)


def test_an_empty_matrix_holds_no_tracks(read_variables):
    with pytest.raises(ValueError, match="holds no tracks"):
        read_variables({"m": np.empty((0, 2))}, columns=["x", "y"])


def as_columns(table):
    """Return a dict of column vectors, as a MATLAB struct holds them."""
    return {heading: column.to_numpy(float)[:, None] for heading, column in table.items()}


@pytest.mark.parametrize("in_struct", [True, False])
def test_columns_in_a_struct_or_as_variables(read_variables, two_tracks, in_struct):
    fields = as_columns(two_tracks.assign(photons=[5, 6, 7, 8, 9]))
    fields |= {"settings": {"dye": "Atto 655"}, "laser": 640.0, "roi": np.arange(4.0)}
    variables = {"data": fields} if in_struct else fields

    tracks = read_variables(variables | {"image": np.eye(3)})
    assert paths_of(tracks) == PATHS
    assert list(tracks) == ["track", "frame", "x", "y", "photons"]
    assert tracks.photons.tolist() == [5, 6, 7, 8, 9]


def test_a_struct_with_a_matrix_of_positions(read_variables, two_tracks):
    struct = as_columns(two_tracks[["track", "frame"]].set_axis(["id", "t"], axis=1))
    struct["pos"] = two_tracks[["x", "y"]].assign(z=0.0).to_numpy()
    struct["residuals"] = np.ones((5, 3))
    tracks = read_variables({"data": struct})
    assert paths_of(tracks) == PATHS
    assert "z" not in tracks


def test_the_user_can_name_the_fields(read_variables, two_tracks):
    struct = as_columns(two_tracks.rename(columns={"x": "PosA"}))
    assert paths_of(read_variables({"data": struct}, columns={"x": "PosA"})) == PATHS


def test_a_column_of_another_length_is_refused(read_variables, two_tracks):
    struct = as_columns(two_tracks)
    struct["y"] = struct["y"][:4]
    with pytest.raises(ValueError, match="y has 4 values, but x has 5"):
        read_variables({"data": struct})


def test_a_list_of_columns_selects_the_matrix(read_variables, two_tracks):
    variables = as_columns(two_tracks * 2) | {"m": two_tracks.to_numpy()}
    assert paths_of(read_variables(variables, columns=["track", "frame", "x", "y"])) == PATHS


def test_minflux_warns_that_its_z_is_unscaled(read_variables):
    # Four localisations of two iterations each, in metres.
    positions = 1e-9 * np.arange(24.0).reshape(4, 2, 3)
    variables = {
        "tid": np.full(4, 9.0),
        "tim": 0.002 * np.arange(4),
        "vld": np.array([True, False, True, True]),
        "itr": {"loc": positions},
    }
    with pytest.warns(UserWarning, match=r"about 0\.7"):
        tracks = read_variables(variables)
    assert tracks.z.tolist() == pytest.approx([5, 17, 23])
    assert tracks.attrs["space_unit"] == "nm"


def test_columns_with_spot_ons_names_keep_their_tracks(read_variables, two_tracks):
    struct = as_columns(two_tracks[["track", "frame"]].set_axis(["TrackID", "Frame"], axis=1))
    struct["xy"] = two_tracks[["x", "y"]].to_numpy()
    assert paths_of(read_variables({"data": struct})) == PATHS
