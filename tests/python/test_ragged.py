import pickle

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from signals import assert_same_bits

import seqwave as sw


@st.composite
def batches(draw):
    lengths = draw(st.lists(st.integers(0, 5), max_size=6))
    shape = (sum(lengths), *draw(st.lists(st.integers(0, 3), max_size=2)))
    dtype = draw(st.sampled_from(["?", "i2", "f2", "f4", "f8"]))
    values = np.arange(1, np.prod(shape) + 1).reshape(shape).astype(dtype)
    return sw.Ragged(values, np.cumsum([0, *lengths]))


@given(batches())
def test_conversions_lose_nothing(batch):
    assert_same_bits(sw.Ragged.from_padded(batch.to_padded(), batch.lengths), batch)
    assert_same_bits(sw.Ragged.from_arrow(batch.to_arrow()), batch)
    assert_same_bits(pickle.loads(pickle.dumps(batch)), batch)
    if len(batch):
        assert_same_bits(sw.Ragged.from_list(batch), batch)


@given(batches(), st.slices(7))
def test_slices_are_those_of_a_list(batch, part):
    expected = [sequence.tolist() for sequence in batch][part]
    assert [sequence.tolist() for sequence in batch[part]] == expected
    if (part.step or 1) > 0:  # older releases of pyarrow slice backwards wrongly
        chosen = sw.Ragged.from_arrow(batch.to_arrow()[part])
        assert [sequence.tolist() for sequence in chosen] == expected


def test_indexing_gives_views():
    batch = sw.Ragged(np.arange(4), [[0, 3, 3, 4]])
    assert [batch[i].tolist() for i in (0, 1, -1, np.int32(2))] == [[0, 1, 2], [], [3], [3]]
    assert np.shares_memory(batch[0], batch.values)
    for index in (3, -4):
        with pytest.raises(IndexError, match="3 sequences"):
            batch[index]
    with pytest.raises(TypeError, match="index"):
        batch[1.0]


def test_offsets_are_a_private_copy():
    offsets = np.array([0, 1, 4])
    batch = sw.Ragged(np.arange(4), offsets)
    offsets[1] = 3
    assert batch.offsets.tolist() == [0, 1, 4]
    with pytest.raises(ValueError, match="read-only"):
        batch.offsets[1] = 3


@pytest.mark.parametrize("dtype", ["i4", "u1", "u8", ">i8"])
def test_offsets_of_any_integer_type(dtype):
    offsets = sw.Ragged(np.arange(4), np.array([0, 9, 1, 9, 4], dtype)[::2]).offsets
    assert_same_bits(offsets, np.array([0, 1, 4], np.int64))


@pytest.mark.parametrize(
    ("offsets", "error", "message"),
    [
        ([1, 4], ValueError, r"offsets\[0\] is 1"),
        ([0, 3, 2, 4], ValueError, r"offsets\[2\] is 2"),
        ([0, 3], ValueError, r"offsets\[1\] is 3"),
        ([], ValueError, "shape"),
        (4, ValueError, "shape"),
        ([[0, 1], [0, 2], [0, 3, 4]], ValueError, "3 LoD levels"),
        ([[0, 3], [0, 3, 4]], ValueError, r"offsets\[1\] is 3"),
        ([0, 2**63], ValueError, "int64"),
        ([0, 2**70], ValueError, "int64"),
        ([0.0, 4.0], TypeError, "integers"),
        (np.array([False, True]), TypeError, "integers"),
        (None, TypeError, "integers"),
    ],
)
def test_bad_offsets(offsets, error, message):
    with pytest.raises(error, match=message):
        sw.Ragged(np.arange(4), offsets)


def test_from_list_neither_promotes_nor_reshapes():
    with pytest.raises(TypeError, match=r"arrays\[1\] is int16"):
        sw.Ragged.from_list([np.zeros(2, np.float32), np.zeros(2, np.int16)])
    with pytest.raises(ValueError, match=r"arrays\[1\] has shape \[2, 4\]"):
        sw.Ragged.from_list([np.zeros((2, 3)), np.zeros((2, 4))])


