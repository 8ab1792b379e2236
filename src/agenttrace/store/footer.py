"""Parquet's own metadata, for which pyarrow has no setters.

Names and numbers are those of parquet.thrift in the format's specification. A field that is not declared here
is optional, and is dropped on reading.
"""

from typing import Any

from thrift.protocol.TBase import TBase
from thrift.protocol.TCompactProtocol import TCompactProtocolAccelerated
from thrift.Thrift import TType
from thrift.transport.TTransport import TMemoryBuffer

MAGIC = b"PAR1"
_LENGTH_BYTES = 4

_Kind = tuple[int, Any]
_BOOL, _I32, _I64 = (TType.BOOL, None), (TType.I32, None), (TType.I64, None)
_BYTES = TType.STRING, "BINARY"


def _list(kind: _Kind) -> _Kind:
    return TType.LIST, (*kind, False)


def _struct(**fields: tuple[int, _Kind]) -> _Kind:
    by_number = {
        number: (number, ttype, name, spec, None) for name, (number, (ttype, spec)) in fields.items()
    }
    spec = tuple(map(by_number.get, range(max(by_number, default=0) + 1)))
    return TType.STRUCT, [type("Struct", (TBase,), {"thrift_spec": spec, **dict.fromkeys(fields)}), spec]


_SCHEMA_ELEMENT = _struct(
    type=(1, _I32),
    repetition_type=(3, _I32),
    name=(4, _BYTES),
    num_children=(5, _I32),
    converted_type=(6, _I32),
    logical_type=(10, _struct(string=(1, _struct()))),
)
_STATISTICS = _struct(
    max=(1, _BYTES),
    min=(2, _BYTES),
    null_count=(3, _I64),
    max_value=(5, _BYTES),
    min_value=(6, _BYTES),
    is_max_value_exact=(7, _BOOL),
    is_min_value_exact=(8, _BOOL),
)
_COLUMN = _struct(
    type=(1, _I32),
    encodings=(2, _list(_I32)),
    path_in_schema=(3, _list(_BYTES)),
    codec=(4, _I32),
    num_values=(5, _I64),
    total_uncompressed_size=(6, _I64),
    total_compressed_size=(7, _I64),
    data_page_offset=(9, _I64),
    dictionary_page_offset=(11, _I64),
    statistics=(12, _STATISTICS),
)
_ROW_GROUP = _struct(
    columns=(1, _list(_struct(file_offset=(2, _I64), meta_data=(3, _COLUMN)))),
    total_byte_size=(2, _I64),
    num_rows=(3, _I64),
)
_FILE = _struct(
    version=(1, _I32),
    schema=(2, _list(_SCHEMA_ELEMENT)),
    num_rows=(3, _I64),
    row_groups=(4, _list(_ROW_GROUP)),
    created_by=(6, _BYTES),
    column_orders=(7, _list(_struct(type_order=(1, _struct())))),
)
_PAGE_HEADER = _struct(compressed_page_size=(3, _I32), crc=(4, _I32))


def read_footer(file: bytes) -> Any:
    end = len(file) - len(MAGIC) - _LENGTH_BYTES
    return _read(_FILE, file, end - int.from_bytes(file[end : -len(MAGIC)], "little"))[0]


def read_page_header(file: bytes, offset: int) -> tuple[Any, int]:
    """The header, and where its page's data starts."""
    return _read(_PAGE_HEADER, file, offset)


def footer_bytes(footer: Any) -> bytes:
    """All that follows the last row group."""
    buffer = TMemoryBuffer()
    footer.write(TCompactProtocolAccelerated(buffer))
    data: bytes = buffer.getvalue()
    return data + len(data).to_bytes(_LENGTH_BYTES, "little") + MAGIC


def _read(kind: _Kind, file: bytes, offset: int) -> tuple[Any, int]:
    struct, buffer = kind[1][0](), TMemoryBuffer(file, offset)
    struct.read(TCompactProtocolAccelerated(buffer))
    return struct, buffer.cstringio_buf.tell()
