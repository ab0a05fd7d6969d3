"""A result's shape as a JSON schema, for hosts that can enforce one."""

from msgspec import Struct, inspect

from loop_engineer.providers.base import Json

_PLAIN = {inspect.StrType: "string", inspect.IntType: "integer", inspect.BoolType: "boolean"}


def of(shape: type[Struct], strict: bool) -> Json:
    """In a `strict` one every key is required, so those that may be left out may be null."""
    return _schema(inspect.type_info(shape), strict)


def _schema(kind: inspect.Type, strict: bool) -> Json:
    match kind:
        case inspect.StructType(fields=fields):
            keys = {field.name: _schema(field.type, strict) for field in fields}
            if not strict:
                return {"type": "object", "properties": keys, "required": [f.name for f in fields if f.required]}
            keys |= {f.name: {"anyOf": [keys[f.name], {"type": "null"}]} for f in fields if not f.required}
            return {"type": "object", "properties": keys, "required": [*keys], "additionalProperties": False}
        case inspect.VarTupleType(item_type=item):
            return {"type": "array", "items": _schema(item, strict)}
        case inspect.LiteralType(values=values):
            return {"type": "string", "enum": [*values]}
        case inspect.UnionType(types=types):
            return _schema(next(one for one in types if not isinstance(one, inspect.NoneType)), strict)
    return {"type": _PLAIN[type(kind)]}