def test_empty_batch_runs():
    spectra = sw.stft(sw.Ragged.from_list([]), 8)
    assert (len(spectra), spectra.values.shape) == (0, (0, 5))


def test_padding_never_cuts_a_sequence():
    batch = sw.Ragged(np.arange(1, 4), [0, 2, 3])
    assert batch.to_padded(9, 3).tolist() == [[1, 2, 9], [3, 9, 9]]
    with pytest.raises(ValueError, match="sequence 0 has length 2"):
        batch.to_padded(length=1)
    with pytest.raises(ValueError, match="length is -1"):
        batch.to_padded(length=-1)
    with pytest.raises(MemoryError):
        batch.to_padded(length=2**62)
    for lengths in ([1, 3], [1, -1], [1]):
        with pytest.raises(ValueError, match="length"):
            sw.Ragged.from_padded(np.zeros((2, 2)), lengths)


def test_arrow_shares_memory():
    batch = sw.Ragged(np.ones((4, 2), np.float32), [0, 3, 4])
    array = batch.to_arrow()
    array.validate(full=True)
    assert array.type == pa.large_list(pa.list_(pa.float32(), 2))
    assert np.shares_memory(sw.Ragged.from_arrow(pa.chunked_array([array])).values, batch.values)


@pytest.mark.parametrize(
    "array",
    [
        pa.chunked_array([[[1, 2]], [[], [3]]], pa.list_(pa.int16())),
        pa.chunked_array([], pa.list_(pa.int16())),
        pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.float32(), 2))[1:],
        pa.array([[[1, 2], [3, 4]], [[5, 6]]]),
        pa.array([[None], [1.0]])[1:],
    ],
)
def test_other_kinds_of_arrow_list(array):
    assert [sequence.tolist() for sequence in sw.Ragged.from_arrow(array)] == array.to_pylist()


@pytest.mark.parametrize(
    ("array", "error", "message"),
    [
        (pa.array([[1.0], None]), ValueError, "null"),
        (pa.array([[1.0, None]]), ValueError, "null"),
        (pa.array([[[1], [2, 3]]]), ValueError, "1 and 2 values"),
        (pa.array([["a"]]), TypeError, "numbers"),
        (pa.array([1.0]), TypeError, "list array"),
        ([[1.0]], TypeError, "list array"),
    ],
)
def test_bad_arrow_arrays(array, error, message):
    with pytest.raises(error, match=message):
        sw.Ragged.from_arrow(array)


def test_arrow_has_no_complex_numbers():
    with pytest.raises(TypeError, match="return_complex=False"):
        sw.Ragged(np.zeros(1, np.complex64), [0, 1]).to_arrow()


@pytest.mark.parametrize("row", [(), (3,), (2, 0)])
@pytest.mark.parametrize("lengths", [[3, 0, 5], [700, 0, 1, 650], [900]])
@pytest.mark.parametrize("spare", [0, 2])
def test_padded_arrays_of_short_and_of_long_sequences(lengths, row, spare, rng):
    sequences = [rng.integers(1, 99, (n, *row)) for n in lengths]
    expected = np.full((len(lengths), max(lengths) + spare, *row), -1)
    for rows, sequence in zip(expected, sequences, strict=True):
        rows[: len(sequence)] = sequence
    batch = sw.Ragged.from_padded(np.asfortranarray(expected), lengths)
    assert_same_bits(batch, sw.Ragged.from_list(sequences))
    padded = batch.to_padded(-1, expected.shape[1])
    assert_same_bits(padded, expected)
    assert not np.shares_memory(padded, batch.values)
    assert not np.shares_memory(sw.Ragged.from_padded(padded, lengths).values, padded)


ROWS = np.arange(6.0).reshape(3, 2)


@pytest.mark.parametrize("offsets", [[0, 3], [0, 1, 3]])
@pytest.mark.parametrize(
    "call",
    [
        lambda batch: batch - ROWS.mean(0),
        lambda batch: ROWS[0] + batch,
        lambda batch: batch * np.float32(2),
        lambda batch: np.float64(2) * batch,
        lambda batch: batch / 2,
        lambda batch: 1 - batch,
        lambda batch: -batch,
        lambda batch: batch + batch,
        lambda batch: batch @ ROWS.T,
        lambda batch: batch > ROWS[0],
        lambda batch: ROWS[0] == batch,
        lambda batch: np.add(ROWS, 1, out=batch),
        lambda batch: np.concatenate([batch, batch]),
        lambda batch: np.array_equal(batch, batch),
        lambda batch: np.where(True, batch, 0),
        lambda batch: np.clip(batch, 0, 1),
        np.exp,
        np.sum,
        np.mean,
        np.fft.rfft,
        np.linalg.norm,
    ],
)
def test_numpy_does_not_take_a_batch_for_an_array(call, offsets):
    with pytest.raises(TypeError, match="with_values"):
        call(sw.Ragged(ROWS, offsets))


def test_conversion_to_an_array_is_never_silent():
    with pytest.warns(sw.SeqwaveWarning, match="to_padded") as seen:
        assert_same_bits(np.asarray(sw.Ragged(ROWS, [0, 3])), ROWS[None])
    assert [warning.filename for warning in seen] == [__file__]
    with pytest.raises(ValueError, match="to_padded"):
        np.asarray(sw.Ragged(ROWS, [0, 1, 3]))


@pytest.mark.filterwarnings("error")
def test_a_batch_is_still_a_sequence_of_arrays():
    batch, clips = sw.Ragged(ROWS, [0, 1, 3]), []
    clips += batch
    assert_same_bits(np.concatenate(clips), ROWS)
    assert_same_bits(np.concatenate(batch), ROWS)
    assert_same_bits(np.vstack(batch), ROWS)
    assert_same_bits(np.stack(batch[1:]), ROWS[None, 1:])
    assert_same_bits(np.array(batch, object)[1], ROWS[1:])
    assert batch in {batch} and batch != batch[:]


@pytest.mark.parametrize(("rows", "advice"), [(1, "squeeze the channel"), (80, "transpose")])
def test_arrays_with_time_last_are_refused(rows, advice):
    with pytest.raises(ValueError, match=advice):
        sw.Ragged.from_list([np.zeros((rows, 900)), np.zeros((rows, 700))])
    with pytest.raises(ValueError, match="time must be axis 1"):
        sw.Ragged.from_padded(np.zeros((2, rows, 900)), [900, 700])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("channels", [1, 2])
def test_equally_long_clips_with_a_channel_axis_warn(channels):
    with pytest.warns(sw.SeqwaveWarning, match="squeeze"):
        assert sw.Ragged.from_list([np.zeros((channels, 16000))] * 3).offsets[-1] == 3 * channels
    assert len(sw.Ragged.from_list([np.zeros((channels, 4096))] * 3)) == 3


def test_from_padded_gives_contiguous_values():
    padded = np.ones((2, 80, 2000), np.float32).transpose(0, 2, 1)
    assert sw.Ragged.from_padded(padded, [2000, 1000]).values.flags.c_contiguous


def test_two_levels_of_lod():
    lod = [[0, 1, 3], [0, 2, 3, 6]]
    batch = pickle.loads(pickle.dumps(sw.Ragged(np.arange(6.0)[:, None], lod)))
    assert batch.with_values(-batch.values).lod == lod
    sentences = sw.sequence_pool(batch, "sum")
    assert (sentences.values.tolist(), sentences.lod) == ([[1], [2], [12]], lod[:1])
    assert sw.sequence_pool(sentences, "max").tolist() == [[1], [12]]
    gradient = sw.Plan("sequence_pool", pool_type="sum").backward(sentences, batch)
    assert (gradient.values.ravel().tolist(), gradient.lod) == ([1, 1, 2, 12, 12, 12], lod)
    with pytest.raises(ValueError, match="2 LoD levels"):
        sw.sequence_conv(batch, np.ones((3, 1, 1)))
